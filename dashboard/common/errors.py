"""Errors whose message is written for the person who sent the input."""

from enum import StrEnum


class Code(StrEnum):
    """Why a record or a grade is rejected. Programs rely on these; docs/records.md lists them."""

    INVALID = "invalid"
    MALFORMED = "malformed"
    CONFLICT = "conflict"
    TOO_MANY_DOMAINS = "too_many_domains"
    UNKNOWN_BATCH = "unknown_batch"
    NO_RESPONSES = "no_responses"


class BadValue(ValueError):
    """One field of a record, or one parameter of a request, cannot be used."""

    def __init__(self, field: str | None, message: str, code: Code = Code.INVALID) -> None:
        super().__init__(message)
        self.field = field
        self.code = code

    def __reduce__(self) -> tuple[object, ...]:
        return BadValue, (self.field, str(self), self.code)


class Unreadable(ValueError):
    """A whole body or file cannot be read."""


class TooLarge(ValueError):
    """A whole request is past a limit."""


class Busy(Exception):
    """The server cannot take this request now, but soon will."""
