"""Simulated runs: a planted change is found where it is, and a steady run gets no claim."""

import re

import numpy as np
import pytest

from dashboard.batches.step_totals import COLUMNS
from dashboard.stats.runs.findings import of_training
from dashboard.stats.runs.shifts import Series
from dashboard.stats.runs.steps import AGREEMENT, Stretch

ANSWERS = 4


def run(chance, agreement, right=0.5, batches=16):
    """Each batch is all right or all wrong, and rewards follow, which makes the most noise."""
    stretches = []
    for step, (agrees, is_right) in enumerate(np.broadcast(agreement, right)):
        agreed, good, flat = chance.binomial(batches, [agrees, is_right, agrees])
        sums = {"converged": agreed, "diverse": batches - agreed, "no_signal": flat}
        sums |= dict.fromkeys(["graded", "rewarded", "ranked"], batches)
        sums |= dict.fromkeys(["graded_answers", "rewarded_answers"], ANSWERS * batches)
        sums |= dict.fromkeys(["right_answers", "reward_sum", "reward_squares"], ANSWERS * good)
        stretches.append(Stretch(step, step, [sums.get(column, 0) for column in COLUMNS]))
    return stretches


def rise(steps, start, end):
    return np.interp(np.arange(steps), [start, end], [0.2, 0.85])


@pytest.mark.parametrize(("steps", "start", "end"), [(120, 56, 76), (120, 99, 100), (6, 2, 3)])
def test_a_planted_collapse_is_found_where_it_is(steps, start, end):
    shift = of_training(run(np.random.default_rng(1), rise(steps, start, end), batches=32)).shift
    assert (shift.start, shift.end) == pytest.approx((start, end), abs=(end - start) // 5)
    assert (shift.before, shift.after) == pytest.approx((0.2, 0.85), abs=0.07)


def test_the_steps_that_are_named_span_a_ramp_however_few_the_batches():
    chance = np.random.default_rng(6)
    shifts = [
        Series(AGREEMENT, run(chance, rise(60, 30, 39), batches=4)).shift() for _ in range(30)
    ]
    assert sum(each.start <= 30 and each.end >= 39 for each in shifts) >= 24


@pytest.mark.parametrize(
    ("right", "batches", "ending"),
    [
        (0.5, 256, r"the right rate stood still"),
        (0.5, 4, r"the right rate showed no clear change"),
        (1 - rise(100, 40, 60), 64, r"the right rate fell from \d+% to \d+% between steps .*"),
    ],
)
def test_the_finding_says_what_the_right_rate_did_meanwhile(right, batches, ending):
    finding = of_training(run(np.random.default_rng(2), rise(100, 40, 60), right, batches))
    start = r"Agreement rose from \d+% to \d+% between steps \d+ and \d+"
    assert re.fullmatch(rf"{start}, while {ending}\.", finding.headline)


def test_a_collapse_that_passed_is_not_told_as_one_that_lasts():
    agreement = np.where((np.arange(90) >= 40) & (np.arange(90) < 60), 0.9, 0.2)
    headline = of_training(run(np.random.default_rng(3), agreement)).headline
    told = re.search(r"between steps (\d+) and (\d+) and fell again around step 59", headline)
    assert 36 <= int(told[1]) <= 39
    assert 40 <= int(told[2]) <= 43


@pytest.mark.parametrize(
    ("steps", "batches", "level", "wobble"),
    [(3, 50, 0.5, 0), (12, 10, 0.05, 0), (24, 8, 0.3, 0), (120, 16, 0.4, 0.15)],
)
def test_a_steady_run_gets_a_claim_in_at_most_one_trial_in_twenty(steps, batches, level, wobble):
    chance, trials = np.random.default_rng(steps), 100

    def levels():
        return (level + wobble * chance.standard_normal(steps)).clip(0, 1)

    findings = [of_training(run(chance, levels(), levels(), batches)) for _ in range(trials)]
    assert sum(finding.shift is not None for finding in findings) <= 0.05 * trials


def test_too_little_data_is_called_that():
    assert "too few" in of_training(run(np.random.default_rng(4), [0, 1], batches=3)).headline


def test_a_run_that_began_collapsed_is_not_told_as_one_that_is_fine():
    headline = of_training(run(np.random.default_rng(5), np.ones(20), right=1)).headline
    assert headline.startswith("Agreement is 100% overall, and no lasting change")


def test_a_run_without_agreement_says_what_was_looked_at():
    sums = {"unmeasured": 16, "rewarded": 16, "rewarded_answers": 16}
    steps = [Stretch(step, step, [sums.get(name, 0) for name in COLUMNS]) for step in range(4)]
    assert of_training(steps).headline.startswith("No lasting change in the mean reward stands")
