from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import reduce
from math import sqrt

from dashboard.alerts.conditions import base
from dashboard.alerts.conditions.base import Evidence, Mark, Memory, Observation, parameter
from dashboard.batches.models import Verdict

FEWEST_IN_BASELINE = 50
# A fall must also be this many standard errors, so that a noisy domain does not cry wolf.
STANDARD_ERRORS = 3.5


@dataclass(frozen=True)
class Baseline(base.Condition):
    """The memory is the count, mean and variance of the marks that have left the window."""

    title = "Falling diversity"
    purpose = "Diversity fell against the domain's own baseline, even with no batch collapsed."
    metric = "normalised"
    lessons = 500

    percent: float = parameter(12.0, "Fall of more than (%)", high=99)
    window: int = parameter(25, "Over the last", 5, hint="Measured batches.")
    length: int = parameter(
        500, "Baseline length", FEWEST_IN_BASELINE, 10**6, "Roughly, the batches before those."
    )
    recover_percent: float = parameter(5.0, "Resolve within (%)", 0, 99, "Of the baseline.")
    unless_right: bool = base.right_switch()

    def value(self, observation: Observation) -> float | None:
        if observation.stopped_early or (self.unless_right and observation.is_right):
            return None
        return None if observation.verdict == Verdict.UNMEASURED else observation.normalised

    def bad_among(self, values: Mapping[int, float], alerted: Set[int]) -> set[int]:
        level = max((values[batch] for batch in alerted if batch in values), default=-1)
        return {batch for batch, value in values.items() if value <= level}

    def remember(
        self, evidence: Evidence, old: Mark | None, new: Mark | None, is_firing: bool
    ) -> Memory:
        marks = evidence.marks
        # The baseline stands still during an alert, or it would sink to meet the fall.
        if is_firing or old or len(marks) <= self.window or marks[-1] != new:
            return evidence.memory
        return self._with(evidence.memory, marks[-self.window - 1])

    def learn(self, evidence: Evidence, marks: Iterable[Mark]) -> Memory:
        if evidence.memory and evidence.memory[0] >= FEWEST_IN_BASELINE:
            return evidence.memory
        return reduce(self._with, marks, ())

    def memory_after_recovery(self, evidence: Evidence) -> Memory:
        return evidence.memory

    def is_breached(self, evidence: Evidence, now: float) -> bool:
        count, mean, variance = evidence.memory or (0, 0.0, 0.0)
        if count < FEWEST_IN_BASELINE or len(evidence.marks) < self.window:
            return False
        noise = STANDARD_ERRORS * sqrt(variance * (1 / self.window + 1 / count))
        return bool(mean - self._recent(evidence) > max(mean * self.percent / 100, noise))

    def is_recovered(self, evidence: Evidence, now: float) -> bool:
        return self._recent(evidence) >= self._recovery_level(evidence)

    def is_bad(self, mark: Mark, evidence: Evidence) -> bool:
        return mark.value < self._recovery_level(evidence)

    def suspects(self, evidence: Evidence, now: float) -> Sequence[Mark]:
        return evidence.marks[-self.window :]

    def cause(self, evidence: Evidence, now: float) -> str:
        usual, recent = evidence.memory[1], self._recent(evidence)
        return (
            f"Normalised diversity fell {1 - recent / usual:.0%}, from {usual:.2f} to {recent:.2f}"
        )

    @property
    def fires_when(self) -> str:
        return (
            f"the mean normalised diversity of the last {self.window} batches is over "
            f"{self.percent:g}% below the domain's baseline"
        )

    @property
    def recovers_when(self) -> str:
        return f"diversity is back within {self.recover_percent:g}% of the baseline"

    @property
    def leaves_out_right(self) -> bool:
        return self.unless_right

    def problems(self) -> dict[str, str]:
        if self.recover_percent >= self.percent:
            return {"recover_percent": f"Choose less than {self.percent:g}%, or alerts will flap."}
        return {}

    def _with(self, memory: Memory, mark: Mark) -> Memory:
        count, mean, variance = memory or (0, 0.0, 0.0)
        count, gap = min(count + 1, self.length), mark.value - mean
        return count, mean + gap / count, (1 - 1 / count) * (variance + gap * gap / count)

    def _recent(self, evidence: Evidence) -> float:
        latest = evidence.marks[-self.window :]
        return sum(mark.value for mark in latest) / max(len(latest), 1)

    def _recovery_level(self, evidence: Evidence) -> float:
        return float(evidence.memory[1]) * (1 - self.recover_percent / 100)
