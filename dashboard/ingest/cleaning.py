"""The one step that makes any parsed value safe to store and to write out again."""

from collections.abc import Collection
from typing import Any

from dashboard.common.errors import BadValue
from dashboard.common.limits import LABEL_CHARACTERS, NESTING_LEVELS
from dashboard.common.values import is_absent, is_storable, storable
from diversity.formats.values import Fields, field_name, finite, unless_equal

__all__ = ["Fields", "clean", "field_name", "finite", "names_in", "split", "too_deep"]

_CONTAINERS = (dict, list)


def clean(record: Fields) -> Fields:
    """Replace the characters that cannot be stored, and refuse deep nesting."""
    if _is_plainly_clean(record, 1):
        return record
    keys = map(storable, record)
    return {key: _clean(value, 2, key) for key, value in zip(keys, record.values(), strict=True)}


def names_in(record: Fields) -> set[str]:
    """Return the proper names of the fields that have a value."""
    return {field_name(key) for key, value in record.items() if not is_absent(value)}


def split(record: Fields, known: Collection[str]) -> tuple[Fields, Fields]:
    """Return the known fields that have a value, by their proper names, and the others as sent."""
    found: Fields = {}
    others = {}
    for key, value in record.items():
        name = key if key in known else field_name(key)
        if name not in known:
            others[key] = value
        elif not is_absent(value) or (name == "response" and name not in found):
            if name in found and not is_absent(found[name]) and found[name] != value:
                raise BadValue(name, f"{name} is given twice, with different values")
            found[name] = value
    return found, others


def too_deep(field: str | None) -> BadValue:
    return BadValue(field, f"nesting is past the limit of {NESTING_LEVELS} levels")


def _is_plainly_clean(container: Fields | list[Any], level: int) -> bool:
    """Nearly every record is, and looking costs less than copying."""
    if level > NESTING_LEVELS:
        return False
    for item in (
        ["".join(container), *container.values()] if isinstance(container, dict) else container
    ):
        if isinstance(item, str):
            if not is_storable(item):
                return False
        elif isinstance(item, _CONTAINERS) and not _is_plainly_clean(item, level + 1):
            return False
    return True


def _clean(value: Any, level: int, field: str) -> Any:
    if isinstance(value, str):
        return storable(value)
    if not isinstance(value, dict | list):
        return value
    if level > NESTING_LEVELS:
        raise too_deep(field[:LABEL_CHARACTERS])
    if isinstance(value, list):
        return unless_equal(value, [_clean(item, level + 1, field) for item in value])
    members = {storable(key): _clean(item, level + 1, field) for key, item in value.items()}
    return unless_equal(value, members)
