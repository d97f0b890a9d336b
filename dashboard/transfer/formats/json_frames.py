"""A table that is one JSON object: a frame from `DataFrame.to_json`, or a report around its rows.

It has to be held whole.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from dashboard.ingest.cleaning import Fields
from dashboard.transfer import column_names
from dashboard.transfer.formats.json_documents import is_a_row
from dashboard.transfer.rows import Row
from dashboard.transfer.tables.list_cells import are_messages


def unfolded(rows: Iterator[Row]) -> Iterator[Row]:
    """Yield the frame's rows if the file is one frame, and else the rows as they come."""
    for first in islice(rows, 1):
        frame = _rows_of(first.values) if first.is_sound else None
        second = [] if frame is None else list(islice(rows, 1))
        if frame is None or second:
            yield from [first, *second]
        else:
            yield from (Row(number, values) for number, values in enumerate(frame, 1))
    yield from rows


def in_report(report: Fields) -> tuple[str, list[Fields]]:
    """Return a report's rows and the member that holds them; none if it is a row by itself."""
    if is_a_row(report) or column_names.rate_header(list(report)):
        return "", []
    each = [_rows_in([part] if isinstance(part, dict) else part) for part in report.values()]
    if len(each) > 1 and all(rows and rows[0].keys() == each[0][0].keys() for rows in each):
        return "", _rows_in(report)
    parts = ((name, rows) for name, part in report.items() if len(rows := _rows_in(part)) > 1)
    return max(parts, key=lambda part: len(str(part[1])), default=("", []))


def _rows_in(part: Any) -> list[Fields]:
    """Rows may be listed, or kept alone or in lists by a key, such as a task's or a model's."""
    if isinstance(part, dict):
        groups = {key: rows if isinstance(rows, list) else [rows] for key, rows in part.items()}
        return [{"key": key} | row for key, rows in groups.items() for row in _rows_in(rows)]
    rows = part if isinstance(part, list) else []
    rows = [{"messages": row} if are_messages(row) else row for row in rows]
    return rows if _are_all(dict, rows) else []


def _rows_of(frame: Fields) -> Iterable[Any] | None:
    columns, data, parts = frame.get("columns"), frame.get("data"), list(frame.values())
    if isinstance(columns, list) and isinstance(data, list) and _are_all(list, data):
        return (dict(zip(map(str, columns), cells, strict=False)) for cells in data)
    if len(parts) < 2 or "choice" in frame:
        return None
    are_columns = column_names.rate_header(list(frame)) > 0
    if _are_all(dict, parts):
        if not are_columns:
            is_table = column_names.rate_header(list(parts[0])) or all(map(str.isdigit, frame))
            return parts if is_table else None
        indexes = dict.fromkeys(index for part in parts for index in part)
        are_alike = all(part.keys() == indexes.keys() for part in parts)
        if all(map(str.isdigit, indexes)) or (are_alike and "phase_responses" not in frame):
            return ({name: frame[name].get(index) for name in frame} for index in indexes)
    # One record may also be nothing but lists of one length: messages, students and responses.
    is_record = "phase_responses" in frame or any(map(are_messages, parts))
    is_table = are_columns and any(map(column_names.is_prompt, frame)) and not is_record
    if is_table and _are_all(list, parts) and len(set(map(len, parts))) == 1:
        return (dict(zip(frame, cells, strict=True)) for cells in zip(*parts, strict=True))
    return None


def _are_all(kind: type, values: list[Any]) -> bool:
    return all(isinstance(value, kind) for value in values)
