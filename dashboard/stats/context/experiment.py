"""Measures what having a block does to an outcome, within a batch and for the same student.

This is a regression with an effect for each batch and for each student. So a hard task does not
pass for a bad block, and neither does a weak student who often has it.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dashboard.stats.estimates import Estimate, Floats, Integers, Mask, distinct, t_quantile

# With less of its variation left than this, a block cannot be told from what was allowed for.
LEAST_VARIATION = 0.05
_MOST_ROUNDS, _CLOSE_ENOUGH = 100, 1e-6


@dataclass(frozen=True)
class Gap:
    """How much higher the outcome is with the block."""

    estimate: Estimate
    # In standard errors, on the assumption that the block does nothing.
    strength: float


class _Levels:
    """The groups, or the students, that entries belong to."""

    def __init__(self, keys: Integers) -> None:
        _, self.level, self.sizes = np.unique(keys, return_inverse=True, return_counts=True)

    def sums(self, values: Floats | Mask) -> Floats:
        return np.bincount(self.level, values).astype(np.float64, copy=False)

    def less_mean(self, values: Floats | Mask) -> Floats:
        return values - (self.sums(values) / self.sizes)[self.level]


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
