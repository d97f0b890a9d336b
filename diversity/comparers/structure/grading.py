"""Holds JSON and tool calls against what was expected."""

import json
from collections.abc import Sequence
from typing import Any

from diversity.comparers.structure.fields import Role, role_of
from diversity.comparers.structure.grouping import Calls, group_by_structure, read_structure
from diversity.comparers.structure.json_text import may_hold_json
from diversity.finals import is_correct

_LONGEST = 200_000
_MOST_CALLS = 20


def answer_field(text: str, fields: Sequence[str] = ()) -> str | None:
    """Return what the one field of a JSON response that holds its answer says, unchanged."""
    value = _read(text, fields) if may_hold_json(text) else None
    if not isinstance(value, dict):
        return None
    names = list(value) if fields else [name for name in value if role_of(name) is Role.ANSWER]
    if len(names) != 1:
        return None
    answer = value[names[0]]
    return (
        answer
        if isinstance(answer, str)
        else json.dumps(answer, ensure_ascii=False, default=_plain)
    )


def _plain(number: Any) -> float:
    return int(number) if number == number.to_integral() and abs(number) < 10**99 else float(number)


def calls_in(text: str) -> Calls | None:
    value = _read(text, ()) if "(" in text or "{" in text else None
    return value if isinstance(value, Calls) else None


def _read(text: str, fields: Sequence[str]) -> Any:
    try:
        return read_structure(text, fields, force=False) if len(text) <= _LONGEST else None
    except RecursionError:
        return None


def are_right_calls(text: str, expected: str) -> bool | None:
    """Calls are wrong if they name other tools, or give an argument a value shown to differ."""
    made, right = calls_in(text), calls_in(expected)
    if not made or not right:
        return None
    ideas = group_by_structure([text, expected])
    if ideas and ideas.count == 1:
        return True
    if sorted(call["name"] for call in made) != sorted(call["name"] for call in right):
        return False
    if len(made) <= _MOST_CALLS and any(all(_differ(a, b) for a in made) for b in right):
        return False
    return None


def _differ(a: dict[str, Any], b: dict[str, Any]) -> bool:
    return bool(a["name"] != b["name"]) or _values_differ(a["arguments"], b["arguments"])


def _values_differ(ours: Any, theirs: Any) -> bool:
    """An argument that only one call has may be a default, and a list may be in any order."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return any(_values_differ(ours[name], theirs[name]) for name in ours.keys() & theirs.keys())
    if isinstance(ours, list) and isinstance(theirs, list):
        is_short = max(len(ours), len(theirs)) <= _MOST_CALLS
        return is_short and any(all(_values_differ(a, b) for a in ours) for b in theirs)
    return ours != theirs and is_correct("", str(theirs), given=str(ours)) is False
