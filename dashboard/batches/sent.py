"""Reads the optional facts in a record, such as `correct` and `step`.

They stay among the unknown fields as they were sent, because a harness may use their names for
something else. So a value that does not fit is only not used.
"""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from dashboard.batches.models import UNNAMED_RUN
from dashboard.batches.records import Phase
from dashboard.common.values import (
    is_absent,
    read_boolean,
    read_integer,
    read_label,
    read_number,
)
from diversity.formats.usage import is_cut_off, read_usage
from diversity.formats.values import field_name

Readers = Mapping[str, Callable[[Any], Any]]


def read_reward(value: object) -> float:
    return read_number(float(value) if isinstance(value, bool) else value, -1e12, 1e12)


def read_expected(value: object) -> list[Any]:
    """Return the right answers, each a text or a JSON object."""
    right = [
        each for each in (value if isinstance(value, list) else [value]) if not is_absent(each)
    ]
    if not right:
        raise ValueError("it names no answer")
    return [each if isinstance(each, dict) else _as_text(each) for each in right]


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _is_cut_off(reason: object) -> bool | None:
    return is_cut_off(read_label(reason)) or None


_COSTS: Readers = {
    "input_tokens": partial(read_integer, low=0, high=10**10),
    "output_tokens": partial(read_integer, low=0, high=10**10),
    "cost": partial(read_number, low=0, high=1e6),
}
_OF_A_RESPONSE: Readers = {
    "answer": _as_text,
    "correct": read_boolean,
    "reward": read_reward,
    "finish_reason": _is_cut_off,
    "usage": lambda usage: _read(read_usage(usage), _COSTS),
    **_COSTS,
}
read_step = partial(read_integer, low=-(2**53), high=2**53)
_OF_A_BATCH: Readers = {
    "expected": read_expected,
    "task_id": read_label,
    "run": read_label,
    "step": read_step,
    "round": read_step,
}


def of_response(phase: Phase) -> dict[str, Any]:
    """Return any of `answer`, `correct`, `reward`, `cut_off`, the token counts and `cost`."""
    if len(phase) <= 2:
        return {}
    found = _read(phase, _OF_A_RESPONSE)
    if found.pop("finish_reason", None):
        found["cut_off"] = True
    return {**found.pop("usage", {}), **found}


def of_batch(extra: Mapping[str, Any]) -> dict[str, Any]:
    """Return any of `expected`, `task_id`, `run` and `step`."""
    found = _read(extra, _OF_A_BATCH)
    if found.get("run") == UNNAMED_RUN:
        del found["run"]
    if "round" in found:
        found.setdefault("step", found.pop("round"))
    return found


def _read(fields: Mapping[str, Any], readers: Readers) -> dict[str, Any]:
    found = {}
    for key, value in fields.items():
        name = field_name(key)
        if name in readers and not is_absent(value):
            with suppress(ValueError):
                found[name] = readers[name](value)
    return found
