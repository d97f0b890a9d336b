"""The default rules alert on a change, and not on what is usual."""

import json
import random
import re
from math import log

import pytest

from dashboard.alerts import actions, rules
from dashboard.alerts.conditions import rates
from dashboard.alerts.models import Alert
from dashboard.batches import store
from dashboard.batches.models import Batch
from tests.alerts.traffic import KINDS, alerts_at, batches_to_tell
from tests.support.records import ago, converged, diverse, reference_file

COLLAPSE, WRONG, CONVERGENCE = "Diversity collapse", "Wrong agreement", "Rising convergence"
HEALTHY, COLLAPSED = {"vendi_score": 3}, {"vendi_score": 1}


def every(nth, count, bad=COLLAPSED, good=HEALTHY):
    return [bad if n % nth == nth - 1 else good for n in range(count)]


def in_the_past(records, hours=48):
    times = (ago(hours=hours, seconds=-n) for n in range(len(records)))
    return [{**record, "timestamp": time} for record, time in zip(records, times, strict=True)]


def brief(alerts):
    return [(alert["rule"], alert["state"]) for alert in alerts]


def test_a_rise_is_placed_where_the_g_test_is_strongest():
    parts = [(100, 10)] * 10 + [(50, 20)] * 2
    cells = [(100, 1000 * 140 / 1100), (900, 1000 * 960 / 1100)]
    cells += [(40, 100 * 140 / 1100), (60, 100 * 960 / 1100)]
    half_g = sum(seen * log(seen / expected) for seen, expected in cells)
    assert half_g > 2.6 + 1.2 * log(1100)
    assert rates.start_of_rise(parts) == 10
    assert rates.start_of_rise(parts[::-1]) is None
    assert rates.start_of_rise([(10_000, 1_000), (10_000, 1_500)]) is None


@pytest.mark.parametrize("kind", KINDS)
def test_steady_traffic_is_quiet_and_a_tripled_rate_is_told(kind):
    steady = [alerts_at(kind(), [rate] * 1_500, 1)[1:] for rate in (0.01, 0.1, 0.3)]
    assert sum(map(len, steady)) <= 1
    assert sum(batches_to_tell(kind(), seed, 600) in range(151) for seed in range(10)) >= 9


def test_a_rise_gives_both_rates_and_resolves_when_the_rate_is_back(feed, hook, deliver):
    receiver = hook()
    assert brief(feed(*every(10, 600))) == [(COLLAPSE, "resolved")]
    deliver()
    rise = feed(*every(2, 60))[1]
    deliver()
    shape = r"(\d+) of the last (\d+) batches collapsed \(5\d%\), against \d+ of \d+ before \(10%\)"
    bad, batches = map(
        int, re.fullmatch(shape, receiver.requests[2].json["data"]["summary"]).groups()
    )
    assert (rise["state"], rise["batches"], rise["recurring"]) == ("open", bad, False)
    assert 58 <= batches <= 62
    assert feed(*every(3, 900))[1]["state"] == "open"
    over = feed(*every(10, 150))[1]
    assert over["resolution"] == "Recovered: the rate is back to what is usual"
    assert over["batches"] > 300
    assert over["summary"] == f"{over['batches']} batches collapsed"
    # What happened during the alert has not become usual.
    assert brief(feed(*every(3, 120)))[2:] == [(COLLAPSE, "open")]


def test_a_rise_that_is_resolved_by_hand_has_become_usual(feed):
    feed(*every(10, 300), *every(3, 150))
    actions.resolve(Alert.objects.open().get(), "tests")
    assert len(feed(*every(3, 600))) == 2
    assert brief(feed(*[COLLAPSED] * 20))[2:] == [(COLLAPSE, "open")]


def test_one_early_collapse_does_not_hide_a_total_one(feed):
    assert brief(feed(COLLAPSED, *[HEALTHY] * 3, *[COLLAPSED] * 4)) == [(COLLAPSE, "resolved")]
    assert feed(COLLAPSED)[1]["batches"] == 5


def test_a_domain_that_only_ever_collapsed_alerts_again_after_a_resolve_by_hand(feed):
    feed(COLLAPSED)
    actions.resolve(Alert.objects.get(), "tests")
    assert brief(feed(COLLAPSED)) == [(COLLAPSE, "resolved"), (COLLAPSE, "open")]


@pytest.mark.parametrize("live_before", [[], [HEALTHY]])
def test_history_shows_what_is_usual_whenever_it_comes(feed, live_before):
    feed(*live_before)
    feed(*in_the_past(every(10, 600)))
    assert feed(*every(10, 50)) == []
    assert brief(feed(*every(2, 40))) == [(COLLAPSE, "open")]


def test_the_first_collapse_after_a_clean_history_alerts_at_once(feed):
    assert brief(feed(*in_the_past([HEALTHY] * 300), COLLAPSED)) == [(COLLAPSE, "open")]


def test_history_that_follows_a_first_collapse_does_not_hide_it_and_is_learnt_later(feed):
    assert brief(feed(COLLAPSED, *in_the_past(every(10, 600)))) == [(COLLAPSE, "open")]
    assert brief(feed(*[HEALTHY] * 3)) == [(COLLAPSE, "resolved")]
    assert "before (10%)" in feed(*[COLLAPSED] * 10)[1]["summary"]


def test_a_new_rule_knows_what_was_usual_before_it(project, feed, only_rule):
    feed(*every(10, 300))
    only_rule("count")
    assert len(feed(*every(10, 50))) == 1
    assert [rule.kind for rule in rules.rules_of(project)] == ["count"]


@pytest.mark.parametrize(
    ("grades", "expected"), [({}, [(CONVERGENCE, "open")]), ({"expected": "7"}, [])]
)
def test_a_rise_in_converged_batches_alerts_unless_they_are_right(feed, grades, expected):
    same = {"phase_responses": ["The answer is 7.", "So we get \\boxed{7}"], **grades}
    split = {"phase_responses": ["The answer is 7.", "The answer is 8."], **grades}
    assert feed(*every(10, 200, same, split)) == []
    assert brief(feed(*[same] * 15)) == expected


def test_a_single_converged_batch_is_no_news(feed):
    assert feed(*[diverse()] * 50, converged()) == []


def score(project, ids, verdict):
    def scored(batch):
        batch.meaning_state, batch.verdict = Batch.Meaning.SCORED, verdict(batch.pk)

    store.revise(project, ids, scored)


@pytest.mark.parametrize(("nth_now", "expected"), [(5, []), (1, [(CONVERGENCE, "open")])])
def test_meaning_scores_that_come_late_and_newest_first_show_a_rise_only_if_there_is_one(
    project, feed, settings, nth_now, expected
):
    settings.MEANING_ENABLED = True
    feed(*[diverse()] * 400)
    ids = list(project.batches.order_by("-pk").values_list("pk", flat=True))
    bad = {*ids[:240:nth_now], *ids[240::5]}
    for start in range(0, 400, 80):
        score(project, ids[start : start + 80], lambda pk: "converged" if pk in bad else "diverse")
        alerts = feed()
    assert brief(alerts) == expected


def test_right_grades_that_trail_their_batches_are_not_taken_for_a_rise(api, feed, skip_time):
    answers = [["The answer is 7."] * 2, ["The answer is 7.", "The answer is 8."]]
    for hour in range(8):
        ids = [f"{hour}-{n}" for n in range(60)]
        feed(*({"id": id, "phase_responses": answers[bool(n % 3)]} for n, id in enumerate(ids)))
        skip_time(minutes=30)
        api.post([{"source_id": id, "expected": "7"} for id in ids], "grades")
    assert brief(feed()) == [(COLLAPSE, "resolved")]


def test_a_noisy_domain_gives_one_alert(feed):
    draw = random.Random(1).random
    assert len(feed(*(COLLAPSED if draw() < 0.1 else HEALTHY for _ in range(2_000)))) == 1


def test_a_day_of_real_graded_answers_gives_one_alert_and_a_rise_another(project, feed):
    lines = reference_file("answers/mmlu-pro.jsonl").read_text().splitlines()
    records = [{**json.loads(line), "domain": "quiz"} for line in lines]
    assert brief(feed(*records)) == [(WRONG, "resolved")]
    batches = project.batches.order_by("pk").values_list("verdict", "grade")
    wrong = [r for r, b in zip(records, batches, strict=True) if b == ("converged", "all_wrong")]
    others = [record for record in records if record not in wrong]
    later = [wrong[n % len(wrong)] if n % 5 == 4 else others[n] for n in range(100)]
    assert brief(feed(*later))[1:] == [(WRONG, "open")]
