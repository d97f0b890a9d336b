"""Reads the value of each field of a run record. A reader raises ValueError with the cause."""

import json
from collections.abc import Sized
from datetime import UTC, datetime, timedelta
from typing import Any

from dashboard.common import limits
from dashboard.common.times import iso, read_time
from dashboard.common.values import (
    is_absent,
    read_integer,
    read_label,
    read_number,
    read_text,
    shown,
)
from diversity.formats.records import promoted_text, tags_of
from diversity.formats.usage import is_cut_off

# What pages and filters call the run of batches that have a step and no run.
UNNAMED_RUN = "_default"
EARLIEST = datetime(2000, 1, 1, tzinfo=UTC)
# A perfect score may come out a rounding error above the number of students.
HIGHEST_SCORE = limits.STUDENTS_A_BATCH + 1e-6
LARGEST_SEED = 2**256


def read_id(value: object) -> str:
    if isinstance(value, float):
        if not value.is_integer() or abs(value) >= 2**53:
            raise ValueError(f"{shown(value)} is neither a string nor an integer")
        value = int(value)
    return read_label(value)


def read_timestamp(value: object) -> datetime:
    moment = read_time(value)
    if moment < EARLIEST:
        raise ValueError(f"{iso(moment)} is before 2000")
    if moment > datetime.now(UTC) + timedelta(days=1):
        raise ValueError(f"{iso(moment)} is over a day ahead")
    return moment


def read_share(value: object) -> float:
    if isinstance(value, str) and value.rstrip().endswith("%"):
        return read_number(value.rstrip()[:-1], 0, 100, "a percentage") / 100
    return read_number(value, 0, 1)


def read_score(value: object) -> float:
    return read_number(value, 0, HIGHEST_SCORE, "a score")


def read_tags(value: object) -> dict[str, str | float | bool]:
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


def read_promoted(value: object) -> str | None:
    text = promoted_text(value)
    return None if is_absent(text) else read_text(text)


def read_students(value: object) -> list[str]:
    if not isinstance(value, list):
        raise ValueError(f"{shown(value)} is not a list of names")
    check_size(value)
    return [
        default_name(position) if is_absent(name) else read_label(name)
        for position, name in enumerate(value)
    ]


def read_entries(value: object) -> list[Any] | dict[str, Any]:
    if not isinstance(value, dict | list):
        raise ValueError(f"{shown(value)} is not a list of responses")
    check_size(value)
    return value


def check_size(students: Sized) -> None:
    if len(students) > limits.STUDENTS_A_BATCH:
        raise ValueError(
            f"{len(students):,} students is past the limit of {limits.STUDENTS_A_BATCH}"
        )


def default_name(position: int) -> str:
    return f"student-{position + 1}"


def read_position(value: object) -> int:
    return read_integer(value, 0, limits.STUDENTS_A_BATCH - 1)


def read_run(value: object) -> str | None:
    name = read_label(value)
    return None if name == UNNAMED_RUN else name


def read_step(value: object) -> int:
    return read_integer(value, -(2**53), 2**53)


def read_expected(value: object) -> list[Any]:
    """Return the right answers, each a text or a JSON object."""
    right = [
        each for each in (value if isinstance(value, list) else [value]) if not is_absent(each)
    ]
    if not right:
        raise ValueError("it names no answer")
    return [each if isinstance(each, dict) else as_text(each) for each in right]


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def read_response(value: object) -> str | None:
    return None if value is None else read_text(value)


def read_seed(value: object) -> int:
    return read_integer(value, -LARGEST_SEED, LARGEST_SEED)


def read_latency(value: object) -> float:
    return read_number(value, 0, 1e12)


def read_reward(value: object) -> float:
    return read_number(float(value) if isinstance(value, bool) else value, -1e12, 1e12)


def read_cut_off(finish_reason: object) -> bool:
    return is_cut_off(read_label(finish_reason))


def read_tokens(value: object) -> int:
    return read_integer(value, 0, 10**10)


def read_temperature(value: object) -> float:
    return read_number(value, 0, 100)


def read_cost(value: object) -> float:
    return read_number(value, 0, 1e6)
