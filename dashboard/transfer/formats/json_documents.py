"""One JSON object that holds its rows in a list, such as `{"records": [...]}` or a tool's log.

The list may be of any length, so the object is walked and only one row is held at a time.
"""

import re
from collections.abc import Iterator
from itertools import chain

from dashboard.common.errors import BadValue, Unreadable
from dashboard.common.limits import VALUES_A_RECORD
from dashboard.ingest.cleaning import Fields, field_name
from dashboard.ingest.items import CutOff
from dashboard.ingest.json_text import JsonText
from dashboard.transfer import column_names
from dashboard.transfer.rows import Row, Table

_LISTS = (
    *("records", "rows", "data", "results", "samples", "items", "batches", "runs", "examples"),
    "request_states",  # HELM
)
_OF_A_RECORD = ("phase_responses", "phases", "vendi_score", "choice", "choices", "status")
_LIST_OF_OBJECTS = re.compile(r"\[\s*\{")


def read(chunks: Iterator[str], whole: object) -> Table | None:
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
    return Table("JSON", _rows(text, open_objects), preamble=preamble)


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


def _rows(text: JsonText, open_objects: list[Iterator[str]]) -> Iterator[Row]:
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
