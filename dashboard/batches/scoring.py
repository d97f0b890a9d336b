"""The scores of `diversity.vendi`, in numpy, for the speed that ingest needs."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]

_CODE_BITS = 21
# Grams are counted this many at a time, which bounds memory and keeps float32 sums exact.
_BLOCK = 1 << 15
_LONG_TEXT = 1 << 18


def wording_matrix(texts: Sequence[str]) -> Matrix:
    """Return the Jaccard similarity of each pair's sets of character trigrams."""
    shared = _shared_grams(texts)
    sizes = shared.diagonal()
    matrix: Matrix = shared / (sizes[:, None] + sizes - shared)
    return matrix


def vendi(matrix: Matrix) -> float:
    """Return the Vendi Score of a similarity matrix with ones on its diagonal."""
    size = len(matrix)
    if size < 2:
        return float(size)
    weights = [value for value in np.linalg.eigvalsh(matrix).tolist() if value > 1e-12]
    total = sum(weights)
    entropy = -sum(weight / total * math.log(weight / total) for weight in weights)
    return min(max(math.exp(entropy), 1.0), float(size))


def mean_similarity(matrix: Matrix) -> float:
    """Return the mean over pairs. There must be at least two texts."""
    size = len(matrix)
    # Rounding keeps a mean of exactly 0.8 from landing a hair under the threshold.
    return round((float(matrix.sum()) - size) / (size * (size - 1)), 12)


def pack(matrix: Matrix) -> bytes:
    """Return the pairs above the diagonal, row by row, as little-endian float32."""
    return matrix[_pairs(len(matrix))].astype("<f4").tobytes()


def unpack(packed: bytes | memoryview) -> Matrix:
    pairs = np.frombuffer(packed, "<f4")
    size = (1 + math.isqrt(1 + 8 * len(pairs))) // 2
    matrix = np.eye(size)
    matrix[_pairs(size)] = matrix.T[_pairs(size)] = pairs
    return matrix


@lru_cache(maxsize=32)
def _pairs(size: int) -> tuple[NDArray[np.intp], ...]:
    return np.triu_indices(size, 1)


def _shared_grams(texts: Sequence[str]) -> Matrix:
    """Count the grams that each pair shares, by sorting all of them once with their owners."""
    grams, lengths = _grams(texts)
    owner_bits = len(texts).bit_length()
    if int(grams.max()).bit_length() + owner_bits > 63:
        grams = np.unique(grams, return_inverse=True)[1]
    grams <<= owner_bits
    grams |= np.repeat(np.arange(len(texts), dtype=np.int16), lengths)
    if int(grams.max()) < 1 << 31:
        grams = grams.astype(np.int32)  # Sorts twice as fast.
    grams.sort()
    owners = (grams & ((1 << owner_bits) - 1)).astype(np.int16)
    grams >>= owner_bits
    columns = np.zeros(len(grams), np.int32)
    np.cumsum(grams[1:] != grams[:-1], out=columns[1:])
    return _count_pairs(owners, columns, len(texts))


def _count_pairs(owners: NDArray[np.int16], columns: NDArray[np.int32], size: int) -> Matrix:
    shared = np.zeros((size, size))
    total, start = int(columns[-1]) + 1, 0
    for first in range(0, total, _BLOCK):
        width = min(_BLOCK, total - first)
        end = columns.searchsorted(np.int32(first + width))
        holds = np.zeros((size, width), np.float32)
        holds[owners[start:end], columns[start:end] - first] = 1
        shared += holds @ holds.T
        start = int(end)
    return shared


def _grams(texts: Sequence[str]) -> tuple[NDArray[np.signedinteger], list[int]]:
    """Return every text's trigrams as integers, end to end, and how many each text has."""
    # Stored text has no NUL, so padding with it makes a short text one gram of its own.
    padded = [text.ljust(3, "\0") for text in texts]
    if sum(map(len, padded)) > _LONG_TEXT:
        parts = [_distinct_trigrams(text) for text in padded]
    else:
        joined = "".join(padded)
        grams, parts, start = _trigrams(joined, 7 if joined.isascii() else None), [], 0
        for text in padded:
            parts.append(grams[start : start + len(text) - 2])
            start += len(text)
    return np.concatenate(parts), [len(part) for part in parts]


def _distinct_trigrams(text: str) -> NDArray[np.int64]:
    """Drop repeats slice by slice, so that a long answer takes little memory."""
    starts = range(0, len(text) - 2, _LONG_TEXT)
    slices = (np.sort(_trigrams(text[at : at + _LONG_TEXT + 2], _CODE_BITS)) for at in starts)
    return np.concatenate([grams[np.r_[True, grams[1:] != grams[:-1]]] for grams in slices])


def _trigrams(text: str, bits: int | None) -> NDArray[np.int64]:
    codes = np.frombuffer(text.encode("utf-32-le"), "<u4").astype(np.int64)
    bits = bits or int(codes.max()).bit_length()
    return (codes[:-2] << 2 * bits) | (codes[1:-1] << bits) | codes[2:]
