"""Decides which of the blocks have an effect on one outcome, and why others cannot be judged.

This is a regression with an effect for each batch and for each student. So a hard task does not
pass for a bad block, and neither does a weak student who often has it.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import product
from statistics import NormalDist

import numpy as np

from dashboard.stats.context.slices import Entries, Slices
from dashboard.stats.estimates import (
    FEWEST_TASKS,
    Estimate,
    Floats,
    Integers,
    Mask,
    distinct,
    t_quantile,
)

# With less of its variation left than this, a block cannot be told from what was allowed for.
LEAST_VARIATION = 0.05
_MOST_ROUNDS, _CLOSE_ENOUGH = 100, 1e-6
# A smaller effect may be real, but is not worth a change to the harness.
SMALLEST_GAP = 0.03
# A block that is found must keep this much strength when any one other block is allowed for.
_STRENGTH_BESIDE_ANOTHER = 1.96


@dataclass(frozen=True)
class Gap:
    """How much higher the outcome is with the block."""

    estimate: Estimate
    # In standard errors, on the assumption that the block does nothing.
    strength: float


class _Levels:
    """The groups, or the students, that entries belong to."""

    def __init__(self, keys: Integers) -> None:
        sizes = np.bincount(keys)
        self.level, self.sizes = np.cumsum(sizes > 0)[keys] - 1, sizes[sizes > 0]

    def sums(self, values: Floats | Mask) -> Floats:
        return np.bincount(self.level, values).astype(np.float64, copy=False)

    def less_mean(self, values: Floats | Mask) -> Floats:
        means: Floats = self.sums(values) / self.sizes
        return values - means.take(self.level)


class Experiment:
    def __init__(self, outcome: Floats, group: Integers, who: Integers, task: Integers) -> None:
        """Each array has one entry for each answer, or for each pair of answers.

        Only entries of one `group` are compared, and a group lies within one batch. `who` answered
        is a student with its model, or two of them.
        """
        self._outcome, self._task = outcome, task
        self._groups, self._whos = _Levels(group), _Levels(who)

    def adjusted(self, column: Floats | Mask) -> Floats:
        """Take out what the group and the student explain, by turns until nothing is left."""
        values = self._groups.less_mean(column)
        for _ in range(_MOST_ROUNDS):
            before, values = values, self._groups.less_mean(self._whos.less_mean(values))
            if np.abs(values - before).max() < _CLOSE_ENOUGH:
                break
        return values

    def gap(self, has: Mask, x: Floats, *others: Floats) -> Gap | None:
        """`x` is `has`, adjusted like the `others`. None if nothing is left of it beside them."""
        y, groups, tasks = self._adjusted_outcome, len(self._groups.sizes), distinct(self._task)
        if others:
            both, known = np.column_stack([x, y]), np.column_stack(others)
            x, y = (both - known @ np.linalg.lstsq(known, both, rcond=1e-4)[0]).T
        variation = float(x @ x)
        within_groups = len(x) - groups
        freedom = within_groups - (len(self._whos.sizes) - 1) - len(others)
        if variation <= LEAST_VARIATION * (self._groups.less_mean(has) ** 2).sum() or freedom < 2:
            return None
        value, loss = float(x @ y) / variation, within_groups / freedom
        noise, error = (
            math.sqrt(loss * self._variance(x, rest)) / variation for rest in (y, y - value * x)
        )

        def bounds(risk: float) -> tuple[float, float]:
            reach = t_quantile(risk, tasks - 1) * error
            return value - reach, value + reach

        estimate = Estimate(value, groups, tasks, bounds, possible=(-1, 1))
        return Gap(estimate, value / noise if noise > _CLOSE_ENOUGH else 0.0)

    def _variance(self, x: Floats, y: Floats) -> float:
        """Of `x @ y`: by task, or as shuffling each group would give it, whichever is larger.

        The first holds when tasks repeat, and the second when the outcome is rare.
        """
        by_task, groups = (np.bincount(self._task, x * y) ** 2).sum(), self._groups
        shuffled = groups.sums(x * x) * groups.sums(y * y) / np.maximum(groups.sizes - 1, 1)
        return float(max(by_task, shuffled.sum()))

    @cached_property
    def _adjusted_outcome(self) -> Floats:
        return self.adjusted(self._outcome)


class Obstacle(StrEnum):
    """Why a block could not be judged."""

    SEEN_BY_ALL = "seen_by_all"
    FEW_TASKS = "few_tasks"
    SAME_STUDENTS = "same_students"
    OTHER_BLOCK = "other_block"


@dataclass
class Result:
    gap: Estimate | None = None
    # 1 if the block raises the outcome, -1 if it lowers it, and 0 if neither is shown.
    side: int = 0
    obstacle: Obstacle | None = None


class Trial:
    """One block's experiment: the batches in which some students saw it and others did not."""

    def __init__(self, slices: Slices, entries: Entries, block: int) -> None:
        tasks = slices.answers.sample.tasks
        at = np.flatnonzero(slices.split_by[block][entries.batch])
        group, saw = entries.group[at], entries.saw[block][at]
        # How many tasks compare an entry whose answers all saw the block with another.
        is_compared = _varies(saw == entries.width, group)
        self.tasks = distinct(tasks[entries.batch[at]][is_compared])
        at = at[is_compared | _varies(saw == 0, group)]
        task = tasks[entries.batch[at]]
        self.experiment = Experiment(entries.outcome[at], entries.group[at], entries.who[at], task)
        self._block, self._saw, self._at, self._width = block, entries.saw, at, entries.width
        self._columns: dict[tuple[int, int], Floats] = {}
        self._gaps: dict[tuple[tuple[int, int], ...], Gap | None] = {}

    def gap(self, beside: Collection[int]) -> Gap | None:
        """Compare the entries whose answers all saw the block with the others.

        Beside the block itself, pairs in which one answer saw it are left out of those others.
        """
        own = self._block, self._width
        keys = product(sorted(beside), range(1, self._width + 1))
        others = tuple(key for key in keys if key != own)
        if others not in self._gaps:
            has = self._saw[self._block][self._at] == self._width
            columns = map(self._adjusted, (own, *others))
            self._gaps[others] = self.experiment.gap(has, *columns)
        return self._gaps[others]

    def _adjusted(self, key: tuple[int, int]) -> Floats:
        """The column that says whether so many of an entry's answers saw a block."""
        if key not in self._columns:
            block, count = key
            self._columns[key] = self.experiment.adjusted(self._saw[block][self._at] == count)
        return self._columns[key]


def judge(slices: Slices, entries: Entries, up: float, down: float) -> list[Result]:
    """`up` and `down` are the chances of any false claim of a rise, and of a fall."""
    results, trials = [Result() for _ in slices.names], {}
    for block, result in enumerate(results):
        trial = Trial(slices, entries, block)
        if not slices.split_by[block].any():
            result.obstacle = Obstacle.SEEN_BY_ALL
        elif trial.tasks < FEWEST_TASKS:
            result.obstacle = Obstacle.FEW_TASKS
        elif trial.gap([]) is None:
            result.obstacle = Obstacle.SAME_STUDENTS
        else:
            trials[block] = trial

    def side(gap: Gap | None) -> int:
        if gap is None or abs(gap.estimate.value) < SMALLEST_GAP:
            return 0
        chance = NormalDist().cdf(-abs(gap.strength)) * len(trials)
        return int(chance < up) if gap.strength > 0 else -int(chance < down)

    # Slices are drawn together, so to have one block may be to lack another. The strongest is
    # therefore found first, and allowed for in judging the rest.
    found: set[int] = set()
    while True:
        gaps = {block: trial.gap(found - {block}) for block, trial in trials.items()}
        new = {b: abs(gap.strength) for b, gap in gaps.items() if gap and side(gap)}
        if not new.keys() - found:
            break
        found.add(max(sorted(new.keys() - found), key=new.__getitem__))
    for block, gap in gaps.items():
        results[block].gap = gap.estimate if gap else None
    for block in sorted(found):
        if shown := side(gaps[block]):
            rivals = _rivals(trials[block], found - {block}, shown, len(results))
            results[block].side = 0 if rivals else shown
            for other in rivals - {block}:
                results[block].obstacle = results[other].obstacle = Obstacle.OTHER_BLOCK
    return results


def _varies(has: Mask, group: Integers) -> Mask:
    """Which entries are in a group that has both values."""
    having = np.bincount(group, has)
    return np.logical_and(having > 0, having < np.bincount(group))[group]


def _rivals(trial: Trial, found: set[int], side: int, blocks: int) -> set[int]:
    """Return the blocks beside which an effect is gone.

    A block is its own rival if it only parts those who saw it from those who did not.
    """
    gaps = {other: trial.gap(found | {other}) for other in range(blocks)}
    return {
        other
        for other, gap in gaps.items()
        if gap is None or side * gap.strength < _STRENGTH_BESIDE_ANOTHER
    }
