"""Groups responses that are JSON or tool calls by their values."""

import json
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

from diversity.comparers.base import Ideas, fewest_to_read, verbatim
from diversity.comparers.structure.calls import (
    may_be_python_calls,
    read_python_calls,
    read_tool_calls,
)
from diversity.comparers.structure.fields import Reading, Role, role_of, set_working_aside
from diversity.comparers.structure.json_text import find_json, may_hold_json

_LONGEST_SHOWN = 80
_NEARLY_ALL = 0.9
# Parsed JSON can take forty times its length in memory, so more than this is left unread.
_MOST_VALUES = 1_000_000


class Calls(list[dict[str, Any]]):
    """Tool calls. A program reads their arguments, so these are compared more strictly."""


def group_by_structure(
    texts: Sequence[str], fields: Sequence[str] = (), force: bool = False
) -> Ideas | None:
    """Group JSON and tool calls by their values, or return None if that cannot tell them apart.

    Order of keys and calls, ids, spelling of numbers, and fields of reasoning or confidence do not
    count. If `fields` names dotted paths, only those count. Half of the responses must be JSON,
    or with `force` one; each of the others is one idea with its exact copies.
    """
    needed = fewest_to_read(len(texts), force)
    likely = {text for text in set(texts) if may_hold_json(text) or may_be_python_calls(text)}
    marked = [at for at, text in enumerate(texts) if text in likely]
    if len(marked) < needed:
        return None
    if sum(texts[at].count(mark) for at in marked for mark in ",:[{") > _MOST_VALUES:
        return None
    try:
        found = {position: read_structure(texts[position], fields, force) for position in marked}
        values = {position: value for position, value in found.items() if value is not None}
        if len(values) < needed:
            return None
        filled = [position for position, value in values.items() if _innermost(value)[1] != {}]
        if not fields:
            _drop_working(list(values.values()))
        emptied = {position for position in filled if _innermost(values[position])[1] == {}}
        readings = {position: _reading(value, bool(fields)) for position, value in values.items()}
    except RecursionError:
        return None
    is_overruled = force or bool(fields) or any(isinstance(v, Calls) for v in values.values())
    is_only_reasoning = len(values) - len(emptied) < needed
    if not is_overruled and (is_only_reasoning or _turns_on_prose(list(readings.values()))):
        return None

    keys: list[Hashable] = []
    for position, text in enumerate(texts):
        reading = readings.get(position)
        if reading is None or position in emptied:
            keys.append(verbatim(text))
        else:
            keys.append((reading.outline, *reading.prose))
    # Two sentences that are written differently may still say the same.
    is_in_doubt = len({(r.outline, *r.prose) for r in readings.values()}) > len(
        {reading.outline for reading in readings.values()}
    )
    field = _telling_field(list(values.values()))
    shown = {p: _show(value[field] if field else value) for p, value in values.items()}
    rules = {p: "tool call" if isinstance(v, Calls) else "JSON" for p, v in values.items()}
    positions = range(len(texts))
    return Ideas.from_keys(
        "structure",
        keys,
        map(shown.get, positions),
        read_by=tuple(None if p in emptied else rules.get(p) for p in positions),
        spans=(None,) * len(texts),
        is_in_doubt=is_in_doubt,
    )


def read_structure(text: str, fields: Sequence[str], force: bool) -> Any:
    """Return a response's JSON, its calls, or its chosen fields; None if it has none."""
    value = read_python_calls(text) or find_json(text, anywhere=force or bool(fields))
    if value is None:
        return None
    calls = Calls(read_tool_calls(value))
    if not fields:
        return calls or value
    # A path may start at a call (`name`, `arguments.city`) or inside its arguments (`city`).
    roots = [calls, [call["arguments"] for call in calls], value] if calls else [value]
    chosen = {}
    for path in fields:
        matches = next(filter(None, (_follow(root, path) for root in roots)), None)
        if matches:
            chosen[path] = matches[0] if len(matches) == 1 else matches
    return chosen or None


def _follow(value: Any, path: str) -> list[Any]:
    """Return what is at a dotted path. It goes through every item of a list, or a numbered one."""
    if isinstance(value, dict):
        if path in value:
            return [value[path]]
        step, _, rest = path.partition(".")
        return _follow(value[step], rest) if rest and step in value else []
    if not isinstance(value, list):
        return []
    step, _, rest = path.partition(".")
    if not step.isdecimal():
        return [match for item in value for match in _follow(item, path)]
    items = value[int(step) : int(step) + 1]
    return [match for item in items for match in _follow(item, rest)] if rest else items


def _drop_working(values: list[Any]) -> None:
    set_working_aside([value for value in values if not isinstance(value, Calls)])
    arguments_by_tool: dict[str, list[Any]] = {}
    for value in values:
        for call in value if isinstance(value, Calls) else ():
            arguments_by_tool.setdefault(call["name"], []).append(call["arguments"])
    for arguments in arguments_by_tool.values():
        set_working_aside(arguments, in_call=True)


def _innermost(value: Any) -> tuple[str, Any]:
    """Unwrap objects of one field, and return the last field's name and value."""
    name = ""
    while isinstance(value, dict) and len(value) == 1:
        [(name, value)] = value.items()
    return name, value


def _reading(value: Any, is_chosen: bool) -> Reading:
    if isinstance(value, dict) and len(value) == 1 and not is_chosen:
        [(name, only)] = value.items()
        if role_of(name) is Role.ANSWER and not isinstance(only, bool):
            value = {"answer": only}  # One student's `answer` is another's `final_answer`.
    if isinstance(value, Calls):
        # The calls of one turn are made side by side, so their order says nothing.
        value = Calls(
            sorted(value, key=lambda call: json.dumps(call, sort_keys=True, default=float))
        )
    return Reading(value, Role.OTHER, in_call=isinstance(value, Calls))


def _turns_on_prose(readings: list[Reading]) -> bool:
    """Whether the verdict depends on what prose means, which values cannot tell."""
    if not any(reading.prose for reading in readings):
        return False
    nearly_all = _NEARLY_ALL * len(readings)
    if max(Counter((r.outline, *r.prose) for r in readings).values()) >= nearly_all:
        return False
    is_only_prose = not any(reading.plain_values for reading in readings)
    return is_only_prose or max(Counter(r.outline for r in readings).values()) >= nearly_all


def _telling_field(values: list[Any]) -> str | None:
    """Return the one field in which objects differ, or their answer if they do not differ."""
    first = values[0]
    if not isinstance(first, dict) or len(first) < 2:
        return None
    if not all(isinstance(value, dict) and value.keys() == first.keys() for value in values):
        return None
    differing = [name for name in first if any(value[name] != first[name] for value in values)]
    names = differing or [name for name in first if role_of(name) is Role.ANSWER]
    return names[0] if len(names) == 1 else None


def _show(value: Any) -> str | None:
    """Return a value as a few words, or None if it takes more."""
    if isinstance(value, Calls):
        shown = ", ".join(f"{call['name']}({_spell(call['arguments'])})" for call in value)
    else:
        shown = _spell(_innermost(value)[1])
    return shown if 0 < len(shown) <= _LONGEST_SHOWN else None


def _spell(value: Any, is_nested: bool = False) -> str:
    if isinstance(value, dict):
        fields = ", ".join(f"{name}: {_spell(value[name], True)}" for name in sorted(value))
        return f"{{{fields}}}" if is_nested else fields
    if isinstance(value, list):
        return f"[{', '.join(_spell(item, True) for item in value)}]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    # JSON can spell a NUL or half of a surrogate pair, which not every database can hold.
    return " ".join(str(value).replace("\0", " ").split()).encode(errors="replace").decode()
