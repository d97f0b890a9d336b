"""What CSV files and workbooks have in common: a header, and lines of text cells under it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from dashboard.common.errors import Unreadable
from dashboard.common.limits import LABEL_CHARACTERS
from dashboard.common.values import shown
from dashboard.ingest.items import Malformed
from dashboard.transfer import column_names
from dashboard.transfer.rows import Row, Table
from dashboard.transfer.tables.cells import is_grade

HEADER_WITHIN_LINES = 50
PROMPTFOO_COLUMN = re.compile(r"\[(?P<provider>[^\]]+)\] (?P<label>.+)", re.DOTALL)
_TOTALS = re.compile(
    r"((grand |sub)?totals?|sum|summe|gesamt|average|avg|mean|overall|accuracy|(pass|success) rate)"
    r"( (correct|right|passed|score|accuracy|reward|cost))?( ?\(%\))?:?",
    re.IGNORECASE,
)
# Words that may be in the label of such a row, but also in much else.
_SUMMING = re.compile(rf"\b({_TOTALS.pattern}|all|scores?|summary|results?)\b", re.IGNORECASE)
_LONGEST_LABEL = 30
_NO_TASK = re.compile(r"(grand |sub)?totals?:?", re.IGNORECASE)
_GRADE_COLUMN = re.compile(r"(correct|pass(ed|/fail)?|grade|right|y/n)\W*$", re.IGNORECASE)
_UNIT = re.compile(r"[(\[]?(in )?(m?s|secs?|(milli)?seconds|%|\$|usd|tokens|text)?[)\]]?", re.I)
_FIGURE = re.compile(r"[-\d.,%$/()\s]+((out )?of [\d.%()\s]+)?(correct|right|passed|answers)?")


@dataclass(slots=True)
class Line:
    number: int
    cells: list[str]
    error: str = ""
    sheet: str = ""


def rate_unknown_header(cells: list[str]) -> int:
    """Take any row of several short names, so that the user can be asked which is which."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    are_names = all(len(name) <= LABEL_CHARACTERS and name.isprintable() for name in filled)
    return len(filled) if are_names and len(set(filled)) == len(filled) > 1 else 0


def rate_promptfoo_header(cells: list[str]) -> int:
    """Count all the cells if one after the first is named `[provider] prompt`."""
    return len(cells) if any(map(PROMPTFOO_COLUMN.fullmatch, cells[1:])) else 0


def table(kind: str, header: list[str], lines: Iterable[Line]) -> Table:
    columns = [column_names.spelt(cell) or f"column {n}" for n, cell in enumerate(header, 1)]
    if "Grader Reason" in columns:
        # promptfoo repeats the same columns after each provider's.
        counts = Counter(columns)
        columns = [f"{c} {n}" if counts[c] > 1 else c for n, c in enumerate(columns, 1)]
    for name, count in Counter(columns).items():
        if count > 1:
            raise Unreadable(
                f"the header has the column {shown(name)} twice; "
                "number repeated columns, as in response_1 and response_2"
            )
    filled: Iterator[Line] = (line for line in lines if line.error or _has_data(line.cells, header))
    under_header = next(filled, None)
    if under_header and not _are_units(under_header):
        filled = chain([under_header], filled)
    return Table(kind, _rows(filled, columns), columns)


def _are_units(line: Line) -> bool:
    return not line.error and all(_UNIT.fullmatch(cell.strip()) for cell in line.cells)


def _has_data(cells: list[str], header: list[str]) -> bool:
    # Where files were joined, each may have brought its byte order mark.
    repeats_header = len(cells) == len(header) and all(
        cell.strip('\ufeff" ') == name.strip() for cell, name in zip(cells, header, strict=True)
    )
    return any(map(str.strip, cells)) and not repeats_header


def _rows(lines: Iterable[Line], columns: list[str]) -> Iterator[Row]:
    # For each column with such a name, whether it has held nothing but grades so far.
    has_grades: dict[str, bool] = {}
    named = list(filter(_GRADE_COLUMN.search, columns))
    for line in lines:
        missing = tuple(columns[len(line.cells) :])
        values = dict(zip(columns, line.cells + [""] * len(missing), strict=False))
        error = Malformed(line.error) if line.error else None
        if not error and _is_totals(values, [c for c in has_grades if has_grades[c]]):
            # Without values, it hints at no batch.
            error = Malformed("this is a row of totals, not a record")
            yield Row(line.number, error=error, sheet=line.sheet)
            continue
        for column in named:
            if is_grade(values[column]) or _is_sum(values[column].strip()):
                has_grades[column] = has_grades.get(column, True) and is_grade(values[column])
        yield Row(line.number, values, error, missing, line.sheet)


def _is_totals(values: dict[str, str], graded: list[str]) -> bool:
    """Such a row would otherwise pass for a batch with the sum of all scores, or a failed call."""
    filled = {column: cell.strip() for column, cell in values.items() if cell.strip()}
    first, *others = filled.values() or [""]
    has_label = bool(_TOTALS.fullmatch(first))
    if has_label and all(map(_FIGURE.fullmatch, others)):
        return True
    if any(_NO_TASK.fullmatch(cell) and column_names.is_prompt(c) for c, cell in filled.items()):
        return True
    # One figure under grades may be half a mark, but not beside a label, or under every student.
    if tallies := [column for column in graded if _is_sum(filled.get(column, ""))]:
        labels = (cell for cell in filled.values() if len(cell) <= _LONGEST_LABEL)
        are_shares = all(re.search("[%/]|of", filled[column]) for column in tallies)
        if any(map(_SUMMING.search, labels)) or (are_shares and len(tallies) == len(graded) > 1):
            return True
    # A task may be called "sum" too, but then its row is full, or its grade is a grade.
    if len(filled) == len(values):
        return False
    sums = [c for c, cell in filled.items() if _GRADE_COLUMN.search(c) and _is_sum(cell)]
    return bool(sums) if has_label else len(sums) == len(filled) > 0


def _is_sum(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell)) and cell not in ("0", "1", "0.0", "1.0", "-")
