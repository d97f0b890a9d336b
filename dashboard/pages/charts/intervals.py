"""Estimates with their 95% intervals, as table cells and as charts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from dashboard.pages.charts.figures import AXIS, Figure, figure, literal, tick_texts
from dashboard.stats.estimates import Estimate

Spelling = Callable[[float], str]


@dataclass(frozen=True)
class Cell:
    """`parts/estimate.html` shows this."""

    value: str
    interval: str = ""
    url: str = ""


@dataclass(frozen=True)
class Point:
    name: str
    estimate: Estimate | None
    url: str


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


def intervals(points: Sequence[Point], spell: Spelling, colour: str, **x_axis: Any) -> Figure:
    """Chart one row a point: a dot within its interval, hollow where there is no interval."""
    drawn = [(row, point, point.estimate) for row, point in enumerate(points) if point.estimate]
    bounds = [(e.value, *(e.interval or (e.value, e.value))) for _, _, e in drawn]
    dots = {
        "type": "scatter",
        "mode": "markers",
        "x": [value for value, _, _ in bounds],
        "y": [row for row, _, _ in drawn],
        "error_x": {
            "array": [high - value for value, _, high in bounds],
            "arrayminus": [value - low for value, low, _ in bounds],
            "color": colour,
            "thickness": 2,
            "width": 4,
        },
        "marker": {
            "color": colour,
            "size": 10,
            "symbol": ["circle" if e.bounds else "circle-open" for _, _, e in drawn],
        },
        "cliponaxis": False,
        "customdata": [point.url for _, point, _ in drawn],
        "hovertext": [_tooltip(point.name, e, spell) for _, point, e in drawn],
        "hoverinfo": "text",
    }
    rows = {
        "tickvals": list(range(len(points))),
        "ticktext": tick_texts([point.name for point in points]),
        "range": [len(points) - 0.5, -0.5],
        "ticklabelstandoff": 8,
    }
    return figure([dots], xaxis=AXIS | {"showline": True, "nticks": 7} | x_axis, yaxis=AXIS | rows)


def _tooltip(name: str, estimate: Estimate, spell: Spelling) -> str:
    shown = cell(estimate, spell)
    interval = shown.interval or (
        "no spread" if estimate.bounds else "too few tasks for an interval"
    )
    basis = f"{estimate.batches:,} batches of {estimate.tasks:,} different tasks"
    return f"{literal(name)}: <b>{shown.value}</b> ({interval})<br>{basis}"
