"""Decides which of the blocks have an effect on one outcome, and why others cannot be judged."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from itertools import product
from statistics import NormalDist

import numpy as np

from dashboard.stats.context.experiment import Experiment, Gap
from dashboard.stats.context.slices import Entries, Slices
from dashboard.stats.estimates import FEWEST_TASKS, Estimate, Floats, Integers, Mask, distinct

# A smaller effect may be real, but is not worth a change to the harness.
SMALLEST_GAP = 0.03
# A block that is found must keep this much strength when any one other block is allowed for.
_STRENGTH_BESIDE_ANOTHER = 1.96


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
        group, saw = entries.group[at], entries.saw[block, at]
        # How many tasks compare an entry whose answers all saw the block with another.
        is_compared = _varies(saw == entries.width, group)
        self.tasks = distinct(tasks[entries.batch[at]][is_compared])
        at = at[is_compared | _varies(saw == 0, group)]
        task = tasks[entries.batch[at]]
        self.experiment = Experiment(entries.outcome[at], entries.group[at], entries.who[at], task)
        self._block, self._saw, self._width = block, entries.saw[:, at], entries.width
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
            has = self._saw[self._block] == self._width
            columns = map(self._adjusted, (own, *others))
            self._gaps[others] = self.experiment.gap(has, *columns)
        return self._gaps[others]

    def _adjusted(self, key: tuple[int, int]) -> Floats:
        """The column that says whether so many of an entry's answers saw a block."""
        if key not in self._columns:
            block, count = key
            self._columns[key] = self.experiment.adjusted(self._saw[block] == count)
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
