"""Measures JSON without parsing it, since parsed it can take forty times its length in memory.

Its size is its number of keys and values, each of which follows a comma, a colon or a bracket.
"""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dashboard.common.errors import TooLarge
from dashboard.common.limits import VALUES_A_RECORD

_MARKS = ",:[{"
_PIECE_CHARACTERS = 1 << 18


class Extent(NamedTuple):
    # None if the text ends before its brackets balance.
    length: int | None
    values: int


def loads(text: str, **options: Any) -> Any:
    """Like `json.loads`, but raises TooLarge for more than a record may hold."""
    if is_past(VALUES_A_RECORD, text):
        raise TooLarge(too_many_values("the JSON"))
    return json.loads(text, **options)


def too_many_values(what: str, limit: int = VALUES_A_RECORD) -> str:
    return f"{what} is past the limit of {limit:,} keys and values"


def most_values(text: str) -> int:
    """A quick upper bound, which also counts the punctuation inside strings."""
    return sum(map(text.count, _MARKS))


def is_past(limit: int, text: str) -> bool:
    return len(text) > limit and exceeds(limit, pieces(text))


def exceeds(limit: int, chunks: Iterable[str]) -> bool:
    values = 0
    for codes in _outside_strings(chunks):
        values += _count(codes)
        if values > limit:
            return True
    return False


def extent(chunks: Iterable[str]) -> Extent:
    """Measure the object or array that the text starts with."""
    length = values = depth = 0
    for codes in _outside_strings(chunks):
        steps = _among(codes, "[{").view(np.int8) - _among(codes, "]}").view(np.int8)
        depths = depth + np.cumsum(steps, dtype=np.int32)
        if depths.min() <= 0:
            end = int(np.argmax(depths <= 0)) + 1
            return Extent(length + end, values + _count(codes[:end]))
        length, values, depth = length + len(codes), values + _count(codes), int(depths[-1])
    return Extent(None, values)


def pieces(text: str) -> Iterator[str]:
    return (text[at : at + _PIECE_CHARACTERS] for at in range(0, len(text), _PIECE_CHARACTERS))


def _outside_strings(chunks: Iterable[str]) -> Iterator[NDArray[np.uint8]]:
    """Yield a byte for each character, which is zero inside a string."""
    is_inside, escape = False, b""
    for chunk in filter(None, chunks):
        data = escape + chunk.encode("ascii", "replace")
        data = data.replace(b"\\\\", b"__").replace(b'\\"', b"__")[len(escape) :]
        codes = np.frombuffer(data, np.uint8)
        inside = np.logical_xor.accumulate(codes == ord('"')) ^ is_inside
        is_inside, escape = bool(inside[-1]), b"\\" if data.endswith(b"\\") else b""
        yield codes * ~inside


def _among(codes: NDArray[np.uint8], characters: str) -> NDArray[np.bool_]:
    found: NDArray[np.bool_] = np.any([codes == ord(each) for each in characters], axis=0)
    return found


def _count(codes: NDArray[np.uint8]) -> int:
    return int(np.count_nonzero(_among(codes, _MARKS)))
