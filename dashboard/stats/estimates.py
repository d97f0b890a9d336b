"""Means, shares and differences with intervals, for which the unit of evidence is the task.

A hundred batches of one prompt say little about other prompts, so errors come from leaving out
one task at a time, and degrees of freedom from the number of tasks.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Mask = NDArray[np.bool_]
Bounds = tuple[float, float]

ANY: Bounds = (-math.inf, math.inf)
FEWEST_TASKS = 8
# The chance of any false claim among all those of one kind, which share it equally.
RISK = 0.01


@dataclass(frozen=True)
class Estimate:
    value: float
    batches: int
    tasks: int
    # From the risk of missing the true value to an interval. None with too few tasks.
    bounds: Callable[[float], Bounds] | None
    # Of a share: how many independent tries it is worth.
    worth: float | None = None
    # The values that are possible at all, beyond which `interval` does not reach.
    possible: Bounds = ANY

    @cached_property
    def interval(self) -> Bounds | None:
        """The 95% interval."""
        if self.bounds is None:
            return None
        low, high = self.bounds(0.05)
        return max(low, self.possible[0]), min(high, self.possible[1])

    def side_of(self, reference: float, claims: float) -> int:
        """Return 1 if surely above, -1 if surely below, else 0, as one of `claims` attempts."""
        if self.bounds is None:
            return 0
        low, high = self.bounds(RISK / claims)
        # Far out in its tails, an interval takes two hits of a rare event for proof. Chernoff's
        # bound holds there too.
        if self.worth and self.worth * _surprise(self.value, reference) < math.log(
            2 * claims / RISK
        ):
            return 0
        return (low > reference) - (high < reference)


@dataclass(frozen=True)
class _ByTask:
    tasks: Integers
    sums: Floats
    squares: Floats
    counts: Floats

    @cached_property
    def mean(self) -> float:
        return float(self.sums.sum() / self.counts.sum())

    @cached_property
    def variance(self) -> float:
        """Of the mean, by the jackknife."""
        without = (self.sums.sum() - self.sums) / (self.counts.sum() - self.counts)
        return float(without.var() * (len(without) - 1))

    @cached_property
    def effective_tasks(self) -> float:
        """Fewer than the tasks, when some of them make up most of the batches."""
        return max(float(self.counts.sum() ** 2 / (self.counts**2).sum()), 2.0)

    def estimate(self, bounds: Callable[[float], Bounds]) -> Estimate:
        enough = len(self.tasks) >= FEWEST_TASKS
        return Estimate(
            self.mean, int(self.counts.sum()), len(self.tasks), bounds if enough else None
        )


def mean(values: Floats, tasks: Integers, possible: Bounds = ANY) -> Estimate | None:
    """Estimate the mean of the values that are not NaN."""
    if (found := _by_task(values, tasks)) is None:
        return None
    estimate = found.estimate(
        lambda risk: _around(found.mean, found.variance, found.effective_tasks - 1, risk)
    )
    return replace(estimate, possible=possible)


def share(values: Floats, tasks: Integers) -> Estimate | None:
    """Like `mean` for values from 0 to 1, with Wilson's interval, which holds near both ends."""
    if (found := _by_task(values, tasks)) is None:
        return None
    p, worth = found.mean, found.effective_tasks
    if 0 < p < 1 and len(found.tasks) >= FEWEST_TASKS:
        worth = min(p * (1 - p) / max(found.variance, 1e-12), float(found.counts.sum()))

    def bounds(risk: float) -> Bounds:
        weight = t_quantile(risk, found.effective_tasks - 1) ** 2 / worth
        reach = math.sqrt(weight * p * (1 - p) + weight**2 / 4)
        low, high = ((p + weight / 2 + side * reach) / (1 + weight) for side in (-1, 1))
        return min(max(low, 0.0), p), max(min(high, 1.0), p)

    return replace(found.estimate(bounds), worth=worth)


def difference(after: Estimate, before: Estimate) -> Estimate:
    """Subtract two estimates from separate batches, by Newcombe's rule for their intervals."""
    value, first, second = after.value - before.value, after.bounds, before.bounds
    counts = after.batches + before.batches, min(after.tasks, before.tasks)
    if first is None or second is None:
        return Estimate(value, *counts, None)

    def bounds(risk: float) -> Bounds:
        (low, high), (other_low, other_high) = first(risk), second(risk)
        return (
            value - math.hypot(after.value - low, other_high - before.value),
            value + math.hypot(high - after.value, before.value - other_low),
        )

    return Estimate(value, *counts, bounds)


def paired_difference(
    after: Floats, before: Floats, tasks: Integers, *, is_share: bool
) -> Estimate | None:
    """Estimate the mean change within a task. Each side is NaN for batches not on it."""
    first, second = _by_task(after, tasks), _by_task(before, tasks)
    if first is None or second is None:
        return None
    common, i, j = np.intersect1d(first.tasks, second.tasks, True, return_indices=True)
    if (count := len(common)) < FEWEST_TASKS:
        return None
    ones, others = first.counts[i], second.counts[j]
    changes, both = first.sums[i] / ones - second.sums[j] / others, ones + others
    value, variance = float(changes.mean()), float(changes.var(ddof=1)) / count
    if is_share:
        # Rare events leave the changes too alike: the side with fewer batches may have missed what
        # the other shows, and one more task might have changed from none to all.
        p = (first.sums[i] + second.sums[j]) / both
        spread = ((first.squares[i] + second.squares[j]) / both - p**2) * both / (both - 1)
        unseen = (spread * abs(1 / ones - 1 / others)).sum() / count**2
        variance = max(variance, float(unseen + min(ones.sum(), others.sum()) ** -2))

    def bounds(risk: float) -> Bounds:
        low, high = _around(value, variance, count - 1, risk)
        return (max(low, -1.0), min(high, 1.0)) if is_share else (low, high)

    return Estimate(value, int(both.sum()), count, bounds)


def t_quantile(risk: float, freedom: float) -> float:
    """Return the two-sided critical value of Student's t, by Wallace's approximation."""
    z = -NormalDist().inv_cdf(risk / 2) * (8 * freedom + 3) / (8 * freedom + 1)
    return math.sqrt(freedom * math.expm1(z * z / freedom))


def ratio(part: NDArray[Any], whole: NDArray[Any]) -> Floats:
    """Divide, with NaN where the whole is nothing."""
    shares: Floats = part / np.where(whole > 0, whole, np.nan)
    return shares


def signed(change: float, places: int) -> str:
    """Drop the noise of floats first, or 26.75 would be 26.8 by one sum and 26.7 by another."""
    return f"{round(change, 9):+z.{places}f}".replace("-", "−")


def as_points(change: float) -> str:
    """Spell a change in a rate in percentage points, with its sign."""
    return signed(change * 100, 1)


def distinct(numbers: Integers) -> int:
    """Count the different tasks or batches among these."""
    return int(np.count_nonzero(np.bincount(numbers)))


def known(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def _surprise(seen: float, expected: float) -> float:
    """The Kullback-Leibler divergence of one share from another."""
    sides = ((seen, expected), (1 - seen, 1 - expected))
    return sum(p * math.log(p / max(q, 1e-12)) for p, q in sides if p > 0)


def _around(value: float, variance: float, freedom: float, risk: float) -> Bounds:
    reach = t_quantile(risk, freedom) * math.sqrt(variance)
    return value - reach, value + reach


def _by_task(values: Floats, tasks: Integers) -> _ByTask | None:
    if not len(given := np.flatnonzero(~np.isnan(values))):
        return None
    values, tasks = values[given], tasks[given]
    counts = np.bincount(tasks)
    present = np.flatnonzero(counts > 0)
    sums, squares = (np.bincount(tasks, each)[present] for each in (values, values * values))
    return _ByTask(present, *(each.astype(np.float64) for each in (sums, squares, counts[present])))
