"""One metric of one or more runs, by step."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dashboard.common.names import named
from dashboard.pages.charts.figures import (
    AXIS,
    Figure,
    Trace,
    count_of_batches,
    figure,
    literal,
    tick_texts,
)
from dashboard.stats.runs.shifts import Shift
from dashboard.stats.runs.steps import Metric, Stretch

# A colour and a dash for each run, so that colour is never the only difference.
LINES = (
    *(("--accent", "solid"), ("--converged", "dash"), ("--diverse", "dot")),
    *(("--collapsed", "dashdot"), ("--text", "longdash"), ("--unmeasured", "solid")),
)
Link = Callable[[str, Stretch], str]


def by_step(
    metric: Metric, runs: Mapping[str, Sequence[Stretch]], link: Link, marked: Shift | None
) -> Figure | None:
    """Return None if no run has a value of the metric."""
    names = tick_texts([named(run, "run") for run in runs])
    traces = [
        _line(metric, run, stretches, link) | _style(name, *line)
        for (run, stretches), name, line in zip(runs.items(), names, LINES, strict=False)
    ]
    steps = [step for trace in traces for step in trace["x"]]
    if not steps:
        return None
    shares = {"range": [-0.06, 1.06], "tickformat": ".0%"}
    # Left to itself, Plotly would count half steps.
    ticks = {"dtick": 1} if max(steps) - min(steps) < 8 else {}
    return figure(
        traces,
        xaxis=AXIS | {"showgrid": False, "showline": True, "tickformat": "d"} | ticks,
        yaxis=AXIS | (shares if metric.is_share else {}),
        shapes=[_band(marked)] if marked else [],
        showlegend=len(runs) > 1,
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
    )


def _line(metric: Metric, run: str, stretches: Sequence[Stretch], link: Link) -> Trace:
    title = literal(named(run, "run"))
    points = [each for each in stretches if metric.of(each) is not None]
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "x": [(each.first + each.last) / 2 for each in points],
        "y": [round(metric.of(each) or 0, 6) for each in points],
        "hovertext": [f"{title}<br>{_described(metric, each)}" for each in points],
        "hoverinfo": "text",
        "customdata": [link(run, each) for each in points],
        "marker": {"size": 8 if len(points) < 13 else 4},
        "cliponaxis": False,
    }


def _style(name: str, colour: str, dash: str) -> Trace:
    return {"name": name, "line": {"color": f"var({colour})", "dash": dash, "width": 2}}


def _described(metric: Metric, each: Stretch) -> str:
    steps = f"Step {each.first}" if each.first == each.last else f"Steps {each.first}–{each.last}"
    return f"{steps}: {metric.describe(each)}, {count_of_batches(each.batches)}"


def _band(shift: Shift) -> dict[str, Any]:
    across = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    colours = {"fillcolor": "var(--converged-soft)", "line": {"width": 0}}
    return across | colours | {"x0": shift.start, "x1": shift.end}
