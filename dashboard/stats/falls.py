"""Splits a fall of the right rate by what the calls became instead."""

from dataclasses import dataclass

from dashboard.batches.calls import Calls
from dashboard.stats.estimates import signed

TITLES = {
    "wrong": "wrong answers",
    "failed": "failed calls",
    "cut_off": "cut-off responses",
    "undecided": "undecided answers",
}
_COULD_EXPLAIN = "Undecided answers alone could explain this"
UNDECIDED_ALONE = (
    f"{_COULD_EXPLAIN}: they may be refusals, or right in a form that could not be read."
)


@dataclass(frozen=True)
class Part:
    # As the filter `has` names it.
    outcome: str
    # How much its share of the calls rose, in points. The parts add up to the fall.
    points: float

    @property
    def title(self) -> str:
        return TITLES[self.outcome]

    @property
    def change(self) -> str:
        return signed(self.points, 1)


@dataclass(frozen=True)
class Fall:
    points: float
    # The largest first, without those that did not change.
    parts: list[Part]
    # Empty unless undecided answers could account for all of it.
    caveat: str


def split(before: Calls, after: Calls) -> Fall | None:
    """Return None unless the right rate fell."""
    if not (before.total and after.total):
        return None
    rises = {
        outcome: 100 * (now / after.total - then / before.total)
        for outcome, then, now in zip(Calls._fields, before, after, strict=True)
    }
    if (points := -rises.pop("right")) <= 0:
        return None
    parts = [Part(outcome, rise) for outcome, rise in rises.items() if round(rise, 1)]
    caveat = UNDECIDED_ALONE if may_be_undecided(before, after) else ""
    return Fall(points, sorted(parts, key=lambda part: -part.points), caveat)


def doubt(losers: Calls, gap: float) -> str:
    """Return a sentence to add if the losers' undecided answers are enough to close the gap."""
    return f" {_COULD_EXPLAIN}." if (losers.undecided_rate or 0) >= gap else ""


def may_be_undecided(one: Calls, other: Calls) -> bool:
    """Whether the gap between two right rates would close if undecided answers were right."""
    if not (one.total and other.total):
        return False
    lower, higher = sorted((one, other), key=lambda calls: calls.right / calls.total)
    best = lower.right + lower.undecided
    return lower.undecided > 0 and best * higher.total >= higher.right * lower.total
