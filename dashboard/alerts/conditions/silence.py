from dataclasses import dataclass
from datetime import timedelta

from dashboard.alerts.conditions import base
from dashboard.alerts.conditions.base import Evidence, Mark, Memory, Observation, parameter


@dataclass(frozen=True)
class Silence(base.Condition):
    """The memory is when the last batch came, and how many have come since the last silence."""

    title = "Silence"
    purpose = "No batch has come for a set time."
    has_causes = is_about_agreement = False

    minutes: int = parameter(60, "No batch for (minutes)", high=base.LONGEST_MINUTES)
    recover_after: int = parameter(1, "Resolve after", hint="Batches, with no such gap between.")

    def value(self, observation: Observation) -> float | None:
        return 0

    def remember(
        self, evidence: Evidence, old: Mark | None, new: Mark | None, is_firing: bool
    ) -> Memory:
        if old or new is None:
            return evidence.memory
        last, run = evidence.memory or (new.at, 0)
        return max(last, new.at), 1 if self.is_breached(evidence, new.at) else run + 1

    def first_memory(self, now: float) -> Memory:
        return now, 0

    def memory_after_recovery(self, evidence: Evidence) -> Memory:
        return evidence.memory

    def deadline(self, evidence: Evidence) -> float | None:
        return float(evidence.memory[0] + self.minutes * 60) if evidence.memory else None

    def is_breached(self, evidence: Evidence, now: float) -> bool:
        deadline = self.deadline(evidence)
        return deadline is not None and now >= deadline

    def is_recovered(self, evidence: Evidence, now: float) -> bool:
        return evidence.memory[1] >= self.recover_after and not self.is_breached(evidence, now)

    def cause(self, evidence: Evidence, now: float) -> str:
        return f"No batch for over {base.minutes_text(self.minutes)}"

    @property
    def window_length(self) -> timedelta:
        return timedelta(minutes=self.minutes)

    @property
    def fires_when(self) -> str:
        return f"no batch has come for {base.minutes_text(self.minutes)}"

    @property
    def recovers_when(self) -> str:
        return "a batch comes" if self.recover_after == 1 else f"{self.recover_after} batches come"
