from dataclasses import dataclass

from dashboard.alerts.conditions.base import Observation
from dashboard.alerts.conditions.rising import OnRise
from dashboard.batches.models import Verdict


@dataclass(frozen=True)
class Converged(OnRise):
    """A graded batch that converged is right, which is no trouble, or is a wrong agreement."""

    title = "Rising convergence"
    purpose = "Students say the same thing in other words clearly more often than they used to."
    metric = "converged"
    word = "converged"
    fires_when = "batches without grades converge clearly more often than is usual for the domain"
    recovers_when = "the rate is back to what is usual"
    depends_on_meaning = True
    leaves_out_right = True

    def value(self, observation: Observation) -> float | None:
        if observation.grade or observation.stopped_early:
            return None
        return {Verdict.CONVERGED.value: 1, Verdict.DIVERSE.value: 0}.get(observation.verdict)
