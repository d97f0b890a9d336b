"""Tables that are one JSON object.

A list of rows under a usual name, as in `{"records": [...]}` or a tool's log, may be of any length,
so the object is walked and only one row is held at a time. A frame from `DataFrame.to_json`, and a
report whose list has another name, have to be held whole.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from dashboard.common.errors import BadValue, Unreadable
from dashboard.common.limits import VALUES_A_RECORD
from dashboard.ingest.cleaning import Fields, field_name
from dashboard.ingest.items import CutOff
from dashboard.ingest.json_text import JsonText
from dashboard.transfer import column_names
from dashboard.transfer.rows import Row, Table
from dashboard.transfer.tables.list_cells import are_messages

_LISTS = (
    *("records", "rows", "data", "results", "samples", "items", "batches", "runs", "examples"),
    "request_states",  # HELM
)
_OF_A_RECORD = ("phase_responses", "phases", "vendi_score", "choice", "choices", "status")
_LIST_OF_OBJECTS = re.compile(r"\[\s*\{")


def in_document(chunks: Iterator[str], whole: object) -> Table | None:
    """Return the table in the document, if it has one. `whole` is the parsed value, if small."""
    if isinstance(whole, dict) and is_a_row(whole):
        return None
    text, preamble = JsonText(chunks), Fields()
    try:
        open_objects = _find_list(text, preamble)
    except BadValue:
        return None
    if not open_objects or is_a_row(preamble):
        return None
    if isinstance(whole, dict):
        # What follows the list counts too, where it is at hand.
        inner = whole.get("results")
        preamble = whole | (inner if isinstance(inner, dict) else {})
    return Table("JSON", _listed_rows(text, open_objects), preamble=preamble)


def is_a_row(members: Fields) -> bool:
    # An Inspect log has a `status`, as a harness's result has.
    return "eval" not in members and any(
        field_name(key) in _OF_A_RECORD or column_names.is_prompt(key)
        for key in members
        if key != "prompts"
    )


def _find_list(text: JsonText, preamble: Fields) -> list[Iterator[str]]:
    """Stop at the list of rows, and return the rest of the objects around it, innermost first."""
    open_objects, values = [text.members()], 0
    while open_objects and values <= VALUES_A_RECORD:
        key = next(open_objects[0], None)
        if key is None:
            del open_objects[0]
        elif key in _LISTS and text.starts_with(_LIST_OF_OBJECTS):
            return open_objects
        elif key in _LISTS and text.peek() == "{" and len(open_objects) == 1:
            open_objects.insert(0, text.members())
        else:
            item = text.item()
            preamble[key] = item.value
            values += item.most_values + 2
    return []


def _listed_rows(text: JsonText, open_objects: list[Iterator[str]]) -> Iterator[Row]:
    try:
        for _ in text.elements():
            item = text.item()
            yield Row(item.line, item.value, item.error)
        for _ in chain(*open_objects):
            _skip(text)
    except CutOff:
        raise Unreadable("the JSON document is cut off") from None
    except BadValue as error:
        raise Unreadable(str(error)) from None
    if text.peek():
        raise Unreadable(f"more follows the JSON document, at line {text.line}")


def _skip(text: JsonText) -> None:
    """What follows the rows may be another list of any length."""
    for _ in text.elements() if text.peek() == "[" else [None]:
        text.value()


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
