"""What a reader of any format hands to the pipeline."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from dashboard.common.db import chunked_by_size
from dashboard.common.errors import BadValue, Code

VALUES_AT_ONCE = 1_000_000


@dataclass(slots=True)
class Item:
    """One would-be record: a parsed value, or the reason why it could not be parsed."""

    value: object = None
    error: BadValue | None = None
    line: int = 0
    # Tells apart records with neither id nor time; see `RunRecord.place`.
    place: str = ""
    # At least as many as the keys and values that it holds, where the reader has counted.
    most_values: int = 0
    # See `RunRecord.uid`; and whether the record takes the place of a batch with other content.
    uid: str = ""
    replaces: bool = False


class Malformed(BadValue):
    """The bytes at this place are not a value at all."""

    def __init__(self, message: str) -> None:
        super().__init__(None, message, Code.MALFORMED)


class CutOff(Malformed):
    """The text ends inside the value."""


class Oversized(BadValue):
    """The value is too large to be parsed."""

    def __init__(self, message: str) -> None:
        super().__init__(None, message)


def in_parts(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Group items so that few parsed values are in memory at once. Most requests are one part."""
    return chunked_by_size(items, lambda item: item.most_values, VALUES_AT_ONCE)
