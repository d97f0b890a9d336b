"""The part of Students that shows what each number of answers is worth."""

from typing import Any

import numpy as np

from dashboard.pages.answer_display.answers import dollars
from dashboard.pages.charts.intervals import as_number, as_percent, cell
from dashboard.stats.answers import Answers
from dashboard.stats.sizing.curves import Curves, Row

# A table of more sizes than this shows these, and the largest.
_EVERY_SIZE_UP_TO = 8
_LANDMARKS = (1, 3, 5, 10, 20, 50, 100)


def section(curves: Curves) -> dict[str, Any] | None:
    if curves.largest < 2:
        return None
    sizes = [
        size
        for size in range(1, curves.largest + 1)
        if curves.largest <= _EVERY_SIZE_UP_TO or size in (*_LANDMARKS, curves.largest)
    ]
    rows = [curves.row(size) for size in sizes]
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
