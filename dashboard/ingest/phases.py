"""Reads `students` and the forms of `phase_responses`."""

from collections.abc import Callable, Sized
from typing import Any

from dashboard.batches.records import Phase
from dashboard.common.errors import BadValue
from dashboard.common.limits import STUDENTS_A_BATCH
from dashboard.common.values import (
    is_absent,
    read_integer,
    read_label,
    read_number,
    read_text,
    shown,
)
from dashboard.ingest.cleaning import finite, split
from diversity.formats.records import with_text_phases

FIELD = "phase_responses"

_READERS: dict[str, Callable[[Any], Any]] = {
    "student": read_label,
    "response": lambda value: None if value is None else read_text(value),
    "model": read_label,
    "seed": lambda value: read_integer(value, -(2**256), 2**256),
    "prompt": read_text,
    "context_blocks": finite,
    "error": finite,
    "latency_ms": lambda value: read_number(value, 0, 1e12),
}


def read_students(value: object) -> list[str]:
    if not isinstance(value, list):
        raise ValueError(f"{shown(value)} is not a list of names")
    _check_size(value)
    return [
        _default_name(position) if is_absent(name) else read_label(name)
        for position, name in enumerate(value)
    ]


def read_phases(value: Any, students: list[str] | None) -> list[Phase]:
    """Return one object a phase, each starting with its `student` and its `response`."""
    try:
        if not isinstance(value, dict | list):
            raise ValueError(f"{shown(value)} is not a list of responses")
        _check_size(value)
        value, students = with_text_phases(value, students)
        _check_size(value)
        if students is not None and len(students) != len(value):
            raise ValueError(f"there are {len(students)} students but {len(value)} responses")
        entries = _from_mapping(value, students) if isinstance(value, dict) else value
        return [
            _read_phase(entry, position, students[position] if students else None)
            for position, entry in enumerate(entries)
        ]
    except ValueError as error:
        raise BadValue(FIELD, str(error)) from None


def _from_mapping(responses: dict[str, Any], students: list[str] | None) -> list[Phase]:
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
    where = f"response {position + 1}"
    known, others = split(entry, _READERS) if isinstance(entry, dict) else ({"response": entry}, {})
    phase = {"student": student or _default_name(position), "response": None}
    for name, value in known.items():
        try:
            phase[name] = _READERS[name](value)
        except ValueError as error:
            raise ValueError(f"{where}, {name}: {error}") from None
    if student and phase["student"] != student:
        raise ValueError(f"{where} is from {shown(phase['student'])}, but students says {student}")
    return phase | finite(others) if others else phase


def _check_size(entries: Sized) -> None:
    if len(entries) > STUDENTS_A_BATCH:
        raise ValueError(f"{len(entries):,} students is past the limit of {STUDENTS_A_BATCH}")


def _default_name(position: int) -> str:
    return f"student-{position + 1}"
