"""What all Plotly figures share.

Figures are plain dicts: `plotly.graph_objects` would add a second to the start and tens of
milliseconds to each page. Tests validate them with it. static/charts.js resolves each
"var(--name)" to the theme's colour, and follows a clicked point's `customdata` as a link.
"""

import html
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from dashboard.pages.short_names import shortened
from dashboard.stats.windows import Window

Figure = dict[str, Any]
Trace = dict[str, Any]

AXIS = {
    "gridcolor": "var(--grid)",
    "linecolor": "var(--line)",
    "zeroline": False,
    "automargin": True,
    "fixedrange": True,
}
# Dates are spelt as everywhere else on the pages; the ranges are steps between ticks, in ms.
_TICKS = [
    {"dtickrange": [None, 59_999], "value": "%H:%M:%S"},
    {"dtickrange": [60_000, 86_399_999], "value": "%H:%M\n%-d %b"},
    {"dtickrange": [86_400_000, 2_000_000_000], "value": "%-d %b"},
    {"dtickrange": [2_000_000_001, None], "value": "%b %Y"},
]
_LINE_LENGTH = 60
_SIMILARITY_SCALE = [[0, "var(--heat-low)"], [1, "var(--heat-high)"]]


def figure(traces: Sequence[Trace], **layout: Any) -> Figure:
    defaults = {
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"family": "var(--font)", "size": 12, "color": "var(--muted)"},
        "margin": {"l": 36, "r": 12, "t": 8, "b": 28},
        "hoverlabel": {
            "bgcolor": "var(--surface)",
            "bordercolor": "var(--line)",
            "font": {"family": "var(--font)", "color": "var(--text)"},
        },
        "hovermode": "closest",
        "showlegend": False,
        "dragmode": False,
        "xaxis": AXIS,
        "yaxis": AXIS,
        # Being constant, it keeps the reader's zoom and hidden series through every refresh.
        "uirevision": "kept",
    }
    return {"data": list(traces), "layout": defaults | layout}


def literal(text: str) -> str:
    """Make a user's text safe for a figure, where Plotly would render some tags."""
    lines = [text[at : at + _LINE_LENGTH] for at in range(0, len(text), _LINE_LENGTH)]
    return "<br>".join(html.escape(line, quote=False).replace("%{", "&#37;{") for line in lines)


def count_of_batches(count: int) -> str:
    return f"{count:,} batch{'' if count == 1 else 'es'}"


def tick_texts(names: Sequence[str], length: int = 20) -> list[str]:
    """Make names short enough for an axis, and still distinct."""
    short = shortened(names, length)
    return [literal(short[name]) for name in names]


def position(window: Window, seconds: int) -> str:
    """Place a moment on a date axis, which knows only wall-clock time.

    The hour that repeats in autumn is squeezed: its first pass takes the first half.
    """
    local = window.local(seconds)
    if local.replace(fold=0).utcoffset() != local.replace(fold=1).utcoffset():
        into_hour = (local.minute * 60 + local.second) // 2 + 1_800 * local.fold
        local = local.replace(minute=into_hour // 60, second=into_hour % 60)
    return local.replace(tzinfo=None).isoformat(" ")


def bucket_name(window: Window, start: int, end: int) -> str:
    local = window.local(start)
    if window.bucket == "week":
        return f"{_day(local)} to {_day(window.local(end - 1))} ({window.zone})"
    if window.bucket == "day":
        return f"{_day(local)} ({window.zone})"
    return f"{_day(local)}, {local:%H:%M %Z}"


def _day(local: datetime) -> str:
    return f"{local.day} {local:%b %Y}"


def time_axis(window: Window, **overrides: Any) -> dict[str, Any]:
    half = (window.edges[-1] - window.edges[0]) // (len(window.edges) - 1) // 2
    # A point stands at the start of its bucket, and the last bucket may be a short one.
    ends = [_milliseconds(window, at) for at in (window.edges[0] - half, window.edges[-2] + half)]
    # A set `range` that moves with time would undo the reader's zoom; bounds on autorange do not.
    bounds = {"minallowed": ends[0], "maxallowed": ends[1]}
    axis = {"type": "date", "showgrid": False, "showline": True, "autorangeoptions": bounds}
    return AXIS | axis | {"autorange": True, "tickangle": 0, "tickformatstops": _TICKS} | overrides


def _milliseconds(window: Window, seconds: int) -> float:
    return window.local(seconds).replace(tzinfo=UTC).timestamp() * 1000


def heatmap(names: Sequence[str], values: Sequence[Sequence[float | None]], **trace: Any) -> Figure:
    """Chart the similarity of each pair. Names may repeat, so the axes count positions."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": tick_texts(names)}
    axis = AXIS | {"showgrid": False} | (ticks if len(names) <= 32 else {})
    cells = {
        "type": "heatmap",
        "z": [[None if value is None else round(value, 3) for value in row] for row in values],
        "zmin": 0,
        "zmax": 1,
        "colorscale": _SIMILARITY_SCALE,
        "showscale": len(names) > 10,
        "colorbar": {"thickness": 8, "outlinewidth": 0, "tickformat": ".0%"},
        "xgap": 2 * (len(names) <= 32),
        "ygap": 2 * (len(names) <= 32),
        "texttemplate": "%{z:.0%}" if len(names) <= 10 else "",
        "hoverongaps": False,
        "hovertemplate": "%{x} and %{y}: %{z:.0%}<extra></extra>",
    }
    return figure([cells | trace], xaxis=axis, yaxis=axis | {"autorange": "reversed"})
