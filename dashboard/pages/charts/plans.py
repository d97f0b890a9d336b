"""Lays out plans against their cost, in percent of the chart, for `stats/plan_chart.html`.

It is plain SVG, so that a report without scripts shows the same chart as the page.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from dashboard.pages.answer_display.answers import dollars
from dashboard.pages.charts.intervals import as_number, as_percent
from dashboard.stats import estimates
from dashboard.stats.plans import wording
from dashboard.stats.plans.advice import Advice
from dashboard.stats.plans.pricing import Priced

# Costs that lie further apart than this are drawn by their logarithm.
_WIDE = 30


def described(advice: Advice, priced: Priced) -> dict[str, str]:
    spell = as_percent if advice.fanout.is_graded else as_number
    return {
        "name": wording.name(advice, priced.plan, in_full=True),
        "value": ("" if priced.is_exact else "about ") + spell(float(priced.values.mean())),
        "cost": _cost(advice, priced.cost),
    }


def chart(advice: Advice) -> dict[str, Any]:
    is_graded = advice.fanout.is_graded
    marked = {"Today": advice.today}
    if advice.chosen:
        marked["Try" if advice.outcome == "unclear" else "Choose"] = advice.chosen.priced
    estimate = estimates.share if is_graded else estimates.mean
    found = {label: estimate(each.values, advice.fanout.tasks) for label, each in marked.items()}
    intervals = {label: each.interval for label, each in found.items() if each and each.interval}
    drawn = [*advice.singles, *advice.plans, *marked.values()]
    values = [float(each.values.mean()) for each in drawn]
    values += [end for ends in intervals.values() for end in ends]
    heights = _ticks(max(min(values), 0), max(values), 0.01 if is_graded else 0.1)
    widths, across = _cost_axis([each.cost for each in drawn], 0 if advice.in_dollars else 1)

    def up(value: float) -> str:
        return f"{100 * (heights[-1] - max(value, 0)) / (heights[-1] - heights[0]):.2f}%"

    def point(priced: Priced) -> dict[str, Any]:
        where = {"x": f"{across(priced.cost):.2%}", "y": up(float(priced.values.mean()))}
        return described(advice, priced) | where

    best = list(map(point, advice.plans))
    return {
        "heights": [(up(at), f"{at:.0%}" if is_graded else f"{at:g}") for at in heights],
        "widths": [(f"{across(at):.2%}", _tick(advice, at, widths)) for at in widths],
        "singles": list(map(point, advice.singles)),
        "best": best,
        "steps": list(pairwise([*best, best[-1] | {"x": point(advice.today)["x"]}])),
        "marks": [
            point(each)
            | {"label": label, "interval": list(map(up, intervals.get(label, ())))}
            | {"is_right_half": across(each.cost) > 0.6}
            for label, each in marked.items()
        ],
    }


def _cost(advice: Advice, cost: float) -> str:
    return dollars(cost) if advice.in_dollars else f"{cost:g}"


def _tick(advice: Advice, cost: float, ticks: list[float]) -> str:
    """Give all ticks in dollars the same number of decimals."""
    if not advice.in_dollars:
        return f"{cost:g}"
    decimals = -math.floor(round(math.log10(min(filter(None, ticks))), 6))
    return f"${cost:,.{max(decimals, 2)}f}"


def _cost_axis(costs: list[float], finest: float) -> tuple[list[float], Callable[[float], float]]:
    """Return the ticks, and the share of the width at which a cost lies."""
    if min(costs) > 0 and max(costs) > _WIDE * min(costs):
        low, high = math.floor(math.log10(min(costs))), math.ceil(math.log10(max(costs)))
        powers = [10.0**power for power in range(low, high + 1, 1 + (high - low) // 4)]
        return powers, lambda cost: (math.log10(cost) - low) / (high - low)
    ticks = _ticks(0, max(costs), finest)
    return ticks, lambda cost: cost / ticks[-1]


def _ticks(low: float, high: float, finest: float) -> list[float]:
    """Return a few round numbers that span both ends."""
    least = max((high - low) / 4, finest)
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(unit * each for each in (1, 2, 5, 10) if unit * each >= least)
    first, last = math.floor(round(low / step, 6)), math.ceil(round(high / step, 6))
    first -= first == last > 0
    return [at * step for at in range(first, max(last, first + 1) + 1)]
