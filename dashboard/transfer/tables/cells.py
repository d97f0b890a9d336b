"""Reads the cells of a row whose columns have been named."""

import math
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dashboard.common import limits
from dashboard.common.errors import BadValue
from dashboard.common.values import is_absent, read_boolean, read_integer, read_number, shown
from dashboard.ingest.cleaning import Fields
from dashboard.transfer.exporting import DERIVED_COLUMNS
from dashboard.transfer.tables import list_cells
from diversity.formats.cells import unguard

_MAY_BE_LARGE = re.compile(r"(latency_ms|seed)(_\d+)?")
_NEVER_A_WORD = re.compile(r"(latency_ms|seed|error)(_\d+)?")
_NO_VALUE = {"nan", "n/a", "na", "#n/a", "<na>", "none", "null", "-"}
_NO_ERROR = {"false", "no", "0", "0.0", "[]", "{}"}
_LARGEST = 2**53
# The words in which tables say that a response is right or wrong.
_RIGHT = {"pass", "passed", "correct", "right", "✓", "✔", "✅"}
_WRONG = {"fail", "failed", "incorrect", "wrong", "✗", "✘", "❌"}


@dataclass(frozen=True, slots=True)
class Dialect:
    # Whether every cell is text, as in a sheet.
    is_text: bool = False
    is_export: bool = False
    # Semicolons come with decimal commas, and so with points between thousands.
    points_may_group: bool = False


def is_verdict(value: object) -> bool:
    """Unlike yes or 1, such a word is never anything but a grade."""
    return isinstance(value, str) and value.strip().lower() in _RIGHT | _WRONG


def read_grade(value: object) -> bool:
    return str(value).strip().lower() in _RIGHT if is_verdict(value) else read_boolean(value)


def is_grade(value: object) -> bool:
    try:
        read_grade(value)
    except ValueError:
        return False
    return True


_FACTS: dict[str, Callable[[Any], Any]] = {
    "correct": read_grade,
    # One that fits has become `latency_ms` by now.
    "latency_s": lambda value: read_number(value, 0, _LARGEST),
    "reward": lambda value: read_number(value, -_LARGEST, _LARGEST),
    "cost": lambda value: read_number(str(value).strip("$ "), -_LARGEST, _LARGEST),
    **dict.fromkeys(
        ["step", "input_tokens", "output_tokens"], lambda value: read_integer(value, 0, _LARGEST)
    ),
}


def read(cells: Fields, dialect: Dialect) -> Fields:
    """Return the fields of a row. Raises BadValue for a cell that cannot be read."""
    fields: Fields = {}
    for name, cell in cells.items():
        if not (dialect.is_text and isinstance(cell, str)):
            fields[name] = None if isinstance(cell, float) and math.isnan(cell) else cell
            continue
        if dialect.points_may_group and _MAY_BE_LARGE.fullmatch(name):
            _refuse_grouping_point(name, cell.strip())
        if not (dialect.is_export and name in DERIVED_COLUMNS):
            text = unguard(cell) if dialect.is_export else cell
            fields[name] = (text or None) if is_absent(text) else _value(name, text)
    tags = {name: fields.pop(name) for name in list(fields) if name.startswith("tag:")}
    filled = {name[4:]: tag for name, tag in tags.items() if not is_absent(tag)}
    if filled:
        fields["tags"] = _object("tags", fields.get("tags")) | filled
    if dialect.is_export:
        fields |= _object("extra", list_cells.parsed("extra", fields.pop("extra", "") or "{}"))
    # NaN, n/a and the like are blanked where they can only mean that there is no value.
    for name in filter(_NEVER_A_WORD.fullmatch, fields):
        is_no_error = name == "error" and str(fields[name]).strip().lower() in _NO_ERROR
        if is_no_error or _is_stand_in(fields[name]):
            fields[name] = None
    return fields


def typed(fields: Fields) -> tuple[Fields, list[str]]:
    """Turn the text of grades, counts and conversations into what JSON would have held.

    A value that does not fit stays as it is, and the list says why.
    """
    found, misfits = dict(fields), []
    for name in fields.keys() & _FACTS.keys():
        try:
            found[name] = None if _is_stand_in(fields[name]) else _FACTS[name](fields[name])
        except ValueError as error:
            misfits += [] if is_absent(fields[name]) else [f"{name}: {error}"]
    for name in fields.keys() & {"prompt", "response"}:
        if isinstance(fields[name], str) and "role" in fields[name][:40]:
            value = list_cells.structure(fields[name])
            found[name] = value if list_cells.are_messages(value) else fields[name]
    return found, misfits


def as_key(value: object) -> str:
    """Return a text that is equal for two cells that say the same."""
    if value is None:
        return ""
    # pandas writes the id 2 as 2.0 once its column has a gap.
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return unicodedata.normalize("NFC", str(value).strip())


def _is_stand_in(value: object) -> bool:
    return isinstance(value, str) and len(value) < 8 and value.strip().lower() in _NO_VALUE


def _refuse_grouping_point(name: str, text: str) -> None:
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
        raise BadValue(name, f"{shown(text)} could be {float(text):g} or {text.replace('.', '')}")


def _value(name: str, text: str) -> Any:
    is_json = text.lstrip().startswith(("[", "{"))
    if name in ("phase_responses", "phases") or (is_json and name in ("students", "tags")):
        return list_cells.parsed(name, text)
    if name == "students":
        return _list(name, text, limits.STUDENTS_A_BATCH)
    if name == "tags":
        return dict(map(_tag, filter(None, _list(name, text, limits.TAGS_A_BATCH))))
    return list_cells.parsed(name, text) if is_json and name.startswith("context_blocks") else text


def _list(name: str, text: str, limit: int) -> list[str]:
    separator = next((each for each in ";|\n" if each in text.strip()), ",")
    parts = text.strip().removesuffix(separator).split(separator, limit)
    if len(parts) > limit:
        raise BadValue(name, f"the list is past the limit of {limit} {name}")
    return [part.strip() for part in parts]


def _tag(text: str) -> tuple[str, str]:
    parts = re.split("[:=]", text, maxsplit=1)
    if len(parts) < 2:
        raise BadValue("tags", f"{shown(text)} is not key:value")
    return parts[0].strip(), parts[1]


def _object(name: str, value: object) -> Fields:
    if is_absent(value):
        return {}
    if not isinstance(value, dict):
        raise BadValue(name, f"{shown(value)} is not an object")
    return value
