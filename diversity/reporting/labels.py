"""The list of what is no text: each label's name, and the form that its value must have.

A harness may keep anything under any name, so a name alone lets nothing through.
"""

import re
from collections.abc import Callable, Mapping
from typing import get_args

from diversity.records import Record
from diversity.voting import Selection

Form = Callable[[object], bool]
Forms = Mapping[str, Form]

_LONGEST_NAME = 200
_NUMBER = re.compile(r"\s*[-+]?(\d*[.,]?\d+(e[-+]?\d+)?\s?%?|nan|inf)\s*", re.IGNORECASE)
_TIME = re.compile(
    r"""(?: [\d\s:.,/+-] | [A-Z]{2,3}T\b | (?i:
        january|february|march|april|may|june|july|august|september|october|november|december
        |jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|(?:mon|tues|wednes|thurs|fri|satur|sun)day
        |mon|tue|wed|thu|fri|sat|sun|utc|[ap]m|(?<=\d)(?:st|nd|rd|th|[etz])
    ))++""",
    re.VERBOSE,
)


def is_name(value: object) -> bool:
    if isinstance(value, str):
        return len(value.strip()) <= _LONGEST_NAME
    return isinstance(value, int | float)


def is_number(value: object) -> bool:
    """True and false count, and so does a number that is written as text."""
    if isinstance(value, str) and is_name(value):
        return bool(_NUMBER.fullmatch(value)) or _one_of("true", "false", "yes", "no")(value)
    return isinstance(value, int | float)


def _is_word(value: object) -> bool:
    return is_name(value) and len(str(value).split()) == 1


def _is_time(value: object) -> bool:
    return is_name(value) and bool(_TIME.fullmatch(str(value)))


def _are_names(value: object) -> bool:
    return isinstance(value, list) and all(each is None or is_name(each) for each in value)


def _are_tags(value: object) -> bool:
    return _are_names([*value, *value.values()] if isinstance(value, dict) else value)


def _one_of(*words: str) -> Form:
    return lambda value: isinstance(value, str) and value.strip().lower() in words


# The dashboard would reject a record in which one of these has another form.
CHECKED: Forms = {
    **dict.fromkeys(("id", "domain", "difficulty", "selected_student"), is_name),
    **dict.fromkeys(("vendi_score", "diversity_threshold", "collapsed"), is_number),
    **dict.fromkeys(("drop_rate", "selected_index"), is_number),
    "timestamp": _is_time,
    "mode": _one_of("isolated", "shared"),
    "students": _are_names,
    "tags": _are_tags,
}
OF_A_RECORD: Forms = {
    **CHECKED,
    **dict.fromkeys(("step", "round", "isolated_phases", "repeated_slices"), is_number),
    **dict.fromkeys(("run", "task_id", "rerun_of"), _is_word),
    "status": _one_of("success", "error"),
    "selected_by": _one_of(*get_args(Selection)),
    "failed_students": _are_names,
}
OF_A_DECISION: Forms = {**OF_A_RECORD, "batch_id": is_name}
OF_A_PHASE: Forms = {"student": is_name, "model": is_name, "finish_reason": _is_word}


def labels_in(fields: object, forms: Forms) -> Record:
    if not isinstance(fields, dict):
        return {}
    return {
        key: value
        for key, value in fields.items()
        if key in forms and (value is None or forms[key](value))
    }
