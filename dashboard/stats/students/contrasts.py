"""Sets a student, or a pair, against the others in its own batches."""

from dataclasses import dataclass

import numpy as np

from dashboard.stats import estimates
from dashboard.stats.estimates import Floats, Integers
from dashboard.stats.findings import as_one_of
from dashboard.stats.students.layout import Measure


@dataclass(frozen=True)
class Contrast:
    """Means over the batches that have both."""

    own: float = 0
    others: float = 0
    batches: int = 0
    # 1 if surely above the others, -1 if surely below, else 0.
    side: int = 0

    @property
    def lead(self) -> float:
        return self.own - self.others


def contrast(
    measure: Measure, rows: slice, tasks: Integers, least: float, candidates: int
) -> Contrast:
    """Take a side only if the lead is at least `least`, and too large for any of `candidates`."""
    both = ~np.isnan(measure.own[rows] + measure.others[rows])
    if not both.any():
        return Contrast()
    own, usual = measure.own[rows][both], measure.usual[rows][both]
    mine, others = float(own.mean()), float(measure.others[rows][both].mean())
    side = side_of_chance(own, usual, tasks[both], candidates) if abs(mine - others) >= least else 0
    return Contrast(mine, others, len(own), side if side * (mine - others) > 0 else 0)


def side_of_chance(own: Floats, chance: Floats, tasks: Integers, candidates: int) -> int:
    """Test shares against what shuffling the names within each batch would give.

    A batch in which all are right, or none is, cannot tell students apart and is left out.
    """
    telling = (chance > 0) & (chance < 1) & ~np.isnan(own)
    rate = estimates.share(own[telling].clip(0, 1), tasks[telling])
    return rate.side_of(float(chance[telling].mean()), as_one_of(candidates)) if rate else 0
