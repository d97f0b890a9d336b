"""Rules and right or wrong answers."""

import pytest

from dashboard.alerts import actions, rules
from dashboard.alerts.conditions.failures import Failures
from dashboard.alerts.models import Alert
from dashboard.alerts.observations import observe
from dashboard.batches import late_grades
from dashboard.batches.models import Batch
from tests.support.records import collapsed, diverse

WORDINGS = ["Add them up. The answer is {}.", "It takes two steps, so \\boxed{{{}}}", "Answer: {}"]
COLLAPSE, WRONG = "Diversity collapse", "Wrong agreement"


def saying(*finals, **fields):
    """Each answer in other words than the one before."""
    answers = [WORDINGS[n % 3].format(final) for n, final in enumerate(finals)]
    return {"phase_responses": answers, **fields}


def copies(final, **fields):
    return {"phase_responses": [f"The answer is {final}."] * 3, **fields}


def brief(alerts):
    return [(alert["rule"], alert["state"], alert["batches"]) for alert in alerts]


def grade(api, *ids, **fields):
    answer = api.post([{"source_id": each, **fields} for each in ids], "grades")
    assert answer.status_code == 200, answer.content


def test_agreement_on_the_right_answer_raises_nothing_and_counts_as_healthy(feed):
    assert feed(copies(18, expected="18"), saying(18, 18, 18, expected="18")) == []
    alerts = feed(collapsed(), *[copies(18, expected="18")] * 3)
    assert brief(alerts) == [(COLLAPSE, "resolved", 1)]


def test_a_rule_stored_without_the_switch_still_counts_right_answers(project, feed):
    rule = rules.rules_of(project)[0]
    del rule.parameters["unless_right"]
    rule.save()
    assert brief(feed(copies(18, expected="18"))) == [(COLLAPSE, "open", 1)]
    rule.name, rule.parameters["unless_right"] = "Renamed", False
    rules.save(rule, "tests")
    assert brief(feed()) == [("Renamed", "open", 1)]


def test_agreement_on_a_wrong_answer_alerts_however_it_is_worded(feed):
    assert feed(saying(1, 2, 3, expected="18"), saying(26, 26, 26)) == []
    (alert,) = feed(saying(26, 26, 26, expected="18"), saying(*[26] * 9, 18, expected="18"))
    assert (alert["rule"], alert["summary"]) == (WRONG, "2 batches agreed on a wrong answer")
    assert brief(feed(*[diverse()] * 3)) == [(WRONG, "open", 2)]
    assert brief(feed(*[saying(*[18] * 9, 26, expected="18")] * 3)) == [(WRONG, "resolved", 2)]


def test_a_senders_flag_is_a_wrong_agreement_only_if_no_largest_idea_is_right(feed, only_rule):
    only_rule("wrong")
    assert feed(saying(1, 2, 18, expected="18", collapsed=True)) == []
    assert brief(feed(saying(1, 1, 18, expected="18", collapsed=True))) == [(WRONG, "open", 1)]


def test_one_wrong_grade_on_a_shared_answer_alerts_until_it_is_taken_back(api, project, feed):
    feed(saying(26, 26, 26, id="late"))
    grade(api, "late", correct=[False, None, None])
    assert brief(feed(saying(1, 2, 3))) == [(WRONG, "open", 1)]
    late_grades.apply(
        project, [late_grades.LateGrade(Batch.objects.get(source_id="late").uid, taken_back=[0])]
    )
    assert brief(feed()) == [(WRONG, "resolved", 1)]


def test_a_batch_that_is_collapsed_and_wrong_raises_one_alert(feed):
    assert brief(feed(copies(26, expected="18"))) == [(WRONG, "open", 1)]


def test_wrong_answers_are_announced_though_collapse_is_muted(feed, hook, deliver):
    receiver = hook()
    feed(collapsed())
    deliver()
    actions.mute(Alert.objects.get(), "tests", 60)
    feed(copies(26, expected="18"))
    deliver()
    assert [each.json["data"]["rule"] for each in receiver.requests] == [COLLAPSE, WRONG]


def test_an_announced_collapse_that_is_graded_wrong_is_announced_as_wrong(api, feed):
    feed(copies(26, id="late"))
    grade(api, "late", expected="18")
    assert brief(feed()) == [(COLLAPSE, "open", 1), (WRONG, "open", 1)]


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("To solve this, let us first list the 12 apples and so the", "unmeasured"),
        ("We add them, so the answer is the sum of the first", "unmeasured"),
        ("The answer is 26. To see why, note that", "collapsed"),
        ("B", "collapsed"),
    ],
)
def test_answers_that_ran_out_of_tokens_count_only_if_they_had_answered(
    api, feed, member, text, verdict
):
    phases = [{"student": name, "response": text, "finish_reason": "length"} for name in "abc"]
    (result,) = api.send({"phase_responses": phases})
    assert (result["verdict"], len(feed())) == (verdict, verdict == "collapsed")
    assert ("3 of 3 answers were cut off" in member.get(result["url"]).text) == (
        verdict == "unmeasured"
    )


def test_an_alert_resolves_when_its_last_batch_turns_out_right_hours_later(api, feed, skip_time):
    feed(copies(18, id=1), copies(18, id=2))
    skip_time(hours=30)
    grade(api, 2, expected="18")
    assert brief(feed()) == [(COLLAPSE, "open", 2)]
    grade(api, 1, expected="18")
    assert brief(feed()) == [(COLLAPSE, "resolved", 2)]
    assert Alert.objects.get().resolution == "Its batches all turned out right"


def test_a_corrected_grade_resolves_a_wrong_agreement(api, feed):
    feed(saying(26, 26, 26, id=1, expected="18"))
    grade(api, 1, expected="26")
    assert brief(feed()) == [(WRONG, "resolved", 1)]


@pytest.mark.usefixtures("each_collapse")
def test_grades_that_trail_their_batches_do_not_make_alerts_flap(api, feed, skip_time):
    for n in range(5):
        feed(copies(18, id=n))
        grade(api, n, expected="18")
        feed()
    assert brief(feed()) == [(COLLAPSE, "resolved", 1), (COLLAPSE, "open", 4)]
    skip_time(minutes=16)
    feed()
    assert {alert.resolution for alert in Alert.objects.all()} == {
        "Its batches all turned out right"
    }


@pytest.mark.usefixtures("each_collapse")
def test_a_recurring_alert_resolves_at_once_when_its_grades_come_hours_later(api, feed, skip_time):
    feed(collapsed(), *[diverse()] * 3, copies(18, id=1))
    skip_time(hours=5)
    grade(api, 1, expected="18")
    assert feed()[1]["resolution"] == "Its batches all turned out right"


def test_a_wrong_grade_is_news_for_a_day_even_behind_later_right_ones(api, feed, skip_time):
    feed(saying(26, 26, 26, id="old", domain="old"))
    skip_time(hours=20)
    feed(saying(26, 26, 26, id="new"), *[saying(18, 18, 18, expected="18")] * 3)
    skip_time(hours=6)
    for expected in ("18", "19"):
        grade(api, "old", "new", expected=expected)
        assert brief(feed()) == [(WRONG, "resolved", 1)]
    alert = Alert.objects.get()
    assert (alert.domain, alert.resolution.startswith("It was over")) == ("_default", True)


def test_a_batch_that_stopped_early_neither_raises_nor_resolves_by_agreeing(feed):
    early = {"tags": {"stopped_early": True}}
    agreed = [collapsed(**early), saying(26, 26, expected="18", **early)]
    assert feed(*agreed) == []
    assert brief(feed(collapsed(), *[collapsed(**early)] * 3)) == [(COLLAPSE, "open", 1)]
    assert brief(feed(*[diverse(**early)] * 3)) == [(COLLAPSE, "resolved", 1)]


def test_a_batch_that_stopped_early_without_text_is_no_recovery_and_no_failure(feed):
    unseen = {"vendi_score": 1, "collapsed": False, "students": ["a", "b"]}
    unseen |= {"tags": {"stopped_early": True}, "domain": collapsed().get("domain")}
    assert brief(feed(collapsed())) == [(COLLAPSE, "open", 1)]
    assert brief(feed(*[unseen] * 20)) == [(COLLAPSE, "open", 1)]
    seen = [each for _, each in observe(Batch.objects.all())]
    assert [Failures().value(each) for each in seen] == [0] * 21


def test_a_wrong_agreement_ends_when_its_grades_are_taken_back(api, feed, member):
    url = f"{api.send(saying(26, 26, 26))[0]['url']}answers/0/grade/"
    member.post(url, {"idea": "wrong"})
    assert brief(feed()) == [(WRONG, "open", 1)]
    member.post(url, {"grade": "back"})
    assert brief(feed()) == [(WRONG, "open", 1)]
    member.post(url, {"idea": "back"})
    assert [alert["resolution"] for alert in feed()] == ["Its wrong grades were taken back"]
