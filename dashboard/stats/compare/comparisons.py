"""Diversity, collapse rate and right rate in groups of batches, and how the groups differ."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dashboard.stats import estimates
from dashboard.stats.compare import dimensions
from dashboard.stats.compare.dimensions import Dimension
from dashboard.stats.compare.scores import RATES, Scores
from dashboard.stats.estimates import Estimate, Mask

MOST_GROUPS = 24
# With fewer tasks in common than this, they must be most of a side's tasks to stand for it.
PLENTY_OF_PAIRS = 30
# For each measure: the least change worth a claim, and the most that counts as no change.
MARGINS = {
    "vendi": (0.05, 0.15),
    "normalised": (0.02, 0.05),
    "ideas": (0.05, 0.15),
    "collapse_rate": (0.01, 0.05),
    "right_rate": (0.01, 0.05),
}
OUTCOMES = ("higher", "lower", "same", "unclear", "too_few")


@dataclass(frozen=True)
class Group:
    value: str
    batches: int
    tasks: int
    vendi: Estimate | None
    normalised: Estimate | None
    ideas: Estimate | None
    collapse_rate: Estimate | None
    right_rate: Estimate | None


@dataclass(frozen=True)
class Change:
    estimate: Estimate | None
    is_paired: bool
    outcome: str


@dataclass(frozen=True)
class Difference:
    value: str
    # None for all the other groups together.
    baseline: str | None
    diversity: Change
    collapse_rate: Change
    # None unless both sides have grades.
    right_rate: Change | None


@dataclass(frozen=True)
class Comparison:
    dimension: Dimension
    # Which measure stands for diversity: "normalised", or else "vendi" or "ideas".
    measure: str
    groups: list[Group]
    differences: list[Difference]
    # Scored batches that have no value, or one of the values that are not listed.
    left_out: int


def compare(scores: Scores, dimension: Dimension, baseline: str | None = None) -> Comparison:
    """Compare each group with `baseline`; by default with the one before it, or with the rest."""
    values = dimension.values(scores.project, scores.sample)
    members = _members(values, scores.is_scored, dimension)
    may_follow = dimension.tag is not None or dimension.name == "run"
    in_time = _in_order_of_time(members) if may_follow else None
    members = in_time or members
    if dimension.name == "step" and baseline not in members:
        # A slow drift shows against the start, and not from one step to the next.
        baseline = next(iter(members), None)
    contrasts: Sequence[tuple[str | None, str]]
    if baseline in members:
        contrasts = [(baseline, value) for value in members if value != baseline]
    elif dimension.is_a_scale or in_time or len(members) <= 2:
        contrasts = list(pairwise(members))
    else:
        contrasts = [(None, value) for value in members]
    labelled = scores.is_scored & np.array([value is not None for value in values], np.bool_)
    measure, differences = _measure(scores, dimension, labelled), []
    for before, value in contrasts:
        sides = members[value], labelled & ~members[value] if before is None else members[before]
        diversity, rate, right = (
            _change(scores, name, *sides, claims=(2 + scores.is_graded) * len(contrasts))
            for name in (measure, *RATES)
        )
        is_graded = right.estimate is not None
        if rate.is_paired and not right.is_paired:
            # The grades are on tasks that the sides do not share, which pairing has just left out.
            right = Change(None, False, "unclear")
        differences.append(Difference(value, before, diversity, rate, right if is_graded else None))
    groups = [_group(scores, value, among) for value, among in members.items()]
    left_out = int(scores.is_scored.sum()) - sum(group.batches for group in groups)
    return Comparison(dimension, measure, groups, differences, left_out)


def _members(
    values: Sequence[str | None], is_scored: Mask, dimension: Dimension
) -> dict[str, Mask]:
    """Return which scored batches are in each of the largest groups, or of the latest releases.

    Of many steps, some are taken at even distances from the first to the last.
    """
    counts = Counter(
        v for v, scored in zip(values, is_scored, strict=True) if scored and v is not None
    )
    kept = [value for value, _ in counts.most_common(MOST_GROUPS)]
    if dimensions.names_a_release(dimension):
        kept = list(counts)[-MOST_GROUPS:]
    elif dimension.name == "step" and len(counts) > MOST_GROUPS:
        steps = sorted(counts, key=dimension.order)
        kept = [steps[at] for at in np.linspace(0, len(steps) - 1, MOST_GROUPS).round().astype(int)]
    numbers = {value: number for number, value in enumerate(sorted(kept, key=dimension.order))}
    group = np.array([-1 if value is None else numbers.get(value, -1) for value in values])
    return {value: is_scored & (group == number) for value, number in numbers.items()}


def _in_order_of_time(members: dict[str, Mask]) -> dict[str, Mask] | None:
    """Sort the groups by time if they mostly follow one another, as releases do."""
    middles = {
        value: np.quantile(np.flatnonzero(among), [0.25, 0.75]).tolist()
        for value, among in members.items()
    }
    order = sorted(members, key=middles.__getitem__)
    follows = [middles[earlier][1] < middles[later][0] for earlier, later in pairwise(order)]
    return {value: members[value] for value in order} if 2 * sum(follows) > len(follows) else None


def _measure(scores: Scores, dimension: Dimension, labelled: Mask) -> str:
    """Normalise, so that a change in batch sizes does not pass for an effect.

    Whether one more student is worth it is a question of the answers gained, though, and a bare
    score has no size to divide by.
    """
    lacks_size = np.isnan(scores.measures["normalised"][labelled])
    is_plain = dimension.name == "size" or 2 * lacks_size.sum() > len(lacks_size)
    plain = "ideas" if scores.by == "ideas" else "vendi"
    return plain if is_plain else "normalised"


def _group(scores: Scores, value: str, among: Mask) -> Group:
    found = {measure: scores.estimate(measure, among) for measure in scores.measures}
    return Group(value, int(among.sum()), len(np.unique(scores.sample.tasks[among])), **found)


def _change(scores: Scores, measure: str, after: Mask, before: Mask, claims: int) -> Change:
    # A re-run follows a collapse, so it would look better than its original by luck alone.
    after, before = after & ~scores.is_rerun, before & ~scores.is_rerun
    one, other = scores.estimate(measure, after), scores.estimate(measure, before)
    if one is None or other is None:
        return Change(None, False, "too_few")
    first, second = (np.where(side, scores.measures[measure], np.nan) for side in (after, before))
    is_share = measure in RATES
    paired = estimates.paired_difference(first, second, scores.sample.tasks, is_share=is_share)
    if paired and paired.tasks >= min(PLENTY_OF_PAIRS, one.tasks / 2, other.tasks / 2):
        return Change(paired, True, _outcome(paired, measure, claims))
    apart = estimates.difference(one, other)
    return Change(apart, False, _outcome(apart, measure, claims))


def _outcome(change: Estimate, measure: str, claims: int) -> str:
    least, margin = MARGINS[measure]
    if (interval := change.interval) is None:
        return "too_few"
    if abs(change.value) >= least and (side := change.side_of(0, claims)):
        return "higher" if side > 0 else "lower"
    return "same" if max(map(abs, interval)) < margin else "unclear"
