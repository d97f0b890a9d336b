from collections.abc import Sequence
from dataclasses import dataclass

from dashboard.alerts.conditions import base
from dashboard.alerts.conditions.base import Evidence, Mark, Observation, batches_text, parameter


@dataclass(frozen=True)
class Count(base.Condition):
    title = "Diversity collapse"
    purpose = "Some of the latest measured batches collapsed."

    at_least: int = parameter(1, "Collapsed batches")
    of_last: int = parameter(1, "Among the last", hint="Measured batches.")
    recover_after: int = parameter(3, "Resolve after", hint="Healthy batches in a row.")
    converged_too: bool = base.converged_switch()

    def value(self, observation: Observation) -> float | None:
        return base.collapse_value(observation, self.converged_too)

    def is_breached(self, evidence: Evidence, now: float) -> bool:
        return self._bad_count(evidence) >= self.at_least

    def is_recovered(self, evidence: Evidence, now: float) -> bool:
        latest = evidence.marks[-self.recover_after :]
        return len(latest) == self.recover_after and not any(mark.value for mark in latest)

    def suspects(self, evidence: Evidence, now: float) -> Sequence[Mark]:
        """The window, and before it every bad batch from which the domain had not recovered."""
        marks = evidence.marks
        start = max(self._window_end(evidence) - self.of_last, 0)
        while any(mark.value for mark in marks[max(start - self.recover_after, 0) : start]):
            start -= 1
        return marks[start:]

    def cause(self, evidence: Evidence, now: float) -> str:
        if self.of_last == 1:
            return f"A batch {self._word}"
        seen = min(self._window_end(evidence), self.of_last)
        return f"{self._bad_count(evidence)} of the last {batches_text(seen)} {self._word}"

    def summary(self, evidence: Evidence, now: float, batches: int) -> str:
        return self.final_summary("", batches)

    def final_summary(self, cause: str, batches: int) -> str:
        return f"{batches_text(batches)} {self._word}"

    @property
    def fires_when(self) -> str:
        if self.of_last == 1:
            return f"a batch is {self._word}"
        return f"{self.at_least} of the last {self.of_last} measured batches are {self._word}"

    @property
    def recovers_when(self) -> str:
        if self.recover_after == 1:
            return f"a measured batch is not {self._word}"
        return f"{self.recover_after} measured batches in a row are not {self._word}"

    def problems(self) -> dict[str, str]:
        if self.at_least > self.of_last:
            return {"of_last": f"{self.at_least} of {self.of_last} can never happen."}
        return {}

    @property
    def depends_on_meaning(self) -> bool:
        return self.converged_too

    @property
    def _word(self) -> str:
        return base.collapse_word(self.converged_too)

    def _bad_count(self, evidence: Evidence) -> int:
        end = self._window_end(evidence)
        return sum(mark.value > 0 for mark in evidence.marks[max(end - self.of_last, 0) : end])

    def _window_end(self, evidence: Evidence) -> int:
        """The window ends at the latest bad batch, which is not the newest if it was judged late.

        It is empty if enough healthy batches have come since to resolve an alert.
        """
        marks = evidence.marks
        for end in range(len(marks), max(len(marks) - self.recover_after, 0), -1):
            if marks[end - 1].value:
                return end
        return 0
