"""What the kinds that count bad batches among the latest few have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from dashboard.alerts.conditions.base import Evidence, Mark, Memory, batches_text, parameter
from dashboard.alerts.conditions.rising import OnRise

# One early batch must not make a young domain's total collapse pass for usual.
IN_A_ROW = 5


def usual_switch() -> Any:
    hint = "The numbers above then apply only in a domain that has had no such batch."
    return parameter(True, "Where they are usual, fire only on a clear rise", hint=hint)


@dataclass(frozen=True)
class AmongLatest(OnRise):
    """A kind declares these four again, as parameters in its own words."""

    at_least: int
    of_last: int
    recover_after: int
    unless_usual: bool

    @property
    def lessons(self) -> int:
        return super().lessons if self.unless_usual else 0

    @property
    def without_learning(self) -> Self:
        return replace(self, unless_usual=False)

    def remember(
        self, evidence: Evidence, old: Mark | None, new: Mark | None, is_firing: bool
    ) -> Memory:
        return super().remember(evidence, old, new, is_firing) if self.unless_usual else ()

    def forget(self, memory: Memory, mark: Mark, is_firing: bool) -> Memory:
        return super().forget(memory, mark, is_firing) if self.unless_usual else ()

    def memory_after_recovery(self, evidence: Evidence) -> Memory:
        return super().memory_after_recovery(evidence) if self.unless_usual else ()

    def is_breached(self, evidence: Evidence, now: float) -> bool:
        if not self.is_usual(evidence):
            return self._bad_count(evidence) >= self.at_least
        latest = evidence.marks[-IN_A_ROW:]
        is_streak = len(latest) == IN_A_ROW and all(mark.value for mark in latest)
        return self.is_rise(evidence) or (is_streak and self.knows_too_little(evidence))

    def is_recovered(self, evidence: Evidence, now: float) -> bool:
        if self.is_rise(evidence):
            return super().is_recovered(evidence, now)
        latest = evidence.marks[-self.recover_after :]
        return len(latest) == self.recover_after and not any(mark.value for mark in latest)

    def suspects(self, evidence: Evidence, now: float) -> Sequence[Mark]:
        """The window, and before it every bad batch from which the domain had not recovered."""
        if self.is_rise(evidence):
            return super().suspects(evidence, now)
        marks = evidence.marks
        start = max(self._window_end(evidence) - self.of_last, 0)
        while any(mark.value for mark in marks[max(start - self.recover_after, 0) : start]):
            start -= 1
        return marks[start:]

    def cause(self, evidence: Evidence, now: float) -> str:
        if self.is_rise(evidence):
            return super().cause(evidence, now)
        if self.is_usual(evidence):
            return f"{IN_A_ROW} batches in a row {self.word}"
        if self.of_last == 1:
            return f"A batch {self.word}"
        seen = min(self._window_end(evidence), self.of_last)
        return f"{self._bad_count(evidence)} of the last {batches_text(seen)} {self.word}"

    def summary(self, evidence: Evidence, now: float, batches: int) -> str:
        cause = self.cause(evidence, now)
        return cause if self.is_rise(evidence) else self.final_summary(evidence, cause, batches)

    def recovery(self, evidence: Evidence) -> str:
        return super().recovery(evidence) if self.is_rise(evidence) else self.healthy_run

    @property
    def fires_when(self) -> str:
        rise = " in a domain that has had none, or when such batches become clearly more frequent"
        return self.breach + (rise if self.unless_usual else "")

    @property
    def recovers_when(self) -> str:
        rise = " or, after a rise, when the rate is back to what is usual"
        return self.healthy_run + (rise if self.unless_usual else "")

    @property
    @abstractmethod
    def breach(self) -> str:
        """What `at_least` and `of_last` ask for, in words."""

    @property
    @abstractmethod
    def healthy_run(self) -> str:
        """What `recover_after` asks for, in words."""

    def problems(self) -> dict[str, str]:
        if self.at_least > self.of_last:
            return {"of_last": f"{self.at_least} of {self.of_last} can never happen."}
        return {}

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
