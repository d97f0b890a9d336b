"""Diversity and collapse rate in groups of batches, and how the groups differ."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from dashboard.batches.models import Verdict
from dashboard.projects.models import Project
from dashboard.stats import dimensions, estimates, sampling
from dashboard.stats.dimensions import Dimension
from dashboard.stats.estimates import Estimate, Floats, Integers
from dashboard.stats.filters import Filters

Mask = NDArray[np.bool_]

MOST_GROUPS = 24
# With fewer tasks in common than this, they must be most of a side's tasks to stand for it.
PLENTY_OF_PAIRS = 30
# For each measure: the least change worth a claim, and the most that counts as no change.
MARGINS = {"vendi": (0.05, 0.15), "normalised": (0.02, 0.05), "collapse_rate": (0.01, 0.05)}
OUTCOMES = ("higher", "lower", "same", "unclear", "too_few")
# What the collapse rate counts.
COUNTED = {
    "wording": (Verdict.COLLAPSED.value,),
    "meaning": (Verdict.COLLAPSED.value, Verdict.CONVERGED.value),
}
_COLUMNS = ("verdict", "vendi_score", "meaning_vendi_score", "failed", "rerun_of")
_COST = "20 + length(tags) / 10"


@dataclass(frozen=True)
class Scores:
    """One entry for each batch of the sample. Measures are NaN where a batch has no score."""

    project: Project
    by: str
    sample: sampling.Sample
    task: Integers
    measures: dict[str, Floats]
    is_scored: Mask
    is_rerun: Mask

    def estimate(self, measure: str, among: Mask) -> Estimate | None:
        summarise = estimates.share if measure == "collapse_rate" else estimates.mean
        return summarise(self.measures[measure][among], self.task[among])

    @property
    def reruns(self) -> Estimate | None:
        """The collapse rate of the batches that re-ran another."""
        return self.estimate("collapse_rate", self.is_rerun)

    def rerun_ids(self) -> list[int]:
        ids = self.sample.columns["id"]
        return [ids[batch] for batch in np.flatnonzero(self.is_rerun & self.is_scored)[::-1]]


@dataclass(frozen=True)
class Group:
    value: str
    batches: int
    tasks: int
    vendi: Estimate | None
    normalised: Estimate | None
    collapse_rate: Estimate | None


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


@dataclass(frozen=True)
class Comparison:
    dimension: Dimension
    # Which measure stands for diversity: "vendi" or "normalised".
    measure: str
    groups: list[Group]
    differences: list[Difference]
    # Scored batches that have no value, or one of the values that are not listed.
    left_out: int


def read_scores(project: Project, filters: Filters, by: str) -> Scores:
    sample = sampling.read(project, filters, (*_COLUMNS, *dimensions.COLUMNS), _COST)
    verdict = np.array(sample.columns["verdict"], dtype=str)
    vendi = sample.floats("meaning_vendi_score" if by == "meaning" else "vendi_score")
    vendi[verdict == Verdict.UNMEASURED.value] = np.nan
    is_scored, parse = ~np.isnan(vendi), cache(json.loads)
    size = sample.floats("size")
    usable = size - [len(parse(failed)) for failed in sample.columns["failed"]]
    # `ceiling_of` and `normalise`, for whole columns.
    ceiling = np.where(vendi > usable + 1e-6, size, usable)
    measures = {
        "vendi": vendi,
        "normalised": np.clip((vendi - 1) / np.where(ceiling > 1, ceiling - 1, np.nan), 0, 1),
        "collapse_rate": np.where(is_scored, np.isin(verdict, COUNTED[by]), np.nan),
    }
    is_rerun = np.array([bool(original) for original in sample.columns["rerun_of"]], np.bool_)
    return Scores(project, by, sample, sample.tasks(), measures, is_scored, is_rerun)


def compare(scores: Scores, dimension: Dimension, baseline: str | None = None) -> Comparison:
    """Compare each group with `baseline`; by default with the one before it, or with the rest."""
    values = dimension.values(scores.project, scores.sample)
    members = _members(values, scores.is_scored, dimension)
    in_time = _in_order_of_time(members) if dimension.tag is not None else None
    members = in_time or members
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
        diversity, rate = (
            _change(scores, name, *sides, claims=2 * len(contrasts))
            for name in (measure, "collapse_rate")
        )
        differences.append(Difference(value, before, diversity, rate))
    groups = [_group(scores, value, among) for value, among in members.items()]
    left_out = int(scores.is_scored.sum()) - sum(group.batches for group in groups)
    return Comparison(dimension, measure, groups, differences, left_out)


def _members(
    values: Sequence[str | None], is_scored: Mask, dimension: Dimension
) -> dict[str, Mask]:
    """Return which scored batches are in each of the largest groups, or of the latest releases."""
    counts = Counter(
        v for v, scored in zip(values, is_scored, strict=True) if scored and v is not None
    )
    kept = [value for value, _ in counts.most_common(MOST_GROUPS)]
    if dimensions.names_a_release(dimension):
        kept = list(counts)[-MOST_GROUPS:]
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
    return "vendi" if is_plain else "normalised"


def _group(scores: Scores, value: str, among: Mask) -> Group:
    found = {measure: scores.estimate(measure, among) for measure in scores.measures}
    return Group(value, int(among.sum()), len(np.unique(scores.task[among])), **found)


def _change(scores: Scores, measure: str, after: Mask, before: Mask, claims: int) -> Change:
    # A re-run follows a collapse, so it would look better than its original by luck alone.
    after, before = after & ~scores.is_rerun, before & ~scores.is_rerun
    one, other = scores.estimate(measure, after), scores.estimate(measure, before)
    if one is None or other is None:
        return Change(None, False, "too_few")
    first, second = (np.where(side, scores.measures[measure], np.nan) for side in (after, before))
    is_share = measure == "collapse_rate"
    paired = estimates.paired_difference(first, second, scores.task, is_share=is_share)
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
