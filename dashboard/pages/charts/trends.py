"""The charts of diversity over time, and the score distribution."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

from dashboard.batches.models import Verdict
from dashboard.batches.rollups import BIN_EDGES
from dashboard.pages.charts.figures import (
    AXIS,
    Figure,
    Trace,
    bucket_name,
    count_of_batches,
    figure,
    position,
    time_axis,
)
from dashboard.pages.rendering import ActivityLinks
from dashboard.stats.filters import Filters
from dashboard.stats.totals import Totals
from dashboard.stats.windows import Window

MEASURED = (Verdict.DIVERSE.value, Verdict.CONVERGED.value, Verdict.COLLAPSED.value)


@dataclass(frozen=True)
class Measure:
    """A number that a chart can draw."""

    title: str
    of: Callable[[Totals], float | None]
    # Of one that runs from 1 to the number of answers. Any other runs from 0 to 1.
    ceiling: Callable[[Totals], float | None] | None = None
    is_a_rate: bool = False
    # If not every measured batch counts: the total of those that do, and the filter `has` for them.
    column: str | None = None
    needs: str | None = None

    def counted(self, totals: Totals) -> int:
        return totals.count(self.column) if self.column else totals.measured

    def spell(self, totals: Totals) -> str:
        if (value := self.of(totals)) is None:
            return "–"
        if self.is_a_rate:
            return f"{value:.1%}"
        ceiling = self.ceiling and self.ceiling(totals)
        return f"{value:.2f} of {round(ceiling, 1):g}" if ceiling else f"{value:.2f}"

    def axis(self, series: Sequence[Totals]) -> dict[str, Any]:
        """Return one scale for all of these points: from no diversity up to the ceiling.

        A ceiling far above every point would flatten the line, so it is then left out.
        """
        if self.ceiling is None:
            spelling = ".0%" if self.is_a_rate else ".1f"
            return AXIS | {"range": [-0.06, 1.06], "tickformat": spelling}
        highest = max((self.of(each) or 0 for each in series), default=0)
        ceiling = max((self.ceiling(each) or 0 for each in series), default=0)
        top = max(2.0, highest, min(ceiling, 2 * highest))
        return AXIS | {"range": [1 - 0.07 * (top - 1), top + 0.06 * (top - 1)]}


def _wrong_share(totals: Totals) -> float | None:
    return totals.agreed_wrong / graded if (graded := totals.count("graded")) else None


def _agreed_share(totals: Totals) -> float | None:
    return totals.agreed / totals.measured if totals.measured else None


IDEAS = Measure(
    "Mean number of ideas",
    lambda t: t.mean_ideas,
    lambda t: t.mean_answers,
    column="grouped",
    needs="ideas",
)
VENDI = Measure("Mean Vendi score", lambda t: t.mean_vendi, lambda t: t.mean_ceiling)
MEASURES = {
    "ideas": IDEAS,
    "vendi": VENDI,
    "normalised": Measure("Mean normalised diversity", lambda t: t.mean_normalised),
    "rate": Measure("Collapse rate", lambda t: t.collapsed_share, is_a_rate=True),
    "wrong": Measure("Rate of wrong agreement", _wrong_share, is_a_rate=True, column="graded"),
    "converged": Measure("Rate of convergence", lambda t: t.converged_share, is_a_rate=True),
}
_by_meaning = partial(Measure, column="meaning_scored", needs="meaning")
BY_MEANING = {
    "vendi": _by_meaning(
        "Mean Vendi score by meaning", lambda t: t.mean_meaning_vendi, VENDI.ceiling
    ),
    "normalised": _by_meaning(
        "Mean normalised diversity by meaning", lambda t: t.mean_meaning_normalised
    ),
    "rate": Measure("Collapsed or converged", _agreed_share, is_a_rate=True),
}


class Timeline:
    """Draws series that share a window, working out each bucket's place and name once."""

    def __init__(self, window: Window, links: ActivityLinks, measure: Measure) -> None:
        self.window, self.links, self.measure = window, links, measure
        self._buckets = [
            (position(window, start), bucket_name(window, start, end), links.between(start, end))
            for start, end in window.buckets()
        ]

    def trend(self, series: Sequence[Totals], domain: str | None, threshold: float) -> Figure:
        """The measure above, and how many batches had each verdict below."""
        only = Filters(domain=domain)
        bars = [self._bars(series, only, verdict) for verdict in Verdict.values]
        traces = [self._line(series, only), self._collapses(series, only, threshold), *bars]
        # Left to itself, Plotly would count half batches.
        ticks = {"dtick": 1} if max(each.batches for each in series) < 3 else {"nticks": 3}
        return figure(
            traces,
            xaxis=time_axis(self.window, fixedrange=False, anchor="y2"),
            yaxis=self.measure.axis(series) | {"domain": [0.3, 1]},
            yaxis2=AXIS | {"domain": [0, 0.22], "tickformat": "~s", "minallowed": 0} | ticks,
            shapes=[_threshold_line(threshold)] if self.measure is VENDI else [],
            barmode="stack",
            dragmode="zoom",
            # With this, static/charts.js puts a zoom in the address as `since`, `until` and `tz`.
            meta={
                "zone": str(self.window.zone),
                "places": [place for place, _, _ in self._buckets],
                "edges": list(self.window.edges),
            },
            showlegend=True,
            legend={"orientation": "h", "y": 1, "yanchor": "bottom", "traceorder": "normal"},
        )

    def small(self, series: Sequence[Totals], domain: str) -> Figure:
        only = Filters(domain=domain)
        return figure(
            [self._line(series, only), self._collapses(series, only, 1.0)],
            xaxis=time_axis(self.window, nticks=4),
            yaxis=self.measure.axis(series) | {"nticks": 4},
            margin={"l": 24, "r": 14, "t": 4, "b": 20},
        )

    def _line(self, series: Sequence[Totals], only: Filters) -> Trace:
        measure = self.measure
        points = [
            (bucket, round(value, 4), f"{measure.spell(t)}, {count_of_batches(measure.counted(t))}")
            for bucket, t in enumerate(series)
            if (value := measure.of(t)) is not None
        ]
        return self._trace(points, replace(only, verdict=MEASURED, has=measure.needs)) | {
            "type": "scatter",
            "name": "Rate" if measure.is_a_rate else "Mean",
            "mode": "lines+markers",
            "cliponaxis": False,
            "line": {"color": "var(--accent)", "width": 2},
            "marker": {"size": 8 if len(points) < 4 else 4 if len(points) < 70 else 1},
        }

    def _collapses(self, series: Sequence[Totals], only: Filters, threshold: float) -> Trace:
        floor = 1 if self.measure is IDEAS else threshold if self.measure.ceiling else 0
        points = [(b, floor, text) for b, _, text in _counted(series, Verdict.COLLAPSED)]
        shares = [series[bucket].collapsed_share or 0 for bucket, *_ in points]
        return self._trace(points, replace(only, verdict=(Verdict.COLLAPSED,))) | {
            "type": "scatter",
            "name": "Collapses",
            "mode": "markers",
            "cliponaxis": False,
            "showlegend": False,
            "legendgroup": Verdict.COLLAPSED.value,
            "marker": {
                "symbol": "triangle-down",
                "color": "var(--collapsed)",
                "opacity": 1,
                "line": {"width": 0},
                "size": [round(6 + 8 * share**0.5) for share in shares],
            },
        }

    def _bars(self, series: Sequence[Totals], only: Filters, verdict: str) -> Trace:
        edges = self.window.edges
        return self._trace(list(_counted(series, verdict)), replace(only, verdict=(verdict,))) | {
            "type": "bar",
            "name": verdict.capitalize(),
            "legendgroup": verdict,
            "yaxis": "y2",
            "width": 800 * (edges[-1] - edges[0]) / (len(edges) - 1),
            "marker": {"color": f"var(--{verdict})", "line": {"width": 0}},
        }

    def _trace(self, points: Sequence[tuple[int, float, str]], only: Filters) -> Trace:
        narrower = f"&{query}" if (query := only.query_string()) else ""
        return {
            "x": [self._buckets[bucket][0] for bucket, _, _ in points],
            "y": [value for _, value, _ in points],
            "hovertext": [f"{self._buckets[bucket][1]}<br>{text}" for bucket, _, text in points],
            "hoverinfo": "text",
            "customdata": [self._buckets[bucket][2] + narrower for bucket, _, _ in points],
        }


def distribution(totals: Totals, filters: Filters, links: ActivityLinks) -> Figure:
    counts = totals.histogram
    shown = max([4, *(index + 1 for index, count in enumerate(counts) if count)])
    bins = list(pairwise([None, *BIN_EDGES, None]))[:shown]
    names = [_bin_name(low, high) for low, high in bins]
    measured = replace(filters, verdict=MEASURED)
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": counts[:shown],
        "y": names,
        "text": [f"{count:,}" if count else "" for count in counts[:shown]],
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "none",
        "marker": {"color": ["var(--collapsed)"] + ["var(--accent)"] * (shown - 1)},
        "customdata": [links(replace(measured, score_above=a, score_up_to=b)) for a, b in bins],
    }
    return figure(
        [bars],
        xaxis=AXIS | {"visible": False, "rangemode": "tozero"},
        yaxis=AXIS | {"type": "category", "showgrid": False, "ticklabelstandoff": 6},
        margin={"l": 76, "r": 48, "t": 4, "b": 4},
    )


def _bin_name(low: float | None, high: float | None) -> str:
    if low and high:
        return f"{low:g}–{high:g}"
    return f"over {low:g}" if low else f"up to {high:g}"


def _counted(series: Sequence[Totals], verdict: str) -> Iterator[tuple[int, float, str]]:
    for bucket, totals in enumerate(series):
        if count := totals.count(verdict):
            yield bucket, count, f"{count:,} {verdict} of {count_of_batches(totals.batches)}"


def _threshold_line(threshold: float) -> dict[str, Any]:
    return {
        "type": "line",
        "xref": "paper",
        "x0": 0,
        "x1": 1,
        "y0": threshold,
        "y1": threshold,
        "layer": "below",
        "label": {
            "text": f"Collapsed below {threshold:g}",
            "textposition": "start",
            "yanchor": "bottom",
            "padding": 6,
            "font": {"size": 11, "color": "var(--collapsed-text)"},
        },
        "line": {"color": "var(--collapsed)", "width": 1, "dash": "dot"},
    }
