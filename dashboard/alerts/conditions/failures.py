from dataclasses import dataclass

from dashboard.alerts.conditions.base import Observation, parameter
from dashboard.alerts.conditions.windowed import WindowedShare
from dashboard.batches.models import Verdict


@dataclass(frozen=True)
class Failures(WindowedShare):
    title = "Failing students"
    purpose = "Too many batches have failed answers, or too few answers to measure."
    is_about_agreement = False

    any_failure: bool = parameter(
        True, "Count a batch with any failed answer", hint="Otherwise only unmeasured batches."
    )

    def value(self, observation: Observation) -> float | None:
        is_failed = self.any_failure and observation.has_failures
        is_short = observation.verdict == Verdict.UNMEASURED and not observation.stopped_early
        return int(is_failed or is_short)

    @property
    def word(self) -> str:
        return "had failed answers or were unmeasured" if self.any_failure else "were unmeasured"
