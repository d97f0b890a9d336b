"""How a student was asked, and what that took. It goes beside the answer, a plain string."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from diversity.formats.usage import read_usage
from diversity.records import plain

__all__ = ["note_settings", "note_usage"]

_of_this_phase: ContextVar[dict[str, Any]] = ContextVar("diversity.usage")


def note_usage(usage: object = None, finish_reason: str | None = None) -> None:
    """Call this inside `call_model` to add a call's tokens and cost to the student's response.

    `usage` is any provider's usage object, or a dict with any of `input_tokens`, `output_tokens`
    and `cost`. Several calls for one answer add up, and the last finish reason counts.
    """
    noted = _of_this_phase.get({})
    for name, amount in read_usage(plain(usage)).items():
        noted[name] = noted.get(name, 0) + amount
    if finish_reason:
        noted["finish_reason"] = plain(finish_reason)


def note_settings(
    *,
    model: str | None = None,
    temperature: float | None = None,
    top_p: float | None = None,
    system_prompt: str | None = None,
    max_tokens: int | None = None,
    response_id: str | None = None,
    cached: bool | None = None,
) -> None:
    """Call this inside `call_model` to record how the student was asked. None changes nothing.

    `response_id` is the provider's id of its answer, and `cached` says that a cache gave it.
    """
    settings = {"temperature": temperature, "top_p": top_p, "system_prompt": system_prompt}
    settings |= {"model": model, "max_tokens": max_tokens}
    given = settings | {"response_id": response_id, "cached": cached}
    _of_this_phase.get({}).update({k: plain(v) for k, v in given.items() if v is not None})


@contextmanager
def collecting_usage() -> Iterator[dict[str, Any]]:
    noted: dict[str, Any] = {}
    token = _of_this_phase.set(noted)
    try:
        yield noted
    finally:
        _of_this_phase.reset(token)
