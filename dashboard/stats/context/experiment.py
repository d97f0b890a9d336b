"""Measures what having a block does to an outcome, within a batch and for the same student.

This is a regression with an effect for each batch and for each student. So a hard task does not
pass for a bad block, and neither does a weak student who often has it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dashboard.stats.estimates import Estimate, Floats, Integers, t_quantile

# With less of its variation left than this, a block cannot be told from what was allowed for.
LEAST_VARIATION = 0.05
_MOST_ROUNDS, _CLOSE_ENOUGH = 100, 1e-6


@dataclass(frozen=True)
class Gap:
    """How much higher the outcome is with the block."""

    estimate: Estimate
    # In standard errors, on the assumption that the block does nothing.
    strength: float


@dataclass(frozen=True)
class Experiment:
    """Each array has one entry for each answer, or for each pair of answers."""

    outcome: Floats
    # Only entries of one group are compared. A group lies within one batch.
    group: Integers
    # Who answered: a student with its model, or two of them.
    who: Integers
    task: Integers

    @cached_property
    def tasks(self) -> int:
        return len(np.unique(self.task))

    def adjusted(self, values: Floats) -> Floats:
        """Take out what the group and the student explain, by turns until nothing is left."""
        values = _less_mean(values, self._groups)
        for _ in range(_MOST_ROUNDS):
            before, values = values, _less_mean(_less_mean(values, self._whos), self._groups)
            if np.abs(values - before).max() < _CLOSE_ENOUGH:
                break
        return values

    def gap(self, has: Floats, others: Sequence[Floats] = ()) -> Gap | None:
        """Allow for the `adjusted` columns `others` too. None if nothing is then left of `has`."""
        x, y = self.adjusted(has), self._adjusted_outcome
        if others:
            both, known = np.column_stack([x, y]), np.column_stack(others)
            x, y = (both - known @ np.linalg.lstsq(known, both, rcond=1e-4)[0]).T
        variation = float(x @ x)
        within_groups = len(x) - len(np.unique(self._groups))
        freedom = within_groups - int(self._whos.max()) - len(others)
        if variation <= LEAST_VARIATION * (_less_mean(has, self._groups) ** 2).sum() or freedom < 2:
            return None
        value, loss = float(x @ y) / variation, within_groups / freedom
        noise, error = (
            math.sqrt(loss * self._variance(x, rest)) / variation for rest in (y, y - value * x)
        )

        def bounds(risk: float) -> tuple[float, float]:
            reach = t_quantile(risk, self.tasks - 1) * error
            return value - reach, value + reach

        estimate = Estimate(value, len(np.unique(self.group)), self.tasks, bounds, possible=(-1, 1))
        return Gap(estimate, value / noise if noise > _CLOSE_ENOUGH else 0.0)

    def _variance(self, x: Floats, y: Floats) -> float:
        """Of `x @ y`: by task, or as shuffling each group would give it, whichever is larger.

        The first holds when tasks repeat, and the second when the outcome is rare.
        """
        by_task = (np.bincount(self.task, x * y) ** 2).sum()
        sizes = np.maximum(np.bincount(self._groups) - 1, 1)
        shuffled = np.bincount(self._groups, x * x) * np.bincount(self._groups, y * y) / sizes
        return float(max(by_task, shuffled.sum()))

    @cached_property
    def _adjusted_outcome(self) -> Floats:
        return self.adjusted(self.outcome)

    @cached_property
    def _groups(self) -> Integers:
        return np.unique(self.group, return_inverse=True)[1]

    @cached_property
    def _whos(self) -> Integers:
        return np.unique(self.who, return_inverse=True)[1]


def _less_mean(values: Floats, level: Integers) -> Floats:
    means: Floats = np.bincount(level, values) / np.bincount(level)
    return values - means[level]
