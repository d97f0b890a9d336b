"""A finding on the Students page, and the name of the batches behind it."""

from dataclasses import dataclass
from typing import Self
from urllib.parse import urlencode

from django.http import QueryDict

from dashboard.common.errors import BadValue
from dashboard.common.parameters import every, one, one_of
from dashboard.common.values import read_label

# The kinds of evidence, and how many students each is about.
SHOWS = {
    "outvoted": 0,
    **dict.fromkeys(["asked", "failed", "selected", "contribution"], 1),
    **dict.fromkeys(["right", "alone_right", "decisive"], 1),
    **dict.fromkeys(["agreed", "together", "wrong_together"], 2),
}


@dataclass(frozen=True)
class Evidence:
    show: str
    students: tuple[str, ...] = ()

    @classmethod
    def read(cls, parameters: QueryDict) -> Self:
        show = one(parameters, "show", one_of(list(SHOWS))) or "contribution"
        if not SHOWS[show]:
            return cls(show)
        students = every(parameters, "of", read_label)
        if len(students) != SHOWS[show]:
            needed = "one student" if SHOWS[show] == 1 else "two students"
            raise BadValue("of", f"of: show={show} takes {needed}")
        return cls(show, students)

    def query_string(self) -> str:
        return urlencode({"show": self.show, "of": self.students}, doseq=True)


@dataclass(frozen=True)
class Finding:
    kind: str
    headline: str
    detail: str
    evidence: Evidence

    @property
    def students(self) -> tuple[str, ...]:
        return self.evidence.students


def as_one_of(candidates: int) -> int:
    """Return the number of attempts among which a finding must share `estimates.RISK`.

    The page makes at most ten kinds of test, so each may take half of that 1%.
    """
    return 2 * candidates
