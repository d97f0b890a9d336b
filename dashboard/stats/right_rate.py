"""The right rate of a sample, with an interval by task. `batches/calls.py` defines it."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from dashboard.batches.calls import DECIDING_FACTS, Calls, Outcome, outcomes
from dashboard.stats import estimates
from dashboard.stats.estimates import Estimate, Floats, Integers, Mask
from dashboard.stats.sampling import Sample


@dataclass(frozen=True)
class RightRate:
    estimate: Estimate
    calls: Calls


@dataclass(frozen=True)
class Outcomes:
    """One entry for each call of a sample, batch after batch."""

    outcome: Integers
    batch: Integers
    task: Integers

    @property
    def right(self) -> Floats:
        """1 for a right call, 0 for any other that counts, and NaN for the rest."""
        return np.where(self.outcome == Outcome.NOT_COUNTED, np.nan, self.outcome == Outcome.RIGHT)

    def where(self, among: Mask | Integers) -> "Outcomes":
        """Keep some calls. For those of some batches, give `is_wanted[outcomes.batch]`."""
        return Outcomes(self.outcome[among], self.batch[among], self.task[among])

    @property
    def calls(self) -> Calls:
        counts = np.bincount(self.outcome, minlength=len(Outcome))
        return Calls(*counts[: Outcome.NOT_COUNTED].tolist())

    @property
    def right_rate(self) -> RightRate | None:
        """None if no call counts."""
        if (estimate := estimates.share(self.right, self.task)) is None:
            return None
        batches = len(np.unique(self.batch[self.outcome != Outcome.NOT_COUNTED]))
        return RightRate(replace(estimate, batches=batches), self.calls)


def read(sample: Sample) -> Outcomes:
    """The sample must hold the columns `students`, `facts` and `failed`."""

    @cache
    def of_batch(size: int, failed: tuple[int, ...], *facts: tuple[Any, ...]) -> list[int]:
        found = outcomes(dict(zip(DECIDING_FACTS, facts, strict=True)), failed)
        return list(map(int, found or [Outcome.NOT_COUNTED] * size))

    # Tokens and costs differ in every batch, while these few facts repeat.
    every = [each or {} for each in sample.parsed("facts")]
    facts = ([tuple(each.get(name, ())) for each in every] for name in DECIDING_FACTS)
    sizes, failed = map(len, sample.parsed("students")), map(tuple, sample.parsed("failed"))
    rows = list(map(of_batch, sizes, failed, *facts))
    batch = np.repeat(np.arange(sample.size), np.array([len(row) for row in rows], np.intp))
    outcome = np.fromiter(chain.from_iterable(rows), np.intp)
    return Outcomes(outcome, batch, sample.tasks[batch])
