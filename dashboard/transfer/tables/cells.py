"""Reads the cells of a row whose columns have been named."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from dashboard.common import limits
from dashboard.common.errors import BadValue
from dashboard.common.values import is_absent, read_integer, read_number, shown
from dashboard.ingest.cleaning import Fields
from dashboard.transfer.exporting import DERIVED_COLUMNS
from dashboard.transfer.tables import list_cells
from dashboard.transfer.tables.grades import read_grade
from diversity.formats.cells import unguard

_MAY_BE_LARGE = re.compile(r"(latency_ms|seed)(_\d+)?")
_NEVER_A_WORD = re.compile(r"(latency_ms|seed|error)(_\d+)?")
_NO_VALUE = {"nan", "n/a", "na", "#n/a", "<na>", "none", "null", "-"}
_NO_ERROR = {"false", "no", "0", "0.0", "[]", "{}"}
_LARGEST = 2**53
_FACTS: dict[str, Callable[[Any], Any]] = {
    "correct": read_grade,
    # One that fits has become `latency_ms` by now.
    "latency_s": lambda value: read_number(value, 0, _LARGEST),
    **dict.fromkeys(["reward", "cost"], lambda value: read_number(value, -_LARGEST, _LARGEST)),
    **dict.fromkeys(
        ["step", "input_tokens", "output_tokens"], lambda value: read_integer(value, 0, _LARGEST)
    ),
}


@dataclass(frozen=True, slots=True)
class Dialect:
    # Whether every cell is text, as in a sheet.
    is_text: bool = False
    is_export: bool = False
    # Semicolons come with decimal commas, and so with points between thousands.
    points_may_group: bool = False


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
    return fields


def without_stand_ins(fields: Fields) -> Fields:
    """Blank NaN, n/a and the like where they can only mean that there is no value."""
    return {
        name: None if _is_stand_in(value) and _NEVER_A_WORD.fullmatch(name) else value
        for name, value in fields.items()
    } | ({"error": None} if str(fields.get("error")).strip().lower() in _NO_ERROR else {})


def typed(fields: Fields) -> Fields:
    """Turn the text of grades, counts and conversations into what JSON would have held."""
    found = dict(fields)
    for name in fields.keys() & _FACTS.keys():
        found[name] = None if _is_stand_in(fields[name]) else fact(name, fields[name])
    for name in fields.keys() & {"prompt", "response"}:
        if isinstance(fields[name], str) and "role" in fields[name][:40]:
            value = list_cells.structure(fields[name])
            found[name] = value if list_cells.are_messages(value) else fields[name]
    return found


def misfits(fields: Fields) -> Iterator[str]:
    """Name the grades and counts whose values cannot be used."""
    for name in fields.keys() & _FACTS.keys():
        if not (is_absent(fields[name]) or _is_stand_in(fields[name])):
            try:
                _FACTS[name](fields[name])
            except ValueError as error:
                yield f"{name}: {error}"


def fact(name: str, value: Any) -> Any:
    """A value that does not fit stays as it is."""
    with suppress(ValueError):
        return _FACTS[name](value)
    return value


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
