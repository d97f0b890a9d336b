from dataclasses import dataclass

from dashboard.alerts.conditions.base import parameter
from dashboard.alerts.conditions.collapses import OfCollapses
from dashboard.alerts.conditions.latest import AmongLatest


@dataclass(frozen=True)
class Count(OfCollapses, AmongLatest):
    title = "Diversity collapse"
    purpose = "Some of the latest measured batches collapsed."

    at_least: int = parameter(1, "Collapsed batches")
    of_last: int = parameter(1, "Among the last", hint="Measured batches.")
    recover_after: int = parameter(3, "Resolve after", hint="Healthy batches in a row.")

    @property
    def fires_when(self) -> str:
        if self.of_last == 1:
            return f"a batch is {self.word}"
        return f"{self.at_least} of the last {self.of_last} measured batches are {self.word}"

    @property
    def recovers_when(self) -> str:
        if self.recover_after == 1:
            return f"a measured batch is not {self.word}"
        return f"{self.recover_after} measured batches in a row are not {self.word}"
