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
    assert "shows no loss of right answers on 200" in decide(single, single).sentence
    assert decide(single, single, Allowed(diversity=0.05)).verdict == "cannot_tell"
    assert "two usable answers in the baseline" in decide(baseline, single).sentence
