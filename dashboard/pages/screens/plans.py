"""The part of Students that says what to buy, and what each number of answers is worth."""

from typing import Any

import numpy as np

from dashboard.pages.answer_display.answers import dollars
from dashboard.pages.charts.intervals import as_number, as_percent, cell
from dashboard.pages.charts.plans import chart, described
from dashboard.stats.answers import Answers
from dashboard.stats.estimates import as_points
from dashboard.stats.plans import wording
from dashboard.stats.plans.advice import Advice, for_each_fanout
from dashboard.stats.plans.fanouts import FanOut
from dashboard.stats.sizing.curves import Curves, Row
from diversity.records import DEFAULT_DOMAIN

_MOST_NAMES = 5
# A table of more sizes than this shows these, and the largest.
_EVERY_SIZE_UP_TO = 8
_LANDMARKS = (1, 3, 5, 10, 20, 50, 100)


def section(answers: Answers, domains: dict[int, str]) -> dict[str, Any] | None:
    if not (found := for_each_fanout(answers)):
        return None
    shown = found[:1] + [each for each in found[1:] if each.outcome != "too_few"]
    covered = sum(len(each.fanout.batches) for each in shown)
    # What can be saved comes first.
    shown.sort(key=lambda each: each.chosen is None)
    return {
        "fanouts": [_fanout(each, domains) for each in shown],
        "are_several": len(found) > 1,
        "sample": answers.sample,
        "left_out": int((~answers.sample.may_stop_early).sum()) - covered,
    }


def _fanout(advice: Advice, domains: dict[int, str]) -> dict[str, Any]:
    fanout, chosen = advice.fanout, advice.chosen
    named = [name for name in fanout.domains(domains) if name != DEFAULT_DOMAIN]
    return {
        "advice": advice,
        "students": _some([_student(fanout, name) for name in fanout.calls]),
        "domains": _some(named),
        "sentence": wording.sentence(advice),
        "caveat": wording.caveat(advice),
        "alternative": wording.alternative(advice),
        "change": chosen and _change(chosen.low, chosen.high, is_graded=fanout.is_graded),
        "estimated": fanout.column("sure").count(False),
        "chart": chart(advice) if advice.today.plan.size > 1 else None,
        "rows": [described(advice, each) for each in advice.plans],
        "today": described(advice, advice.today),
        "code": chosen and wording.code(advice, chosen.priced.plan),
    }


def _student(fanout: FanOut, name: str) -> str:
    """Two fan-outs may differ only in a student's model or its number of samples."""
    model, samples = fanout.models.get(name, name), fanout.calls[name]
    return f"{samples} of " * (samples > 1) + name + f" ({model})" * (model != name)


def _change(low: float, high: float, *, is_graded: bool) -> str:
    if is_graded:
        return f"{as_points(low)} to {as_points(high)} points"
    return f"{as_number(low)} to {as_number(high)} ideas"


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + f" and {more} more" * (more > 0)


def sizes(curves: Curves) -> dict[str, Any] | None:
    if curves.largest < 2:
        return None
    shown = [
        size
        for size in range(1, curves.largest + 1)
        if curves.largest <= _EVERY_SIZE_UP_TO or size in (*_LANDMARKS, curves.largest)
    ]
    rows = [curves.row(size) for size in shown]
    whole = rows[-1]
    return {
        "whole": whole,
        "takes": spelt_spending(whole.spent),
        "rows": [_row(row) | {"new_items": curves.new_items(row.size)} for row in rows],
        "partly_graded": curves.partly_graded,
    }


def spelt_spending(spent: dict[str, float | None]) -> dict[str, str]:
    """Return the `tokens` and the `cost`, each only if it is known."""
    tokens = [each for each in (spent["input_tokens"], spent["output_tokens"]) if each is not None]
    found = {"tokens": f"{sum(tokens):,.0f}"} if tokens else {}
    if spent["cost"] is not None:
        found["cost"] = dollars(spent["cost"])
    return found


def early_stopping(answers: Answers) -> dict[str, float] | None:
    """What can be told of the batches that were free to stop early."""
    theirs = answers.sample.may_stop_early
    if not theirs.any():
        return None
    right = answers.selected_right[theirs]
    right = right[~np.isnan(right)]
    graded = {"graded": len(right), "right": float(right.mean())} if len(right) else {}
    return {"answers": float(answers.size[theirs].mean()), **graded}


def _row(row: Row) -> dict[str, Any]:
    return {
        "size": row.size,
        "ideas": cell(row.ideas, as_number),
        "distinct_items": cell(row.distinct_items, as_number),
        "passes": cell(row.pass_rate, as_percent),
        **spelt_spending(row.spent),
    }
