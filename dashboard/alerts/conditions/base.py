"""What a kind of rule must say. All of it is pure; times are epoch seconds."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, fields
from datetime import timedelta
from typing import Any, ClassVar, NamedTuple, Self

from dashboard.batches.models import LATE_AFTER, Grade
from dashboard.stats.totals import Totals

# How many of a domain's latest batches a rule remembers one by one.
REMEMBERED = 200
LONGEST_MINUTES = 30 * 24 * 60


class Observation(NamedTuple):
    """A batch as rules see it."""

    batch: int
    at: float
    verdict: str
    normalised: float | None = None
    has_failures: bool = False
    awaits_meaning: bool = False
    grade: str | None = None
    agrees_wrongly: bool = False
    # The harness asked no more students once a few agreed, so their agreement shows nothing.
    stopped_early: bool = False
    # The share of recent responses that one of its answers takes; None until that is known.
    repeat_share: float | None = None
    # The seconds from the batch's own time to `at`.
    delay: float = 0

    @property
    def is_right(self) -> bool:
        return self.grade == Grade.ALL_RIGHT

    @property
    def is_late(self) -> bool:
        return self.delay > LATE_AFTER.total_seconds()


class Mark(NamedTuple):
    """What one rule made of a batch."""

    batch: int
    at: float
    value: float
    # False where the value may yet change in a way that would bias a rate.
    is_in_rate: bool = True


# Whatever else a kind carries from batch to batch. It must survive being stored as JSON.
Memory = Sequence[Any]


class Evidence(NamedTuple):
    """The latest marks, oldest first, and the kind's memory."""

    marks: tuple[Mark, ...] = ()
    memory: Memory = ()


def parameter(default: float, label: str, low: float = 1, high: float = 100, hint: str = "") -> Any:
    """Declare a setting of a kind. The rule form makes a field of it."""
    return field(default=default, metadata={"label": label, "low": low, "high": high, "hint": hint})


def right_switch() -> Any:
    hint = "Agreement on the right answer is good news. Batches without grades still count."
    return parameter(True, "Leave out batches that are all right", hint=hint)


@dataclass(frozen=True)
class Condition(ABC):
    title: ClassVar[str]
    purpose: ClassVar[str]
    # The measure that an alert's chart draws.
    metric: ClassVar[str] = "vendi"
    # For how long after a batch's arrival a new verdict or grade can raise an alert.
    news_for: ClassVar[timedelta] = LATE_AFTER
    # Whether only a grade can make a batch bad.
    needs_grades: ClassVar[bool] = False
    # Whether a batch is bad by itself, so that what it has and others lack can be a cause.
    has_causes: ClassVar[bool] = True
    # Whether the trouble is that students agree, which a retry can show to be mended.
    is_about_agreement: ClassVar[bool] = True

    @classmethod
    def from_stored(cls, parameters: dict[str, Any]) -> Self:
        """A switch that is younger than a stored rule is off, so that the rule stays as it was."""
        switches = {each.name: False for each in fields(cls) if each.type is bool and parameters}
        return cls(**switches | parameters)

    @abstractmethod
    def value(self, observation: Observation) -> float | None:
        """Return the batch's mark, or None where it counts neither way."""

    @abstractmethod
    def is_breached(self, evidence: Evidence, now: float) -> bool: ...

    @abstractmethod
    def is_recovered(self, evidence: Evidence, now: float) -> bool: ...

    @abstractmethod
    def cause(self, evidence: Evidence, now: float) -> str:
        """Say how bad it is, for an alert that opens."""

    @property
    @abstractmethod
    def fires_when(self) -> str: ...

    @property
    @abstractmethod
    def recovers_when(self) -> str: ...

    def mark(self, observation: Observation) -> Mark | None:
        if (value := self.value(observation)) is None:
            return None
        is_in_rate = not self.lessons or self.is_in_rate(observation)
        return Mark(observation.batch, observation.at, value, is_in_rate)

    def is_in_rate(self, observation: Observation) -> bool:
        return not (observation.awaits_meaning and self.depends_on_meaning)

    def recovery(self, evidence: Evidence) -> str:
        """Say what has happened, for an alert that recovers."""
        return self.recovers_when

    def summary(self, evidence: Evidence, now: float, batches: int) -> str:
        """Say how bad it is, for an open alert with this many batches."""
        return self.cause(evidence, now)

    def final_summary(self, evidence: Evidence, cause: str, batches: int) -> str:
        """Say how bad it was, for an alert that has recovered."""
        return cause

    def how_often(self, totals: Totals) -> str:
        """Say how many of some batches show what the kind looks for, if their totals tell."""
        return ""

    def problems(self) -> dict[str, str]:
        """Return, by parameter, what is wrong with the parameters taken together."""
        return {}

    def is_bad(self, mark: Mark, evidence: Evidence) -> bool:
        """Whether this batch belongs to an open alert."""
        return mark.value > 0

    def bad_among(self, values: Mapping[int, float], alerted: Set[int]) -> set[int]:
        """Return the batches that are as bad as an alert's own, given each one's value."""
        return {batch for batch, value in values.items() if value > 0}

    def suspects(self, evidence: Evidence, now: float) -> Sequence[Mark]:
        """Return the marks that a breach rests on. The bad ones are the alert's first batches."""
        return evidence.marks

    def remember(
        self, evidence: Evidence, old: Mark | None, new: Mark | None, is_firing: bool
    ) -> Memory:
        """Return the memory once a batch's mark has changed; `evidence.marks` shows it already."""
        return evidence.memory

    def first_memory(self, now: float) -> Memory:
        """Return the memory of a rule that was saved just now."""
        return ()

    def forget(self, memory: Memory, mark: Mark, is_firing: bool) -> Memory:
        """Return the memory once this mark has made room for a newer one."""
        return memory

    @property
    def lessons(self) -> int:
        """From how many of a domain's stored batches the kind learns what is usual."""
        return 0

    def learn(self, evidence: Evidence, marks: Iterable[Mark]) -> Memory:
        """Return the memory, given the marks of those batches, oldest first."""
        return evidence.memory

    @property
    def without_learning(self) -> "Condition | None":
        """What the kind comes to in a domain that has had no bad batch. None if it never fires."""
        return self

    def is_usual(self, evidence: Evidence) -> bool:
        """Whether bad batches are known here, so that only a rise in them is news."""
        return False

    def is_rise(self, evidence: Evidence) -> bool:
        return False

    def memory_after_recovery(self, evidence: Evidence) -> Memory:
        return ()

    def memory_after_closing(self, evidence: Evidence) -> Memory:
        """Return the memory once someone has resolved the alert."""
        return ()

    def deadline(self, evidence: Evidence) -> float | None:
        """Return when the condition will be breached if no batch comes."""
        return None

    @property
    def depends_on_meaning(self) -> bool:
        """Whether a meaning score, which comes later, can turn a good mark bad."""
        return False

    @property
    def leaves_out_right(self) -> bool:
        return False

    @property
    def window_length(self) -> timedelta:
        """How far back in time the kind looks. Zero for one that goes by a number of batches."""
        return timedelta()


def batches_text(count: int, adjective: str = "") -> str:
    return " ".join(filter(None, [f"{count:,}", adjective, "batch" if count == 1 else "batches"]))


def minutes_text(minutes: int) -> str:
    size, unit = next(u for u in ((1440, "day"), (60, "hour"), (1, "minute")) if not minutes % u[0])
    return f"{minutes // size:,} {unit}{'' if minutes == size else 's'}"
