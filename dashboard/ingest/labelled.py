"""Reads labelled batches: as saying the same thing or not, or with a label on each response."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from dashboard.batches.records import Phase, RunRecord, is_usable_text
from dashboard.common.errors import Unreadable
from dashboard.common.limits import STUDENTS_A_BATCH
from dashboard.common.values import read_boolean, read_label, read_text, shown
from dashboard.ingest import shapes
from dashboard.ingest.cleaning import clean, field_name, names_in, split
from dashboard.ingest.decoding import text_of
from dashboard.ingest.json_text import read_json


class LabelledBatch(NamedTuple):
    prompt: str
    responses: list[str]
    same_meaning: bool

    def without_prompt(self) -> Self:
        return self._replace(prompt="")


class LabelledRecord(NamedTuple):
    record: RunRecord
    # By position: the response's `label`, else its `correct`, else None.
    labels: list[str | bool | None]

    @property
    def prompt(self) -> str:
        return self.record.prompt

    def without_prompt(self) -> Self:
        return self._replace(record=replace(self.record, prompt=""))


def read_labelled(path: Path) -> list[LabelledBatch | LabelledRecord]:
    """Read a whole file or none of it: figures from a part would mislead."""
    batches: list[LabelledBatch | LabelledRecord] = []
    for item in read_json(text_of(path.read_bytes())):
        try:
            if item.error:
                raise item.error
            is_record = isinstance(item.value, dict) and "phase_responses" in names_in(item.value)
            batches.append(_record(item.value) if is_record else _batch(item.value))
        except ValueError as error:
            raise Unreadable(f"line {item.line}: {error}") from None
    if not batches:
        raise Unreadable("there is no batch in it")
    records = [batch for batch in batches if isinstance(batch, LabelledRecord)]
    if records and all(label is None for each in records for label in each.labels):
        raise Unreadable("no response in it has a label or correct")
    return batches


def _record(value: object) -> LabelledRecord:
    record = shapes.read(value)
    if record is None or not record.phases:
        raise ValueError("the record has no responses")
    return LabelledRecord(record, [_label(phase) for phase in record.phases])


def _label(phase: Phase) -> str | bool | None:
    given = split(phase.fields, ["label"])[0]
    if "label" not in given:
        is_unclear = "label" in map(field_name, phase.fields)
        return None if is_unclear else phase.correct
    label = read_label(str(given["label"]))
    with suppress(ValueError):
        return f"{float(label.replace(',', ''))}"  # 1,000 and 1000.0 are one label.
    return label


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
    usable = [text for text in texts if is_usable_text(text)]
    if not 2 <= len(usable) <= STUDENTS_A_BATCH:
        raise ValueError(f"it takes 2 to {STUDENTS_A_BATCH} usable ones, not {len(usable)}")
    return usable
