"""A new comparer is one definition and one line in a list. Nothing else names it."""

import pytest

from dashboard import comparers
from diversity.comparers.base import Comparer, Comparison
from diversity.ideas import Ideas


def by_first_letter(answers):
    return Comparison.of_ideas(Ideas.from_keys("initial", [text[0] for text in answers.texts]))


@pytest.fixture(autouse=True)
def listed(monkeypatch):
    initial = Comparer("initial", "first letter", by_first_letter)
    monkeypatch.setattr(comparers, "COMPARERS", [initial, *comparers.COMPARERS])


def test_its_result_shows_in_the_api(api):
    batch = api.stored({"phase_responses": ["pear", None, "fig", "plum"]})
    assert (batch["compared_by"], batch["verdict"]) == ("initial", "diverse")
    assert (batch["ideas"], batch["idea_of"]) == (2, [0, None, 1, 0])


def test_its_result_shows_on_the_batch_page_and_in_an_alert(api, owner, feed, only_rule):
    only_rule("count", converged_too=True)
    (alert,) = feed({"phase_responses": ["pear", "plum", "peach"]})
    (batch,) = api.get("batches")["results"]
    assert batch["verdict"] == "converged"
    assert "3 answers, 1 idea, by first letter" in owner.get(batch["url"]).text
    assert "by first letter" in owner.get(alert["url"]).text


def test_its_batches_still_open_once_it_is_taken_off_the_list(api, owner):
    (sent,) = api.send({"phase_responses": ["pear", "plum"]})
    del comparers.COMPARERS[0]
    assert "2 answers, 1 idea, by initial" in owner.get(sent["url"]).text
