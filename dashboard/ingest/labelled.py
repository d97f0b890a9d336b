"""Reads batches of answers that are labelled as saying the same thing or not."""

from pathlib import Path
from typing import Any, NamedTuple

from dashboard.batches.records import is_usable
from dashboard.common.errors import Unreadable
from dashboard.common.limits import STUDENTS_A_BATCH
from dashboard.common.values import read_boolean, read_text, shown
from dashboard.ingest.cleaning import clean, split
from dashboard.ingest.decoding import decode, read_chunks
from dashboard.ingest.json_values import read_json


class LabelledBatch(NamedTuple):
    prompt: str
    responses: list[str]
    same_meaning: bool


def read_labelled(path: Path) -> list[LabelledBatch]:
    """Read a whole file or none of it: figures from a part would mislead."""
    batches = []
    with path.open("rb") as file:
        for item in read_json(decode(read_chunks(file))):
            try:
                if item.error:
                    raise item.error
                batches.append(_batch(item.value))
            except ValueError as error:
                raise Unreadable(f"line {item.line}: {error}") from None
    if not batches:
        raise Unreadable("there is no batch in it")
    return batches


def _batch(value: object) -> LabelledBatch:
    if not isinstance(value, dict):
        raise ValueError(f"{shown(value)} is not an object with responses and same_meaning")
    fields, _ = split(clean(value), LabelledBatch._fields)
    readers = {"prompt": read_text, "responses": _responses, "same_meaning": read_boolean}
    found: dict[str, Any] = {"prompt": ""}
    for name, read in readers.items():
        if name not in fields and name not in found:
            raise ValueError(f"{name} is missing")
        try:
            found[name] = read(fields.get(name, ""))
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    return LabelledBatch(**found)


def _responses(value: object) -> list[str]:
    if not isinstance(value, list):
        raise ValueError(f"{shown(value)} is not a list")
    texts = [read_text(item) for item in value if item is not None]
    usable = [text for text in texts if is_usable({"response": text})]
    if not 2 <= len(usable) <= STUDENTS_A_BATCH:
        raise ValueError(f"it takes 2 to {STUDENTS_A_BATCH} usable ones, not {len(usable)}")
    return usable
