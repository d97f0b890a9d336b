from collections.abc import Sequence
from dataclasses import dataclass

from dashboard.alerts.conditions.base import (
    Condition,
    Evidence,
    Mark,
    Observation,
    batches_text,
    parameter,
)
from dashboard.repeats.shares import RECENT_BATCHES


@dataclass(frozen=True)
class Repeat(Condition):
    title = "Repeated answer"
    purpose = "One answer is given to many different tasks, as when a model gives up or refuses."
    has_causes = is_about_agreement = False

    percent: float = parameter(
        30.0,
        "Share above (%)",
        high=99.9,
        hint=f"Of the responses in the last {RECENT_BATCHES} batches of a domain or of a run.",
    )
    recover_after: int = parameter(20, "Resolve after", hint="Batches in a row without it.")

    def value(self, observation: Observation) -> float | None:
        """The share that the batch's answer has reached, if that is too much, and else 0."""
        share = observation.repeat_share
        return share if share is None or 100 * share > self.percent else 0

    def is_breached(self, evidence: Evidence, now: float) -> bool:
        return any(mark.value for mark in self.suspects(evidence, now))

    def is_recovered(self, evidence: Evidence, now: float) -> bool:
        return len(evidence.marks) >= self.recover_after and not self.is_breached(evidence, now)

    def suspects(self, evidence: Evidence, now: float) -> Sequence[Mark]:
        return evidence.marks[-self.recover_after :]

    def cause(self, evidence: Evidence, now: float) -> str:
        shares = [mark.value for mark in evidence.marks if mark.value]
        share = f"{shares[-1]:.0%}" if shares else f"over {self.percent:g}%"
        return f"One answer took {share} of the recent responses"

    def final_summary(self, evidence: Evidence, cause: str, batches: int) -> str:
        return f"{batches_text(batches)} gave a repeated answer"

    @property
    def fires_when(self) -> str:
        return f"one answer takes over {self.percent:g}% of a domain's or a run's recent responses"

    @property
    def recovers_when(self) -> str:
        return f"no such answer is in {batches_text(self.recover_after)} in a row"
