"""The one definition of the right rate: the share of calls whose answer is known to be right.

It covers the batches that have `expected` or a sender's grade. A refusal is not told apart by its
words: it states no answer, so against `expected` it is undecided, and it is not right.
"""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from itertools import zip_longest
from typing import Any, NamedTuple, Self

# The facts that `outcomes` reads.
DECIDING_FACTS = ("correct", "unmatched", "cut_off")


class Outcome(IntEnum):
    """What came of one call. The first five are in the order of `Calls`."""

    RIGHT = 0
    WRONG = 1
    FAILED = 2
    CUT_OFF = 3
    UNDECIDED = 4
    # Its batch has no grades, or its own grade has not come yet.
    NOT_COUNTED = 5


class Calls(NamedTuple):
    """How many calls had each outcome that counts."""

    right: int = 0
    wrong: int = 0
    failed: int = 0
    cut_off: int = 0
    undecided: int = 0

    @classmethod
    def of(cls, found: Sequence[int]) -> Self:
        return cls(*(found.count(outcome) for outcome in range(Outcome.NOT_COUNTED)))

    @classmethod
    def added(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(sum, zip(*parts, strict=True)))

    @property
    def total(self) -> int:
        return sum(self)

    @property
    def right_rate(self) -> float | None:
        return self.right / self.total if self.total else None

    @property
    def undecided_rate(self) -> float | None:
        return self.undecided / self.total if self.total else None

    @property
    def undecided_text(self) -> str:
        """What stands beside a right rate: "4% undecided", or nothing."""
        if not self.undecided:
            return ""
        share = self.undecided / self.total
        return f"{share:.0%} undecided" if share >= 0.01 else "under 1% undecided"


def has_grades(facts: dict[str, Any]) -> bool:
    correct = facts.get("correct", ())
    return bool(facts.get("unmatched")) or correct.count(None) < len(correct)


def outcomes(facts: dict[str, Any], failed: Sequence[int]) -> list[Outcome]:
    """Return each call's outcome by position, or nothing for a batch that has no grades."""
    if not has_grades(facts):
        return []
    unusable = set(failed)
    rows = enumerate(zip_longest(*(facts.get(name, ()) for name in DECIDING_FACTS)))
    return [outcome_of(*row, is_usable=position not in unusable) for position, row in rows]


def outcome_of(
    correct: bool | None, unmatched: bool | None, cut_off: bool | None, *, is_usable: bool
) -> Outcome:
    if correct:
        return Outcome.RIGHT
    if correct is False and is_usable:
        return Outcome.WRONG
    if cut_off:
        return Outcome.CUT_OFF
    if not is_usable:
        return Outcome.FAILED
    return Outcome.UNDECIDED if unmatched else Outcome.NOT_COUNTED
