"""The right rate of a sample, with an interval by task. `batches/calls.py` defines it."""

import json
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from dashboard.batches.calls import Calls, Outcome, outcomes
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
    def of_batch(students: str, facts: str | None, failed: str) -> list[Outcome]:
        found = outcomes(json.loads(facts or "{}"), json.loads(failed))
        return found or [Outcome.NOT_COUNTED] * len(json.loads(students))

    columns = sample.columns
    rows = list(map(of_batch, columns["students"], columns["facts"], columns["failed"]))
    batch = np.repeat(np.arange(sample.size), np.array([len(row) for row in rows], np.intp))
    outcome = np.array([each for row in rows for each in row], np.intp)
    return Outcomes(outcome, batch, sample.tasks[batch])
