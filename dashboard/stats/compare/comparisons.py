"""Diversity, collapse rate and right rate in groups of batches, and how the groups differ."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from urllib.parse import urlencode

import numpy as np

from dashboard.batches.calls import Calls
from dashboard.stats import estimates, falls
from dashboard.stats.compare.dimensions import SIDE, Dimension, Values, name_system_prompts
from dashboard.stats.compare.scores import SHARES, Scores
from dashboard.stats.estimates import Estimate, Mask
from dashboard.stats.filters import Filters

MOST_GROUPS = 24
# With fewer tasks in common than this, they must be most of a side's tasks to stand for it.
PLENTY_OF_PAIRS = 30
# For each measure: the least change worth a claim, and the most that counts as no change.
MARGINS = {
    "vendi": (0.05, 0.15),
    "normalised": (0.02, 0.05),
    "unlike": (0.02, 0.05),
    "ideas": (0.05, 0.15),
    "collapse_rate": (0.01, 0.05),
    "right_rate": (0.01, 0.05),
    "reward": (0.01, 0.05),
    "failure_rate": (0.03, 0.05),
}
OUTCOMES = ("higher", "lower", "same", "unclear", "too_few")
# A page makes up to this many comparisons, and gives each an equal share of its risk.
_COMPARISONS_A_PAGE = 5
# Groups whose batches differ in size by more than this factor are not compared by their ideas.
_ALIKE_IN_SIZE = 1.1
# Sides stop early alike if the shares of their batches that were free to differ by less than this.
_ALIKE_IN_STOPPING = 0.1


@dataclass(frozen=True)
class Group:
    value: str
    # Its rows of the comparison's scores.
    among: Mask
    batches: int
    tasks: int
    calls: Calls
    vendi: Estimate | None
    normalised: Estimate | None
    unlike: Estimate | None
    ideas: Estimate | None
    collapse_rate: Estimate | None
    right_rate: Estimate | None
    failure_rate: Estimate | None
    reward: Estimate | None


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
    # The rows of the two sides.
    after: Mask
    before: Mask
    diversity: Change
    # The change in diversity as a reader counts it: in ideas, or in the Vendi score.
    plain: Change
    collapse_rate: Change
    failure_rate: Change
    # None unless both sides have grades.
    right_rate: Change | None
    # Stands in for the right rate where there is none.
    reward: Change | None
    fall: falls.Fall | None
    # Whether undecided answers alone could account for the change in the right rate.
    may_be_undecided: bool

    @property
    def paired_tasks(self) -> int:
        changes = filter(
            None, (self.right_rate, self.reward, self.collapse_rate, self.failure_rate)
        )
        return next((c.estimate.tasks for c in changes if c.is_paired and c.estimate), 0)


@dataclass(frozen=True)
class Comparison:
    scores: Scores
    dimension: Dimension
    # Which measure stands for diversity: "normalised" or "unlike", or else "vendi" or "ideas".
    measure: str
    groups: list[Group]
    differences: list[Difference]
    # Whether each group follows the one before it, so that the last one is the news.
    is_a_series: bool
    # Counted batches that have no value, or one of the values that are not listed.
    left_out: int

    @property
    def plain_measure(self) -> str:
        return _plain_measure(self.scores)

    def link(self, filters: Filters, group: Group, count: str = "scored") -> tuple[str, str]:
        """Return the page and the query that list the very batches that were counted."""
        narrowed = self.dimension.narrow(filters, group.value)
        if listed := self.scores.listed(narrowed, group.among, count):
            return "activity", listed.query_string()
        which = [("group", group.value), ("count", count), ("by", self.scores.by)]
        pairs = [*self.dimension.pairs(), *which, *filters.pairs()]
        return "group-batches", urlencode(pairs, safe=":")


def compare(scores: Scores, dimension: Dimension, baseline: str | None = None) -> Comparison:
    """Compare each group with `baseline`; by default with the one before it, or with the rest."""
    return of_groups(*scores.grouped(dimension), dimension, baseline)


def of_groups(
    scores: Scores, values: Values, dimension: Dimension, baseline: str | None = None
) -> Comparison:
    members, is_a_series = _members(scores, values, dimension)
    if dimension.name == "system_prompt":
        latest = {value: scores.ids(among)[0] for value, among in members.items()}
        dimension = replace(dimension, texts=name_system_prompts(scores.project, latest))
    if dimension.name == "step" and baseline not in members:
        # A slow drift shows against the start, and not from one step to the next.
        baseline = next(iter(members), None)
    contrasts: Sequence[tuple[str | None, str]]
    if baseline in members:
        contrasts = [(baseline, value) for value in members if value != baseline]
    elif is_a_series or len(members) <= 2:
        contrasts = list(pairwise(members))
    else:
        contrasts = [(None, value) for value in members]
    labelled = values.map(lambda value: value is not None).array(np.bool_)
    groups = [_group(scores, value, among) for value, among in members.items()]
    measure = _measure(scores, dimension, groups)
    claims = (2 + any(group.right_rate or group.reward for group in groups)) * len(contrasts)
    # Sides that were run in order to be compared ask one question, which gets the page's risk.
    shares = claims / _COMPARISONS_A_PAGE if dimension == SIDE else claims
    differences = []
    for before, value in contrasts:
        other = labelled & ~members[value] if before is None else members[before]
        differences.append(
            _difference(scores, (value, members[value]), (before, other), measure, shares)
        )
    in_a_group = np.isin(scores.batch, scores.batch[np.any([*members.values()], axis=0)])
    left_out = len(scores.ids(scores.is_counted & ~in_a_group))
    return Comparison(scores, dimension, measure, groups, differences, is_a_series, left_out)


def _members(scores: Scores, values: Values, dimension: Dimension) -> tuple[dict[str, Mask], bool]:
    """Return the rows of each group that is shown, in order, and whether they are a series."""
    # A group whose calls all failed has no diversity, and is news all the same.
    is_shown = scores.is_counted | (scores.measures["failure_rate"] > 0)
    counts = Counter(value for value in values.take(is_shown) if value is not None)
    versions = dimension.as_versions(counts)
    kept = (
        versions[-MOST_GROUPS:]
        if versions
        else sorted(_kept(counts, dimension), key=dimension.order)
    )
    members = {value: values.codes == values.values.index(value) for value in kept}
    if versions or dimension.is_a_scale:
        return members, True
    may_follow = dimension.tag is not None or dimension.name in ("run", "system_prompt")
    # One model may have replaced another, but several are rivals, whichever was run first.
    may_follow |= dimension.name == "model" and len(members) == 2
    in_time = _in_order_of_time(members) if may_follow and dimension != SIDE else None
    return in_time or members, bool(in_time)


def _kept(counts: Counter[str], dimension: Dimension) -> list[str]:
    """Return the largest groups, the latest releases, or steps at even distances."""
    if dimension.names_a_release:
        return list(counts)[-MOST_GROUPS:]
    if dimension.name == "step" and len(counts) > MOST_GROUPS:
        steps = sorted(counts, key=dimension.order)
        return [steps[at] for at in np.linspace(0, len(steps) - 1, MOST_GROUPS).round().astype(int)]
    return [value for value, _ in counts.most_common(MOST_GROUPS)]


def _in_order_of_time(members: dict[str, Mask]) -> dict[str, Mask] | None:
    """Sort the groups by time if they mostly follow one another, as releases do."""
    middles = {
        value: np.quantile(np.flatnonzero(among), [0.25, 0.75]).tolist()
        for value, among in members.items()
    }
    order = sorted(members, key=middles.__getitem__)
    follows = [middles[earlier][1] < middles[later][0] for earlier, later in pairwise(order)]
    return {value: members[value] for value in order} if 2 * sum(follows) > len(follows) else None


def _plain_measure(scores: Scores) -> str:
    return "ideas" if scores.by == "ideas" else "vendi"


def _measure(scores: Scores, dimension: Dimension, groups: list[Group]) -> str:
    """Normalise, so that a change in batch sizes does not pass for an effect.

    Whether one more student is worth it is a question of the answers gained, though, and a bare
    score has no size to divide by. More answers repeat more ideas, so where sizes differ much,
    only pairs of answers compare fairly.
    """
    scored = [group.among & scores.has("collapse_rate") for group in groups]
    answers = [scores.measures["answers"][among] for among in scored if among.any()]
    lacks_size = np.isnan(np.concatenate([[], *answers]))
    if dimension.name == "size" or 2 * lacks_size.sum() > len(lacks_size):
        return _plain_measure(scores)
    sizes = [each.mean() for each in answers] if scores.by == "ideas" else []
    return "unlike" if sizes and max(sizes) > _ALIKE_IN_SIZE * min(sizes) else "normalised"


def _group(scores: Scores, value: str, among: Mask) -> Group:
    found = {measure: scores.estimate(measure, among) for measure in MARGINS}
    counted = scores.tasks[among & scores.is_counted]
    calls = scores.calls_of(among)
    return Group(value, among, len(counted), estimates.distinct(counted), calls, **found)


def _difference(
    scores: Scores,
    side: tuple[str, Mask],
    other: tuple[str | None, Mask],
    measure: str,
    claims: float,
) -> Difference:
    # A re-run follows a collapse, so it would look better than its original by luck alone.
    after, before = side[1] & ~scores.is_rerun, other[1] & ~scores.is_rerun
    if not _stop_alike(scores, after, before):
        after, before = after & scores.is_fair, before & scores.is_fair
    names = (measure, _plain_measure(scores), "collapse_rate", "failure_rate", "right_rate")
    changes = [_change(scores, name, after, before, claims) for name in (*names, "reward")]
    is_graded, is_rewarded = (change.estimate is not None for change in changes[-2:])
    if any(change.is_paired for change in changes):
        # What is known only on tasks that the sides do not share, pairing has just left out.
        unshared = Change(None, False, "unclear")
        changes = [unshared if c.estimate and not c.is_paired else c for c in changes]
    diversity, plain, collapses, failures, right, reward = changes
    plain = replace(plain, outcome=diversity.outcome)  # Only the fair measure is put to the test.
    then, now = (
        _paired_calls(scores, one, two) if right.is_paired else scores.calls_of(one)
        for one, two in ((before, after), (after, before))
    )
    return Difference(
        *(side[0], other[0], after, before, diversity, plain, collapses, failures),
        right_rate=right if is_graded else None,
        reward=reward if is_rewarded and not is_graded else None,
        fall=falls.split(then, now) if right.estimate else None,
        may_be_undecided=falls.may_be_undecided(then, now),
    )


def _stop_alike(scores: Scores, after: Mask, before: Mask) -> bool:
    """Early stops move a right rate, even within a task, so they must move both sides' alike.

    Within a batch they never do: those who are asked last see only the hard tasks.
    """
    one, other = (scores.is_fair[side].sum() / max(side.sum(), 1) for side in (after, before))
    return not scores.is_in_parts and bool(abs(one - other) < _ALIKE_IN_STOPPING)


def _paired_calls(scores: Scores, among: Mask, other: Mask) -> Calls:
    """Count a million calls in which each shared task weighs the same, as in the paired change."""
    is_shared = ~np.isnan(scores.by_task(scores.measures["right_rate"], other))
    shares = estimates.ratio(scores.calls.T, scores.calls.sum(axis=1))
    means = (np.nanmean(scores.by_task(each, among)[is_shared]) for each in shares)
    return Calls(*(round(mean * 1e6) for mean in means))


def _change(scores: Scores, measure: str, after: Mask, before: Mask, claims: float) -> Change:
    one, other = scores.estimate(measure, after), scores.estimate(measure, before)
    if one is None or other is None:
        return Change(None, False, "too_few")
    first, second = (np.where(side, scores.measures[measure], np.nan) for side in (after, before))
    paired = estimates.paired_difference(first, second, scores.tasks, is_share=measure in SHARES)
    if paired and paired.tasks >= min(PLENTY_OF_PAIRS, one.tasks / 2, other.tasks / 2):
        return Change(paired, True, _outcome(paired, measure, claims))
    apart = estimates.difference(one, other)
    return Change(apart, False, _outcome(apart, measure, claims))


def _outcome(change: Estimate, measure: str, claims: float) -> str:
    least, margin = MARGINS[measure]
    if (interval := change.interval) is None:
        return "too_few"
    # Failures are seldom the question, so they take little of the risk from the other measures.
    claims *= 10 if measure == "failure_rate" else 1
    if abs(change.value) >= least and (side := change.side_of(0, claims)):
        return "higher" if side > 0 else "lower"
    return "same" if max(map(abs, interval)) < margin else "unclear"
