"""One problem is one alert, also when it comes back or is found late."""

import random

import pytest

from dashboard.alerts import actions, missed_episodes
from dashboard.alerts.models import Alert
from dashboard.batches import store
from tests.support.records import collapsed, diverse

HEALTHY = [diverse()] * 3


def brief(alerts):
    return [(alert["state"], alert["summary"]) for alert in alerts]


def found_converged(project, start, stop):
    """Change the verdicts of a run of batches, as their meaning scores would."""
    ids = list(project.batches.order_by("pk").values_list("pk", flat=True)[start:stop])
    store.revise(project, ids, lambda batch: setattr(batch, "verdict", "converged"))


@pytest.mark.usefixtures("each_collapse")
def test_a_noisy_domain_gives_two_alerts_and_four_messages(feed, hook, deliver, skip_time):
    receiver, draw = hook(), random.Random(1).random
    scores = [1.0 if draw() < 0.1 else 3.0 for _ in range(2_000)] + [3.0] * 3
    for start in range(0, len(scores), 250):
        feed(*({"vendi_score": score} for score in scores[start : start + 250]))
        deliver()
        skip_time(minutes=5)
    skip_time(minutes=15)
    deliver()
    assert sum(alert["batches"] for alert in feed()) == scores.count(1.0)
    assert receiver.types == ["firing", "resolved"] * 2
    assert "recurring" in receiver.requests[2].json["data"]["summary"]


@pytest.mark.usefixtures("each_collapse")
def test_a_recurring_alert_stays_open_until_a_quarter_of_an_hour_is_quiet(feed, skip_time):
    feed(collapsed(), *HEALTHY)
    for _ in range(2):
        skip_time(minutes=14)
        alerts = feed(collapsed(), *HEALTHY)
    assert brief(alerts)[1:] == [("open", "2 batches collapsed (recurring)")]
    skip_time(minutes=16)
    assert [alert["state"] for alert in feed()] == ["resolved"] * 2
    skip_time(minutes=16)
    assert brief(feed(collapsed(), *HEALTHY))[2:] == [("resolved", "1 batch collapsed")]


def test_a_recurring_share_resolves_though_its_window_runs_empty(feed, only_rule, skip_time):
    only_rule("share", minutes=1, minimum=2, percent=60, recover_percent=50)
    alerts = feed(*[collapsed(), collapsed(), diverse(), diverse()] * 2)
    assert [alert["state"] for alert in alerts] == ["resolved", "open"]
    skip_time(minutes=16)
    assert feed()[1]["state"] == "resolved"


@pytest.mark.parametrize("healthy_since", [3, 250])
def test_an_episode_that_was_over_before_its_scores_came_is_told_once(
    project, feed, only_rule, hook, deliver, healthy_since
):
    receiver = hook()
    only_rule("count", at_least=2, of_last=3, converged_too=True, unless_usual=False)
    feed(*[diverse()] * (6 + healthy_since))
    for start in (4, 2, 0):  # Scores come newest first.
        found_converged(project, start, start + 2)
        deliver()
    assert brief(feed()) == [("resolved", "6 batches collapsed or converged")]
    assert receiver.types == ["firing", "resolved"]


def test_late_scores_that_never_met_the_condition_raise_nothing(project, feed, only_rule):
    only_rule("count", at_least=2, of_last=3, converged_too=True)
    feed(*[diverse()] * 12)
    for start in (0, 4):
        found_converged(project, start, start + 1)
    assert feed() == []


def test_looking_back_leaves_out_batches_imported_without_alerts(project, feed, only_rule):
    only_rule("count", converged_too=True)
    feed(*[diverse()] * 6)
    project.batches.filter(pk=project.batches.order_by("pk")[1].pk).update(is_quiet=True)
    found_converged(project, 0, 2)
    assert brief(feed()) == [("resolved", "1 batch collapsed or converged")]


@pytest.mark.parametrize(
    ("healthy_before", "limit", "expected"), [(0, 99, ["resolved"]), (40, 99, []), (40, 5, [])]
)
def test_a_share_found_late_is_of_its_whole_window(
    project, feed, only_rule, monkeypatch, healthy_before, limit, expected
):
    monkeypatch.setattr(missed_episodes, "MOST_IN_A_WINDOW", limit)
    only_rule("share", minimum=5, converged_too=True)
    feed(*[diverse()] * (healthy_before + 60))
    found_converged(project, healthy_before, healthy_before + 5)
    assert [alert["state"] for alert in feed()] == expected


def test_scores_that_come_after_a_resolve_by_hand_raise_no_other_alert(project, feed, only_rule):
    only_rule("count", converged_too=True, unless_usual=False)
    feed(diverse(), diverse(), collapsed())
    actions.resolve(Alert.objects.get(), "tests")
    found_converged(project, 0, 2)
    assert brief(feed()) == [("resolved", "3 batches collapsed or converged")]
