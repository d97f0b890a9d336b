import html
import re

import pytest

from dashboard.runtime import indexing
from tests.repeats.conftest import GIVING_UP, record, unique


@pytest.fixture
def watch(feed, project, only_rule):
    """Send records, which the rules see both before and after they have fingerprints."""
    only_rule("repeat")

    def send(records):
        feed(*records)
        indexing.catch_up(project)
        return feed()

    return send


def healthy(numbers, **fields):
    return [record(n, "Yes", unique(n), **fields) for n in numbers]


def giving_up(numbers, **fields):
    return [record(n, GIVING_UP, GIVING_UP, **fields) for n in numbers]


def test_it_fires_past_the_share_and_resolves(watch):
    assert watch(healthy(range(50))) == []
    # 22 batches of 50 are 44 responses of 150, and one more passes 30%.
    assert watch(giving_up(range(50, 72))) == []
    assert [each["state"] for each in watch(giving_up(range(72, 75)))] == ["open"]
    (alert,) = watch(healthy(range(75, 95)))
    assert (alert["state"], alert["batches"]) == ("resolved", 3)


def test_its_alert_leads_to_the_answer(watch, member):
    (alert,) = watch(giving_up(range(12), domain="sums"))
    page = member.get(alert["url"]).content.decode()
    link = html.unescape(re.search('href="([^"]+)">Its repeated answers', page)[1])
    assert GIVING_UP in member.get(link).content.decode()


def test_a_run_is_watched_apart_from_the_rest_of_its_domain(watch):
    records = []
    for n in range(0, 48, 4):
        records += giving_up([n], run="bad") + healthy(range(n + 1, n + 4), run="good")
    assert [each["state"] for each in watch(records)] == ["open"]


def test_one_task_that_runs_again_and_again_does_not_fire(watch):
    assert watch(giving_up(range(30), task_id="same")) == []
