"""Reads the parameters of a query string, naming the one that is wrong."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from django.http import QueryDict

from dashboard.common.errors import BadValue
from dashboard.common.values import is_absent, shown, storable

T = TypeVar("T")


def every(parameters: QueryDict, name: str, read: Callable[[str], T]) -> tuple[T, ...]:
    """Read each value of a parameter that may repeat. An empty value counts as absent."""
    try:
        values = parameters.getlist(name)
        return tuple(read(storable(value)) for value in values if not is_absent(value))
    except ValueError as error:
        raise BadValue(name, f"{name}: {error}") from None


def one(parameters: QueryDict, name: str, read: Callable[[str], T]) -> T | None:
    values = every(parameters, name, read) if name in parameters else ()
    return values[-1] if values else None


def one_of(choices: Sequence[str]) -> Callable[[object], str]:
    def read(value: object) -> str:
        word = value.strip().lower() if isinstance(value, str) else ""
        if word not in choices:
            raise ValueError(f"{shown(value)} is not one of: {', '.join(choices)}")
        return word

    return read
