"""Reading the command line's files, however they were saved."""

import csv
import io
import json
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from diversity.formats.cells import unguard
from diversity.formats.values import field_name

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_TABLE_SUFFIXES = (".csv", ".tsv")
_SHEET_SUFFIXES = (".xls", ".xlsx", ".ods")
_NO_TABLES = "tables are not read; give JSON, JSON Lines, a .txt file or a CSV export"
_JSON_COLUMNS = ("tags", "students", "phase_responses", "extra")
_EXPORT_HEADER = re.compile(r'(?:[\w" ]++[,;\t])*?[" ]*dashboard[ _]id[" ]*([,;\t])', re.IGNORECASE)
_BETWEEN_VALUES = re.compile(r"[\s\ufeff\x1a]*")


def read_values(name: str) -> list[Any]:
    """Return the values of a JSON or JSON Lines file or a CSV export, or the lines of a text.

    `-` is standard input. Where the name does not tell the format, the first character does.
    """
    suffix = Path(name).suffix.lower()
    if suffix in _SHEET_SUFFIXES:
        raise ValueError(f"{name}: {_NO_TABLES}")
    text = _decoded(name, sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes())
    if header := _EXPORT_HEADER.match(text):
        return _exported_rows(name, text, header[1])
    if suffix in _TABLE_SUFFIXES:
        raise ValueError(f"{name}: {_NO_TABLES}")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    start = text.lstrip()[:1]
    if suffix in _JSON_SUFFIXES or (suffix != ".txt" and start in ("[", "{", '"')):
        try:
            return _json_values(text)
        except json.JSONDecodeError as error:
            if suffix in _JSON_SUFFIXES or start != '"':
                hint = "" if suffix in _JSON_SUFFIXES else "; name plain text *.txt"
                place = f"line {error.lineno}, column {error.colno}"
                raise ValueError(f"{name}, {place}: not JSON ({error.msg}){hint}") from None
        except RecursionError:
            raise ValueError(f"{name}: the JSON is nested too deeply") from None
    return [line.rstrip() for line in text.split("\n") if line.strip()]


def tidy_keys(fields: dict[str, Any]) -> dict[str, Any]:
    """Read `Context Blocks` as `context_blocks`."""
    return {field_name(key): value for key, value in fields.items()}


def known_fields(value: Any, known: tuple[str, ...]) -> dict[str, Any]:
    """Return an object's filled fields. A misspelt one is refused, as it would change the run."""
    if not isinstance(value, dict):
        raise ValueError(f"expected an object with the fields {', '.join(known)}")
    fields = tidy_keys(value)
    if unknown := [key for key in fields if key not in known]:
        raise ValueError(f"unknown field {unknown[0]!r}; the fields are {', '.join(known)}")
    return {key: item for key, item in fields.items() if item not in (None, "")}


def read_number(fields: dict[str, Any], name: str) -> float | None:
    try:
        return None if fields.get(name) is None else float(fields[name])
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{name} {fields[name]!r} is not a number") from None


def _exported_rows(name: str, text: str, delimiter: str) -> list[Any]:
    csv.field_size_limit(2**31 - 1)
    rows = csv.DictReader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
    try:
        return [_exported_row(row) for row in rows if any(map(_is_filled, row.values()))]
    except (csv.Error, ValueError, TypeError, RecursionError) as error:
        raise ValueError(
            f"{name}, line {rows.line_num}: not as it was exported ({error})"
        ) from None


def _is_filled(cell: object) -> bool:
    return bool(cell.strip() if isinstance(cell, str) else cell)


def _exported_row(row: dict[str, Any]) -> dict[str, Any]:
    if None in row or None in row.values():
        raise ValueError("the row does not fit the header")
    fields: dict[str, Any] = {
        column: json.loads(cell) if column in _JSON_COLUMNS else unguard(cell)
        for column, cell in tidy_keys(row).items()
        if cell.strip()
    }
    return dict(fields.pop("extra", {})) | fields


def _decoded(name: str, data: bytes) -> str:
    with suppress(UnicodeDecodeError):
        text = data.decode(json.detect_encoding(data))
        if "\0" not in text:
            return text
    raise ValueError(f"{name}: not a text file in UTF-8 or UTF-16; save it as UTF-8")


def _json_values(text: str) -> list[Any]:
    decoder = json.JSONDecoder(strict=False)
    values = []
    position = 0
    while gap := _BETWEEN_VALUES.match(text, position):
        if gap.end() == len(text):
            break
        value, position = decoder.raw_decode(text, gap.end())
        values.append(value)
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values
