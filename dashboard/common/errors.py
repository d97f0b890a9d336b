"""Errors whose message is written for the person who sent the input."""


class BadValue(ValueError):
    """One field of a record, or one parameter of a request, cannot be used."""

    def __init__(self, field: str | None, message: str) -> None:
        super().__init__(message)
        self.field = field


class Unreadable(ValueError):
    """A whole body or file cannot be read."""


class TooLarge(ValueError):
    """A whole request is past a limit."""


class Busy(Exception):
    """The server cannot take this request now, but soon will."""
