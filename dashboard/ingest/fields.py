"""Validates a record in the canonical shape, field by field."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from dashboard.batches.records import MODES, RunRecord
from dashboard.common import limits
from dashboard.common.errors import BadValue
from dashboard.common.parameters import one_of
from dashboard.common.times import iso, read_time
from dashboard.common.values import (
    is_absent,
    read_boolean,
    read_integer,
    read_label,
    read_number,
    read_text,
    shown,
)
from dashboard.ingest.cleaning import Fields, finite, split
from dashboard.ingest.phases import read_phases, read_students
from diversity.formats.records import promoted_text, tags_of, with_text_prompt

EARLIEST = datetime(2000, 1, 1, tzinfo=UTC)
# A perfect score may come out a rounding error above the number of students.
HIGHEST_SCORE = limits.STUDENTS_A_BATCH + 1e-6


def read_id(value: object) -> str:
    if isinstance(value, float):
        if not value.is_integer() or abs(value) >= 2**53:
            raise ValueError(f"{shown(value)} is neither a string nor an integer")
        value = int(value)
    return read_label(value)


def _read_timestamp(value: object) -> datetime:
    moment = read_time(value)
    if moment < EARLIEST:
        raise ValueError(f"{iso(moment)} is before 2000")
    if moment > datetime.now(UTC) + timedelta(days=1):
        raise ValueError(f"{iso(moment)} is over a day ahead")
    return moment


def _read_share(value: object) -> float:
    if isinstance(value, str) and value.rstrip().endswith("%"):
        return read_number(value.rstrip()[:-1], 0, 100, "a percentage") / 100
    return read_number(value, 0, 1)


def _read_score(value: object) -> float:
    return read_number(value, 0, HIGHEST_SCORE, "a score")


def _read_tags(value: object) -> dict[str, str | float | bool]:
    if isinstance(value, list):
        value = tags_of([read_label(name) for name in value if not is_absent(name)])
    if not isinstance(value, dict):
        example = '{"release": "v12"}'
        raise ValueError(
            f"{shown(value)} is not a list of names or a flat object such as {example}"
        )
    if len(value) > limits.TAGS_A_BATCH:
        raise ValueError(f"{len(value):,} tags is past the limit of {limits.TAGS_A_BATCH}")
    tags: dict[str, str | float | bool] = {}
    for key, item in value.items():
        if isinstance(item, dict | list):
            raise ValueError(f"tags must be flat, but {shown(key)} is {shown(item)}")
        if not is_absent(item):
            label = "" if isinstance(item, bool) else read_label(item)
            tags[read_label(key)] = label if isinstance(item, str) else item
    return tags


def _read_promoted(value: object) -> str | None:
    text = promoted_text(value)
    return None if is_absent(text) else read_text(text)


_READERS: dict[str, Callable[[Any], Any]] = {
    "dashboard_id": read_label,
    "id": read_id,
    "timestamp": _read_timestamp,
    "domain": read_label,
    "difficulty": read_label,
    "mode": one_of(MODES),
    "drop_rate": _read_share,
    "tags": _read_tags,
    "prompt": read_text,
    "students": read_students,
    "vendi_score": _read_score,
    "collapsed": read_boolean,
    "selected_student": read_label,
    "selected_index": lambda value: read_integer(value, 0, limits.STUDENTS_A_BATCH - 1),
    "response": _read_promoted,
    "diversity_threshold": _read_score,
}
# A harness may use these names for something else, so a value that does not fit is only kept.
_OPTIONAL_LABELS = ("rerun_of", "trace_id")
KNOWN = frozenset([*_READERS, *_OPTIONAL_LABELS, "phase_responses"])


def read_record(fields: Fields) -> RunRecord:
    """Return the run record, or raise BadValue naming the first field at fault."""
    known, extra = split(fields, KNOWN)
    if "prompt" in known:
        prompts = with_text_prompt({"prompt": known["prompt"]})
        known["prompt"] = prompts.pop("prompt")
        extra = prompts | extra
    values = {name: _read(name, known[name]) for name in known if name in _READERS}
    record = RunRecord(source_id=values.pop("id", ""), **values)
    for name in _OPTIONAL_LABELS:
        if name in known:
            try:
                setattr(record, name, read_label(known[name]))
            except ValueError:
                extra[name] = known[name]
    record.extra = finite(extra)
    record.mode = record.mode or _implied_mode(extra)
    if "phase_responses" in known:
        record.phases = read_phases(known["phase_responses"], record.students)
        record.students = [phase["student"] for phase in record.phases]
    _check_whole(record)
    return record


def _read(name: str, value: object) -> Any:
    try:
        return _READERS[name](value)
    except ValueError as error:
        raise BadValue(name, str(error)) from None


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
