"""Reading the command line's files, however they were saved."""

import json
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_TABLE_SUFFIXES = (".csv", ".tsv", ".xls", ".xlsx", ".ods")
_BETWEEN_VALUES = re.compile(r"[\s\ufeff\x1a]*")


def read_values(name: str) -> list[Any]:
    """Return the values of a JSON or JSON Lines file, or the lines of a text file.

    `-` is standard input. Where the name does not tell the format, the first character does.
    """
    suffix = Path(name).suffix.lower()
    if suffix in _TABLE_SUFFIXES:
        raise ValueError(f"{name}: tables are not read; give JSON, JSON Lines or a .txt file")
    text = _decoded(name, sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes())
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
    return {re.sub(r"[\s-]+", "_", key.strip().lower()): value for key, value in fields.items()}


def known_fields(value: Any, known: tuple[str, ...]) -> dict[str, Any]:
    """Return an object's filled fields. A misspelt one is refused, as it would change the run."""
    if not isinstance(value, dict):
        raise ValueError(f"expected an object with the fields {', '.join(known)}")
    fields = tidy_keys(value)
    if unknown := [key for key in fields if key not in known]:
        raise ValueError(f"unknown field {unknown[0]!r}; the fields are {', '.join(known)}")
    return {key: item for key, item in fields.items() if item not in (None, "")}


def _decoded(name: str, data: bytes) -> str:
    with suppress(UnicodeDecodeError):
        text = data.decode(json.detect_encoding(data))
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n")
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
