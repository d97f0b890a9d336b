"""Reads a record in the canonical shape into a `RunRecord`, field by field."""

from contextlib import suppress
from typing import Any

from dashboard.batches.field_values import check_size, default_name
from dashboard.batches.records import RECORD_FIELDS, STRICT_PHASE_FIELDS, Phase, RunRecord, Task
from dashboard.common.errors import BadValue
from dashboard.common.values import read_boolean, read_label, shown
from dashboard.ingest.cleaning import Fields, finite, split
from diversity.formats.records import with_text_phases, with_text_prompt
from diversity.formats.settings import spread_out

KNOWN = frozenset(RECORD_FIELDS)


def read_record(fields: Fields) -> RunRecord:
    """Return the run record, or raise BadValue naming the first field at fault."""
    known, extra = split(fields, KNOWN)
    if "prompt" in known:
        prompts = with_text_prompt({"prompt": known["prompt"]})
        known["prompt"] = prompts.pop("prompt")
        extra = prompts | extra
    values = {}
    for key, value in known.items():
        json = RECORD_FIELDS[key]
        try:
            values[json.attribute] = json.read(value)
        except ValueError as error:
            if not json.is_lenient:
                raise BadValue(key, str(error)) from None
            extra[key] = value
    entries = values.pop("phases", None)
    record = RunRecord(**values)
    if extra:
        record.extra, record.volatile = spread_out(finite(extra))
        record.task = Task.of(record.extra)
        record.mode = record.mode or _implied_mode(extra)
    if entries is not None:
        record.phases = _read_phases(entries, record.students)
        record.students = [phase.student for phase in record.phases]
    _check_whole(record)
    return record


def _implied_mode(extra: Fields) -> str:
    with suppress(ValueError):
        if read_boolean(split(extra, ["isolated_phases"])[0].get("isolated_phases", False)):
            return "isolated"
    return ""


def _check_whole(record: RunRecord) -> None:
    if not record.phases and record.vendi_score is None:
        raise BadValue("phase_responses", "a record needs phase_responses or a vendi_score")
    size, index = len(record.students or ()), record.selected_index
    if index is not None and index >= size:
        raise BadValue("selected_index", f"there is no position {index} among {size} students")


def _read_phases(value: Any, students: list[str] | None) -> list[Phase]:
    try:
        value, students = with_text_phases(value, students)
        check_size(value)
        if students is not None and len(students) != len(value):
            raise ValueError(f"there are {len(students)} students but {len(value)} responses")
        entries = _from_mapping(value, students) if isinstance(value, dict) else value
        return [
            _read_phase(entry, position, students[position] if students else None)
            for position, entry in enumerate(entries)
        ]
    except ValueError as error:
        raise BadValue("phase_responses", str(error)) from None


def _from_mapping(responses: dict[str, Any], students: list[str] | None) -> list[Fields]:
    entries = [
        {"student": read_label(name), **(entry if isinstance(entry, dict) else {"response": entry})}
        for name, entry in responses.items()
    ]
    if students:
        # The keys of an object have no order to rely on, so the list of students gives it.
        order = {name: position for position, name in enumerate(students)}
        entries.sort(key=lambda entry: order.get(str(entry["student"]), len(order)))
    return entries


def _read_phase(entry: object, position: int, student: str | None) -> Phase:
    """The phase's fields start with its `student` and its `response`."""
    if isinstance(entry, str):
        return Phase.of({"student": student or default_name(position), "response": entry})
    where = f"response {position + 1}"
    known, others = (
        split(entry, STRICT_PHASE_FIELDS) if isinstance(entry, dict) else ({"response": entry}, {})
    )
    phase: Fields = {"student": student or default_name(position), "response": None}
    for name, value in known.items():
        try:
            phase[name] = STRICT_PHASE_FIELDS[name].read(value)
        except ValueError as error:
            raise ValueError(f"{where}, {name}: {error}") from None
    if student and phase["student"] != student:
        raise ValueError(f"{where} is from {shown(phase['student'])}, but students says {student}")
    fields, added = spread_out(phase | finite(others) if others else phase)
    read = Phase.of(fields)
    read.volatile = added
    return read
