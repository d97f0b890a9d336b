"""Estimates with their 95% intervals, as table cells."""

from collections.abc import Callable
from dataclasses import dataclass

from dashboard.stats.estimates import Estimate

Spelling = Callable[[float], str]


@dataclass(frozen=True)
class Cell:
    """`parts/estimate.html` writes this out, and `parts/interval.html` draws it."""

    value: str
    interval: str = ""
    url: str = ""
    # The value and then the ends of its interval, as shares of the axis.
    places: tuple[float, ...] = ()


def as_number(value: float) -> str:
    return f"{value:z.2f}".replace("-", "−")


def as_percent(value: float) -> str:
    return f"{value:.1%}"


def cell(estimate: Estimate | None, spell: Spelling, url: str = "", axis: float = 1) -> Cell:
    if estimate is None:
        return Cell("–")
    interval = estimate.interval or ()
    ends, places = (
        list(map(spell, interval)),
        tuple(at / axis for at in (estimate.value, *interval)),
    )
    return Cell(spell(estimate.value), " to ".join(ends) if len(set(ends)) > 1 else "", url, places)
