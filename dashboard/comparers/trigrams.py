"""Counts the distinct character trigrams that each pair of texts shares.

Each gram becomes an integer that also names its text, so one sort brings equal grams together.
"""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.signedinteger]

_MARK_BITS = _FEW = 8
_MARK = (1 << _MARK_BITS) - 1
_ONE_BIT_EACH = [1 << row for row in range(_FEW)]
# Texts times characters, up to which a batch is sorted as a whole.
_MOST_CELLS = 1 << 21
# Long texts are read, and grams counted, this many at a time, which bounds memory.
_SLICE = 1 << 18
_BLOCK = 1 << 15


def shared_counts(distinct: Iterable[str]) -> NDArray[np.float64]:
    """Return the count for each pair; the diagonal has each text's own."""
    # Stored text has no NUL, so padding with it makes a short text one gram of its own.
    texts = [text.ljust(3, "\0") for text in distinct]
    size, bits = len(texts), max(map(_bits_a_character, texts))
    is_small = max(size, _FEW) * sum(map(len, texts)) <= _MOST_CELLS and size <= _MARK
    if not is_small or 3 * bits + _MARK_BITS >= 64:
        return _among_long(texts, bits)
    if size <= _FEW:
        return _among_few(_sorted_keys(texts, bits, _ONE_BIT_EACH), size)
    return _among_many(_sorted_keys(texts, bits, range(1, size + 1)), size)


def _bits_a_character(text: str) -> int:
    return 7 if text.isascii() else int(_codes(text).max()).bit_length()


def _sorted_keys(texts: list[str], bits: int, marks: Iterable[int]) -> Keys:
    """Return every gram with its text's mark in the low byte."""
    keys = _grams("".join(texts), bits)
    keys <<= _MARK_BITS
    start = 0
    for text, mark in zip(texts, marks, strict=False):
        own = keys[start : start + len(text) - 2]  # Grams that span two texts get no mark.
        own |= mark
        start += len(text)
    keys.sort()
    return keys


def _among_few(keys: Keys, size: int) -> NDArray[np.float64]:
    """The usual batch. Each text's mark is one bit, so a byte holds the texts that have a gram."""
    firsts = _changes(keys >> _MARK_BITS).nonzero()[0]
    owners = np.bitwise_or.reduceat(keys.astype(np.uint8), firsts)
    shared: NDArray[np.float64] = np.bincount(owners, minlength=1 << size) @ _pairs_in_sets(size)
    return shared.reshape(size, size)


@cache
def _pairs_in_sets(size: int) -> NDArray[np.float64]:
    """For each set of texts, written as bits, mark the pairs that it holds."""
    holds = (np.arange(1 << size)[:, None] >> np.arange(size)) & 1
    return np.asarray(holds[:, :, None] * holds[:, None, :], np.float64).reshape(-1, size * size)


def _among_many(keys: Keys, size: int) -> NDArray[np.float64]:
    """Each text's mark is its row in a table with a column for each gram."""
    columns = _changes(keys >> _MARK_BITS).cumsum()
    holds = np.zeros((size + 1, columns[-1] + 1), np.float32)
    holds[keys & _MARK, columns] = 1
    return (holds[1:] @ holds[1:].T).astype(np.float64)


def _among_long(texts: Sequence[str], bits: int) -> NDArray[np.float64]:
    grams = [_distinct_grams(text, bits) for text in texts]
    every = _distinct(np.concatenate(grams))
    shared = np.zeros((len(texts), len(texts)))
    for first in range(0, len(every), _BLOCK):
        block = every[first : first + _BLOCK]
        holds = np.zeros((len(texts), len(block)), np.float32)
        for row, own in zip(holds, grams, strict=True):
            inside = own[own.searchsorted(block[0]) : own.searchsorted(block[-1], "right")]
            row[block.searchsorted(inside)] = 1
        shared += holds @ holds.T
    return shared


def _distinct_grams(text: str, bits: int) -> Keys:
    slices = (text[start : start + _SLICE + 2] for start in range(0, len(text) - 2, _SLICE))
    parts = [_distinct(_grams(part, bits)) for part in slices]
    return parts[0] if len(parts) == 1 else _distinct(np.concatenate(parts))


def _codes(text: str) -> NDArray[np.int32]:
    return np.frombuffer(text.encode("utf-32-le"), "<i4")


def _grams(text: str, bits: int) -> Keys:
    """Narrow integers sort twice as fast, so they are used where they leave room for a mark."""
    codes: Keys = _codes(text) if 3 * bits + _MARK_BITS < 32 else _codes(text).astype(np.int64)
    grams = codes[:-2] << bits
    grams |= codes[1:-1]
    grams <<= bits
    grams |= codes[2:]
    return grams


def _distinct(values: Keys) -> Keys:
    values.sort()
    return values[_changes(values)]


def _changes(ordered: Keys) -> NDArray[np.bool_]:
    """Mark the first of each run of equal values."""
    is_first = np.empty(len(ordered), np.bool_)
    is_first[0] = True
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    return is_first
