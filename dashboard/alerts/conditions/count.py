from dataclasses import dataclass

from dashboard.alerts.conditions.base import Observation, parameter
from dashboard.alerts.conditions.collapses import OfCollapses
from dashboard.alerts.conditions.latest import AmongLatest, usual_switch


@dataclass(frozen=True)
class Count(OfCollapses, AmongLatest):
    title = "Diversity collapse"
    purpose = "Some of the latest measured batches collapsed."

    at_least: int = parameter(1, "Collapsed batches")
    of_last: int = parameter(1, "Among the last", hint="Measured batches.")
    recover_after: int = parameter(3, "Resolve after", hint="Healthy batches in a row.")
    unless_usual: bool = usual_switch()
    unless_wrong: bool = parameter(
        True, "Leave out wrong agreements", hint="The rule “Wrong agreement” tells of those."
    )

    def value(self, observation: Observation) -> float | None:
        is_left_out = self.unless_wrong and observation.agrees_wrongly
        return None if is_left_out else super().value(observation)

    def is_in_rate(self, observation: Observation) -> bool:
        """Grades trail their batches, so with graded ones the past would always look better."""
        is_excused = self.unless_right and self.unless_wrong and observation.grade
        return super().is_in_rate(observation) and not (is_excused and not self.value(observation))

    @property
    def breach(self) -> str:
        if self.of_last == 1:
            return f"a batch is {self.word}"
        return f"{self.at_least} of the last {self.of_last} measured batches are {self.word}"

    @property
    def healthy_run(self) -> str:
        if self.recover_after == 1:
            return f"a measured batch is not {self.word}"
        return f"{self.recover_after} measured batches in a row are not {self.word}"
