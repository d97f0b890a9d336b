"""Small readers for JSON whose shape is not known yet."""

import json
import math
from functools import lru_cache
from typing import Any

Fields = dict[str, Any]

_LONGEST_NAME = 200
_MISSING = frozenset({"nan", "n/a", "na", "#n/a", "<na>", "none", "null", "nil", "-", "–", "—"})


def field_name(key: str) -> str:
    """Return a key as a run record spells it, whatever its case and spacing."""
    return _field_name(key) if len(key) <= _LONGEST_NAME else key


def is_missing_number(value: object) -> bool:
    """Tell whether a value is how some program or person writes that there is no number."""
    if isinstance(value, str):
        return value.strip().lower() in _MISSING
    return isinstance(value, float) and math.isnan(value)


def first(fields: object, *names: str) -> Any:
    """Return the first of these fields that has a value. SDKs write null for an absent one."""
    if isinstance(fields, dict):
        for name in names:
            if name in fields and fields[name] is not None:
                return fields[name]
    return None


def word(fields: object, *names: str) -> str:
    value = first(fields, *names)
    return value if isinstance(value, str) else ""


def as_list(value: object) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def as_text(value: object) -> str:
    """Return text as it is, and any other value as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    return as_json(value)


def as_json(value: object) -> str:
    # Writers of JSON differ in key order, and a record sent again must give the same text.
    return json.dumps(finite(value), ensure_ascii=False, sort_keys=True)


def finite(value: Any) -> Any:
    """Replace NaN and infinities, which JSON cannot hold, with null."""
    if isinstance(value, dict):
        return unless_equal(value, {key: finite(item) for key, item in value.items()})
    if isinstance(value, list):
        return unless_equal(value, [finite(item) for item in value])
    return None if isinstance(value, float) and not math.isfinite(value) else value


def unless_equal(original: Any, copy: Any) -> Any:
    """Drop a copy in which nothing changed, since long lists such as logprobs take much memory."""
    return original if copy == original else copy


@lru_cache(maxsize=1024)
def _field_name(key: str) -> str:
    return "_".join(key.lower().replace("-", " ").split())
