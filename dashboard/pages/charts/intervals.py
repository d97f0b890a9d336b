"""Estimates with their 95% intervals, as table cells."""

from collections.abc import Callable
from dataclasses import dataclass

from dashboard.stats.estimates import Estimate

Spelling = Callable[[float], str]


@dataclass(frozen=True)
class Cell:
    """`parts/estimate.html` shows this."""

    value: str
    interval: str = ""
    url: str = ""


def as_number(value: float) -> str:
    return f"{value:z.2f}".replace("-", "−")


def as_percent(value: float) -> str:
    return f"{value:.1%}"


def as_points(value: float) -> str:
    """A change in a rate, in percentage points."""
    return f"{value * 100:+z.1f}".replace("-", "−")


def cell(estimate: Estimate | None, spell: Spelling, url: str = "") -> Cell:
    if estimate is None:
        return Cell("–")
    ends = [spell(end) for end in estimate.interval or ()]
    return Cell(spell(estimate.value), " to ".join(ends) if len(set(ends)) > 1 else "", url)
