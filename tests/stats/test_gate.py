"""tests/benchmarks/gate.py has the full simulation."""

import numpy as np
import pytest

from dashboard.stats.compare.gate import Allowed
from tests.stats.gate_trials import decide, run, verdicts


def runs(tasks, before, after, size=4):
    random = np.random.default_rng(1)
    return [run(random, np.full(tasks, rate), size) for rate in (before, after)]


def test_two_fair_runs_seldom_fail_and_mostly_pass():
    found = verdicts(80, "varied", 100)
    assert found["worse"] <= 0.05
    assert found["not_worse"] >= 0.8


def test_a_loss_of_ten_points_on_200_tasks_is_caught():
    assert verdicts(40, "coin tosses", 200, loss=0.1)["worse"] >= 0.9


def test_a_gain_in_right_answers_excuses_the_agreement_that_it_brings_and_no_more():
    baseline, better = runs(300, 0.5, 0.7)
    decision = decide(baseline, better)
    assert (decision.verdict, decision.trials[1].least > 0) == ("not_worse", True)
    copied = decide(baseline, better[:, :1].repeat(4, axis=1))
    assert copied.sentence.startswith("Worse: the candidate has less diversity")


def test_an_allowance_passes_a_smaller_loss_and_fails_a_larger_one():
    sides = runs(400, 0.7, 0.55)
    found = [decide(*sides, Allowed(right=each)).verdict for each in (0.05, 0.2)]
    assert found == ["worse", "not_worse"]


def spoilt(tasks, lost, gained):
    """One answer a task: so many turn wrong, and so many right."""
    before = np.arange(tasks)[:, None] % 2
    after = before.copy()
    after[0 : 2 * lost : 2], after[1 : 2 * gained : 2] = 1, 0
    return before, after


def test_a_pass_says_how_large_a_loss_is_still_possible():
    # 14 and 8 of 200: a change of -3 points, with a standard error of 2.34 and t = 1.972.
    assert decide(*spoilt(200, 14, 8)).sentence == (
        "Not worse, within a margin: on 200 tasks (−3.0 points in right answers), "
        "the candidate loses at most 7.6 points in right answers."
    )


def test_a_gain_is_called_better_only_if_it_is_sure_and_nothing_else_is_surely_lost():
    better = decide(*spoilt(200, 2, 32))
    assert (better.verdict, better.sentence) == (
        "not_worse",
        "Better: the candidate has more right answers on 200 tasks "
        "(+15.0 points in right answers).",
    )
    assert decide(*spoilt(200, 8, 14)).sentence.startswith("Not worse")
    baseline, candidate = runs(300, 0.5, 0.65)
    copied = decide(baseline, candidate[:, :1].repeat(4, axis=1), Allowed(diversity=1))
    assert copied.sentence.startswith("Not worse")


def test_a_sure_loss_that_measures_more_than_is_allowed_does_not_pass():
    # -5 points, from -8.4 to -1.6.
    sides = spoilt(200, 11, 1)
    found = [decide(*sides, Allowed(right=each)).verdict for each in (0.01, 0.03, 0.06)]
    assert found == ["worse", "cannot_tell", "not_worse"]


@pytest.mark.parametrize("tasks", [1, 5, 12])
def test_a_few_tasks_cannot_tell_and_about_as_many_more_as_it_asks_for_can(tasks):
    decision = decide(*runs(tasks, 0.5, 0.5))
    assert decision.verdict == "cannot_tell"
    assert f"about {decision.more_tasks} more tasks" in decision.sentence
    assert 30 <= decision.more_tasks <= 200


def test_a_candidate_that_lacks_tasks_cannot_pass():
    baseline, _ = runs(200, 0.5, 0.5)
    assert "lacks 20 of the baseline's 200 tasks" in decide(baseline, baseline[:180]).sentence
    assert decide(baseline, baseline[:198]).verdict == "not_worse"
    assert decide(baseline[:150], baseline).verdict == "not_worse"


def test_one_answer_a_task_passes_on_right_answers_alone_and_only_if_that_is_all_there_was():
    baseline, _ = runs(200, 0.5, 0.5)
    single = baseline[:, :1]
    assert decide(single, single).sentence.endswith("at most 1.0 points in right answers.")
    assert decide(single, single, Allowed(diversity=0.05)).verdict == "cannot_tell"
    assert "two usable answers in the baseline" in decide(baseline, single).sentence
