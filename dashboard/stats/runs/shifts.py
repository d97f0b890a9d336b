"""Finds where a metric of a run moved to another level, and says nothing where it is noise.

Batches of one step share their tasks and their model, so they vary together. A long run is
therefore held against its own steps in shuffled order. A short one has too few orders for that,
and is held against the most that its batches could vary by chance.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf, sqrt
from statistics import NormalDist

import numpy as np

from dashboard.stats.estimates import Floats
from dashboard.stats.runs.steps import Metric, Stretch

# For each metric. A page tests four, and so is wrong about a steady run under 5 times in 100.
FALSE_ALARMS = 0.01
SHUFFLES = 299
FEWEST_TO_SHUFFLE = 16
# Neighbouring steps may be alike for a while, so they are shuffled in this many blocks at most.
MOST_BLOCKS = 40
FEWEST_BATCHES = 10
# The least change worth a claim, and the most that counts as standing still: in points for a
# share, and in standard deviations of one response for a reward.
LEAST_CHANGE = 0.1
NO_CHANGE = 0.05
# A ramp may be the true one if it explains no more than so many variances less than the best:
# the 95% point of chi-squared for its two ends.
AS_GOOD_A_FIT = 5.99


@dataclass(frozen=True)
class Shift:
    before: float
    after: float
    # The last step that is surely at the old level, and the first that is surely at the new one.
    start: int
    end: int
    # About the last step at the new level, if the metric then went back.
    until: int | None = None

    def is_before(self, stretch: Stretch) -> bool:
        return stretch.last <= self.start

    def is_after(self, stretch: Stretch) -> bool:
        return self.end <= stretch.last <= (inf if self.until is None else self.until)


class Series:
    """One metric over the stretches in which it has a value."""

    def __init__(self, metric: Metric, stretches: Sequence[Stretch]) -> None:
        self.stretches = [each for each in stretches if each.sums[metric.whole]]
        columns = (metric.part, metric.whole, metric.batches, metric.squares or metric.part)
        self.part, self.whole, self.batches, self.squares = (
            np.array([each.sums[column] for each in self.stretches], np.float64)
            for column in columns
        )
        self.mean = self._mean_of(slice(None)) if self.stretches else 0.0
        self.deviation = self._deviation_of(slice(None)) if self.stretches else 0.0
        self.unit = 1.0 if metric.is_share else self.deviation

    @property
    def can_be_judged(self) -> bool:
        return len(self.stretches) > 1 and self.batches.sum() >= 2 * FEWEST_BATCHES

    def shift(self) -> Shift | None:
        # Rounding leaves a constant reward a deviation of about a billionth of itself.
        if not self.can_be_judged or self.deviation <= 1e-6 * abs(self.mean):
            return None
        is_long = len(self.stretches) >= FEWEST_TO_SHUFFLE
        if not (self._stands_out_of_shuffles() if is_long else self._stands_out_of_chance()):
            return None
        (ramp_fit, ramp), (bump_fit, bump) = self._ramp(len(self.stretches)), self._bump()
        found = bump if bump and bump_fit > 1.5 * ramp_fit else ramp
        return found if abs(found.after - found.before) >= LEAST_CHANGE * self.unit else None

    def stood_still(self, around: Shift) -> bool:
        """Whether it is shown to be about the same before and after another metric's shift."""
        before = np.array([around.is_before(each) for each in self.stretches], np.bool_)
        after = np.array([around.is_after(each) for each in self.stretches], np.bool_)
        change, error = self._difference(before, after)
        return abs(change) + 2 * error <= NO_CHANGE * self.unit

    def _mean_of(self, among: np.ndarray | slice) -> float:
        return float(self.part[among].sum() / self.whole[among].sum())

    def _deviation_of(self, among: np.ndarray | slice) -> float:
        mean_square = self.squares[among].sum() / self.whole[among].sum()
        return sqrt(max(mean_square - self._mean_of(among) ** 2, 0))

    def _difference(self, one: np.ndarray, other: np.ndarray) -> tuple[float, float]:
        """Return how far two sets of steps differ, and a generous standard error of that.

        Each batch counts as one draw, as if its responses always went together.
        """
        sizes = self.batches[one].sum(), self.batches[other].sum()
        if min(sizes) < FEWEST_BATCHES:
            return 0, inf
        deviation = max(self.deviation, self._deviation_of(one), self._deviation_of(other))
        error = deviation * sqrt(1 / sizes[0] + 1 / sizes[1])
        return self._mean_of(other) - self._mean_of(one), error

    def _stands_out_of_shuffles(self) -> bool:
        size = len(self.stretches)
        starts = np.linspace(0, size, min(size, MOST_BLOCKS), endpoint=False).astype(np.intp)
        part, whole = np.add.reduceat(self.part, starts), np.add.reduceat(self.whole, starts)
        same_order = np.tile(np.arange(len(starts)), (SHUFFLES, 1))
        orders = np.vstack([same_order[0], np.random.default_rng(0).permuted(same_order, axis=1)])
        real, *shuffled = _contrasts(part[orders], whole[orders]).max(axis=1)
        as_strong = sum(value >= real * (1 - 1e-9) for value in shuffled)
        return bool((as_strong + 1) / (SHUFFLES + 1) <= FALSE_ALARMS)

    def _stands_out_of_chance(self) -> bool:
        places = np.arange(len(self.stretches))
        segments = [
            (a <= places) & (places < b) for a, b in zip(*_segments(len(places)), strict=True)
        ]
        needed = NormalDist().inv_cdf(1 - FALSE_ALARMS / 2 / len(segments))
        differences = (self._difference(~inside, inside) for inside in segments)
        return any(abs(change) >= needed * error for change, error in differences)

    def _ramp(self, size: int) -> tuple[float, Shift]:
        """Fit a level, a straight rise or fall, and a second level to the first stretches.

        Returns what that explains, and steps that span every ramp that fits about as well.
        """
        places, part, whole = np.arange(size), self.part[:size], self.whole[:size]
        starts, ends = np.triu_indices(size, 1)
        shapes = ((places - starts[:, None]) / (ends - starts)[:, None]).clip(0, 1)
        shapes -= (shapes @ whole / whole.sum())[:, None]
        fits = (shapes @ part) ** 2 / (shapes**2 @ whole)
        unexplained = (part**2 / whole).sum() - part.sum() ** 2 / whole.sum() - fits.max()
        # A ramp has two levels and two ends.
        variance = max(unexplained, 0) / max(size - 4, 1)
        may_be = fits >= fits.max() - AS_GOOD_A_FIT * variance
        start, end = int(starts[may_be].min()), int(ends[may_be].max())
        before, after = self._mean_of(slice(start + 1)), self._mean_of(slice(end, size))
        steps = self.stretches[start].last, self.stretches[end].first
        return float(fits.max()), Shift(before, after, *steps)

    def _bump(self) -> tuple[float, Shift | None]:
        """Fit a stretch at another level than those on both sides of it."""
        contrasts = _contrasts(self.part[None], self.whole[None])[0]
        best = int(contrasts.argmax())
        end = int(_segments(len(self.stretches))[1][best])
        if end == len(self.stretches):
            return 0, None
        _, shift = self._ramp(end)
        return float(contrasts[best] ** 2), replace(shift, until=self.stretches[end - 1].last)


def _segments(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return every start and end. One from the very first is the rest of one to the very last."""
    starts, ends = np.triu_indices(size, 1)
    return starts + 1, ends + 1


def _contrasts(part: Floats, whole: Floats) -> Floats:
    """For each row, how far each segment's mean is from the rest's, scaled by their sizes."""
    starts, ends = _segments(part.shape[1])
    parts, wholes = part.cumsum(axis=1), whole.cumsum(axis=1)
    inside, size = (
        parts[:, ends - 1] - parts[:, starts - 1],
        wholes[:, ends - 1] - wholes[:, starts - 1],
    )
    total, count = parts[:, -1:], wholes[:, -1:]
    contrasts: Floats = np.abs(inside - size * total / count) / np.sqrt(
        size * (count - size) / count
    )
    return contrasts
