"""Decides whether a candidate is worse than a baseline, from Compare's paired changes.

It is worse if a whole 95% interval lies beyond the loss that is allowed. It passes if every
interval rules out a large loss, and then says how large a loss is still possible. Otherwise, or if
much of the baseline has no match, it cannot tell.
"""

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from django.utils.text import get_text_list

from dashboard.stats.columns import Categorical
from dashboard.stats.compare import comparisons, findings
from dashboard.stats.compare.comparisons import Change, Comparison, Difference
from dashboard.stats.compare.dimensions import SIDE
from dashboard.stats.compare.scores import SHARES, Scores
from dashboard.stats.estimates import FEWEST_TASKS, Estimate, Mask, distinct

# A pass rules out a loss of this much, and of `BEYOND_ALLOWED` more than is allowed.
LARGE_LOSS, BEYOND_ALLOWED = 0.10, 0.05
# The tasks that a candidate lacks may be those on which it broke.
MOST_LACKING = 0.05
# How much wider than a 95% interval a gap must be, to be found four times in five.
_FOR_POWER = 1.43


class Verdict(StrEnum):
    NOT_WORSE = "not_worse"
    WORSE = "worse"
    CANNOT_TELL = "cannot_tell"


@dataclass(frozen=True)
class Allowed:
    """The losses that the user allows, as shares. None is none, and lets the measure be absent."""

    right: float | None = None
    diversity: float | None = None


@dataclass(frozen=True)
class Trial:
    """One measure, held against the loss that is allowed in it."""

    measure: str
    # As in "fewer right answers".
    harm: str
    change: Estimate
    # Positive for a loss, with its 95% interval.
    loss: float
    least: float
    most: float
    allowed: float
    # The part of the loss that a gain in right answers explains.
    excused: float = 0

    @property
    def ruled_out(self) -> float:
        """The loss that a pass has to rule out."""
        return max(LARGE_LOSS, self.allowed + BEYOND_ALLOWED) + self.excused

    @property
    def excess(self) -> float:
        return self.loss - self.allowed - self.excused

    @property
    def is_likely_too_large(self) -> bool:
        """Whether there surely is a loss, and it measures more than is allowed."""
        return self.least > self.excused and self.excess > 0

    @property
    def verdict(self) -> Verdict:
        if self.least > self.allowed + self.excused:
            return Verdict.WORSE
        passes = self.most < self.ruled_out and not self.is_likely_too_large
        return Verdict.NOT_WORSE if passes else Verdict.CANNOT_TELL

    @property
    def more_tasks(self) -> float:
        """How many would narrow the interval enough for either verdict, if the loss stayed."""
        gap = max(self.excess, 0 if self.is_likely_too_large else self.ruled_out - self.loss)
        return self.change.tasks * ((_FOR_POWER * (self.most - self.least) / 2 / gap) ** 2 - 1)


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    sentence: str
    # Of the tasks that both sides have.
    comparison: Comparison
    difference: Difference | None
    trials: list[Trial]
    shared_tasks: int
    only_in_baseline: int
    only_in_candidate: int
    more_tasks: int | None


def decide(scores: Scores, is_candidate: Mask, allowed: Allowed, *, is_same: bool) -> Decision:
    """`is_same` says that the two sides hold the very same records."""
    before, after = (set(scores.tasks[side].tolist()) for side in (~is_candidate, is_candidate))
    shared = before & after
    is_shared = np.isin(scores.tasks, list(shared))
    sides = Categorical([None, "baseline", "candidate"], is_shared * (1 + is_candidate))
    comparison = comparisons.of_groups(scores, sides, SIDE, "baseline")
    difference = next(iter(comparison.differences), None)
    trials = _trials(comparison, difference, allowed) if difference else []
    changes = findings.figures(comparison, difference) if difference else ""
    on_tasks = f"on {len(shared):,} tasks ({changes})"
    failed = [trial.harm for trial in trials if trial.verdict is Verdict.WORSE]
    unclear = [trial for trial in trials if trial.verdict is Verdict.CANNOT_TELL]
    verdict, heading, more = Verdict.CANNOT_TELL, "", None
    if is_same and len(before) >= FEWEST_TASKS:
        verdict, reason = Verdict.NOT_WORSE, "the results are the same as the baseline's"
    elif failed:
        harms = get_text_list(list(failed), "and")
        verdict, reason = Verdict.WORSE, f"the candidate has {harms} {on_tasks}"
    elif not (shared or is_same):
        reason = "the two sides have no task in common, by `task_id` or by prompt"
    elif (lacking := len(before - after)) > MOST_LACKING * len(before):
        reason = f"the candidate lacks {lacking:,} of the baseline's {len(before):,} tasks"
    elif (count := len(before) if is_same else len(shared)) < FEWEST_TASKS:
        more = _rounded(_typical_need(scores) - count)
        reason = f"{count} task{'s are' if count > 1 else ' is'} too few"
    elif gap := _what_is_missing(comparison, trials, allowed, is_candidate, is_shared):
        reason = gap
    elif unclear:
        more = _rounded(max(trial.more_tasks for trial in unclear))
        harms = get_text_list([trial.harm for trial in unclear], "or")
        reason = f"the candidate may have {harms} {on_tasks}"
    elif difference and (gain := _sure_gain(trials, difference)):
        verdict, heading = Verdict.NOT_WORSE, "Better"
        reason = f"the candidate has {gain} {on_tasks}"
        if losing := [trial for trial in trials if trial.most > 0]:
            reason += f", and {_largest_losses(losing)}"
    else:
        verdict, reason = Verdict.NOT_WORSE, f"{on_tasks}, the candidate {_largest_losses(trials)}"
        heading = "Not worse, within a margin" if any(trial.most > 0 for trial in trials) else ""
    ending = f", and it would take about {more:,} more tasks to tell." if more else "."
    sentence = f"{heading or verdict.replace('_', ' ').capitalize()}: {reason}{ending}"
    counts = len(shared), len(before - after), len(after - before)
    return Decision(verdict, sentence, comparison, difference, trials, *counts, more)


def _trials(comparison: Comparison, difference: Difference, allowed: Allowed) -> list[Trial]:
    trials = []
    if right := _paired(difference.right_rate):
        trials.append(_trial("right_rate", "fewer right answers", right, allowed.right))
    elif right := _paired(difference.reward):
        trials.append(_trial("reward", "lower rewards", right, allowed.right))
    gain = max(right.value, 0) if right else 0
    # Where a task has no grades, the right rate does not show that its calls failed.
    failures = _paired(difference.failure_rate)
    has_failures = any(each.failure_rate and each.failure_rate.value for each in comparison.groups)
    graded = right.tasks if right and not difference.reward else 0
    if failures and has_failures and failures.tasks > graded:
        trials.append(_trial("failure_rate", "more failed calls", failures, allowed.right))
    if comparison.measure in SHARES and (diversity := _paired(difference.diversity)):
        # An answer that turns right joins the other right ones, and so takes up to one idea away.
        size = float(np.nanmean(comparison.scores.measures["answers"][difference.after]))
        excused = gain * (2 if comparison.measure == "unlike" else size / (size - 1))
        trials.append(
            _trial(comparison.measure, "less diversity", diversity, allowed.diversity, excused)
        )
    return trials


def _paired(change: Change | None) -> Estimate | None:
    return change.estimate if change and change.is_paired else None


def _trial(
    measure: str, harm: str, change: Estimate, allowed: float | None, excused: float = 0
) -> Trial:
    sign = 1 if measure == "failure_rate" else -1
    least, most = sorted(sign * end for end in change.interval or (-1, 1))
    loss = sign * change.value
    return Trial(measure, harm, change, loss, least, most, allowed or 0, excused)


def _what_is_missing(
    comparison: Comparison,
    trials: list[Trial],
    allowed: Allowed,
    is_candidate: Mask,
    is_shared: Mask,
) -> str:
    """Say why the shared tasks cannot stand for the baseline, if that is so."""
    scores, tried = comparison.scores, {trial.measure for trial in trials}
    if not scores.is_fair[is_shared].mean() > 1 - MOST_LACKING:
        return "batches that were free to stop early cannot be compared"
    needs = [
        ("reward", allowed.right, "rewards")
        if scores.has("reward").any() and not scores.has("right_rate").any()
        else ("right_rate", allowed.right, "grades"),
        (comparison.measure, allowed.diversity, "two usable answers"),
    ]
    for measure, limit, need in needs:
        before, after = (
            distinct(scores.tasks[side & is_shared & scores.has(measure)])
            for side in (~is_candidate, is_candidate)
        )
        if before - after > MOST_LACKING * distinct(scores.tasks[is_shared]):
            return f"{before:,} tasks have {need} in the baseline, and {after:,} in the candidate"
        if measure not in tried and (limit is not None or before >= FEWEST_TASKS):
            return f"too few tasks have {need} on both sides"
    if not tried - {"failure_rate"}:
        return "the tasks have neither grades nor two usable answers on both sides"
    if any(2 * group.calls.undecided > group.calls.total for group in comparison.groups):
        return "most answers could not be held against `expected`, so they need `correct`"
    return ""


def _sure_gain(trials: list[Trial], difference: Difference) -> str:
    """Name what rose, unless undecided answers could explain it or something else surely fell."""
    if difference.may_be_undecided or any(each.least > each.excused for each in trials):
        return ""
    gains = {"right_rate": "more right answers", "reward": "higher rewards"}
    return gains.get(trials[0].measure, "") if trials[0].most < 0 else ""


def _largest_losses(trials: list[Trial]) -> str:
    """Give the far end of each interval."""
    names = {"right_rate": "right answers", "reward": "rewards", "failure_rate": "usable answers"}
    losses = [
        (f"at most {100 * max(each.most, 0.001):.1f} points" if each.most > 0 else "nothing")
        + f" in {names.get(each.measure, 'diversity')}"
        + (" (where better answers agree more)" if each.excused and each.least > 0 else "")
        for each in trials
    ]
    return f"loses {get_text_list(list(losses), 'and')}"


def _typical_need(scores: Scores) -> float:
    """How many tasks rule out a large loss if each answer is a coin toss."""
    answers = max(float(np.nan_to_num(scores.sample.floats("size")).mean()), 1)
    return max((_FOR_POWER * 1.96 / LARGE_LOSS) ** 2 / 2 / answers, 3 * FEWEST_TASKS)


def _rounded(tasks: float) -> int:
    """Round up, to no more digits than such an estimate is good for."""
    step = 10 if tasks < 200 else 100
    return step * max(math.ceil(tasks / step), 1)
