"""Reads what people write in a sheet for short: ditto marks, a name over a block, a heading."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from dashboard.common.values import is_absent, shown
from dashboard.ingest.cleaning import Fields
from dashboard.ingest.items import Malformed
from dashboard.transfer.choices import Doubted
from dashboard.transfer.rows import Row, dig
from dashboard.transfer.tables.layout import Layout, Shape

_DITTO = {'"', '""', "''", "〃", "“", "”", "„", "″", '-"-', "ditto", "same as above"}
_HEADING = (
    "this is a heading, or a task without any answer; if its calls failed, add a cell that says so"
)


def merged_names(layout: Layout, rows: list[Fields], *, anyway: bool) -> list[str]:
    """Return the columns that name a student only in the first row of its block. Raises Doubted."""
    columns = _name_columns(layout)
    if not (columns and layout.is_grouped):
        return []
    merged = [each for each in columns if _are_blocks([row.get(each) for row in rows])]
    answered = [row for row in rows if not is_absent(row.get(layout.fields.get("response", "")))]
    unnamed = sum(all(is_absent(row.get(each)) for each in columns) for row in answered)
    # A few gaps are cells that somebody forgot.
    if merged or not max(1, len(answered) / 10) < unnamed < len(answered):
        return merged
    if anyway:
        return columns
    raise Doubted(
        f"{shown(columns[0])} is empty in some rows, which may or may not belong to the name "
        "above them; fill in those cells, or go on anyway if they do"
    )


def spelt_out(rows: Iterable[Row], layout: Layout) -> Iterator[Row]:
    # A response may really be a lone quote.
    columns = set(layout.fields.values()) - layout.response_columns
    task = [layout.fields[name] for name in ("prompt", "task_id") if name in layout.fields]
    key = layout.fields.get("expected", "")
    above: Fields = {}
    for row in rows:
        if not row.is_sound:
            yield row
            continue
        said = {
            column: row.values[column]
            for column in columns & row.values.keys()
            if (cell := row.values[column].strip().lower()) not in _DITTO
            and (cell or column not in layout.merged)
        }
        # A new task's right answer may really be the empty string ''.
        is_new_task = any(said.get(each) not in (None, "", above.get(each)) for each in task)
        if is_new_task and key in row.values:
            said[key] = row.values[key]
        above |= said
        if _is_heading(row.values, layout):
            yield replace(row, values=None, error=Malformed(_HEADING), missing=())
        else:
            yield replace(row, values=row.values | above)


def _is_heading(values: Fields, layout: Layout) -> bool:
    """Such a row would otherwise pass for failed calls."""
    filled = [column for column, cell in values.items() if not is_absent(cell)]
    if len(filled) != 1 or any(dig(values, column) for column in layout.response_columns):
        return False
    if layout.students or layout.merged:
        return True
    if filled[0] == layout.fields.get("prompt"):
        return layout.shape is not Shape.RESPONSES
    # Further right, a lone name is a failed call under a merged prompt.
    return filled[0] == next(iter(values)) and filled[0] in _name_columns(layout)


def _name_columns(layout: Layout) -> list[str]:
    return [layout.fields[name] for name in ("student", "model") if name in layout.fields]


def _are_blocks(cells: list[object]) -> bool:
    """Whether gaps follow each name. One name again and again may stand beside nameless rows."""
    names = [cell for cell in cells if not is_absent(cell)]
    if len(cells) < 3 or is_absent(cells[0]) or len(names) > 1 == len(set(names)):
        return False
    return all(is_absent(one) or is_absent(other) for one, other in pairwise(cells))
