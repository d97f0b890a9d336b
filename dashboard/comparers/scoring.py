"""The scores of `diversity.vendi`, in numpy, for the speed that ingest needs."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dashboard.comparers.trigrams import shared_counts
from diversity.comparers.base import size_of

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Matrix = NDArray[np.float64]

_ROUNDING_ERROR = 1e-12
# Up to this many answers, a call to numpy costs more than the arithmetic does.
_SMALL = 32
_COMPRESSED_FROM_BYTES = 2_000
# How a Zstandard frame begins. As a float it is negative, which no similarity is.
_COMPRESSED = b"\x28\xb5\x2f\xfd"


class Scores(NamedTuple):
    """What is stored of a similarity matrix."""

    vendi: float
    mean_similarity: float
    medoid: int
    # The pairs above the diagonal, row by row, as little-endian float32.
    pairs: bytes


def wording_matrix(texts: Sequence[str]) -> Matrix:
    """Return the Jaccard similarity of each pair's sets of character trigrams."""
    row_of = {text: row for row, text in enumerate(dict.fromkeys(texts))}
    shared = shared_counts(row_of)
    sizes = shared.diagonal()
    matrix: Matrix = shared / (sizes[:, None] + sizes - shared)
    if len(row_of) == len(texts):
        return matrix
    rows = np.array([row_of[text] for text in texts])
    return matrix.take(rows, axis=1).take(rows, axis=0)


def score_all(matrices: Sequence[Matrix]) -> list[Scores]:
    """Score matrices of two or more rows, with ones on their diagonals."""
    by_size = defaultdict(list)
    for matrix in matrices:
        by_size[len(matrix)].append(matrix)
    scored = {
        size: _score_small(alike) if size <= _SMALL else map(_score_large, alike)
        for size, alike in by_size.items()
    }
    return [next(scored[len(matrix)]) for matrix in matrices]


def vendi_scores(eigenvalues: NDArray[np.floating]) -> Matrix:
    """Return the Vendi score of each matrix in a stack, from its eigenvalues."""
    weights = np.where(eigenvalues > _ROUNDING_ERROR, eigenvalues, 0)
    weights /= weights.sum(axis=-1, keepdims=True)
    scores: Matrix = np.exp(-x_log_x(weights).sum(axis=-1)).clip(1, eigenvalues.shape[-1])
    return scores


def x_log_x(values: Matrix) -> Matrix:
    product: Matrix = values * np.log(np.maximum(values, 1e-300))
    return product


def to_stored(pairs: bytes) -> bytes:
    """The pairs of 256 answers take 130 kB, but copies among the answers repeat whole rows."""
    return zstd.compress(pairs, 1) if len(pairs) >= _COMPRESSED_FROM_BYTES else pairs


def from_stored(stored: bytes | memoryview | None) -> bytes:
    pairs = bytes(stored or b"")
    return zstd.decompress(pairs) if pairs.startswith(_COMPRESSED) else pairs


def unpack(pairs: bytes | memoryview) -> Matrix:
    values = np.frombuffer(from_stored(pairs), "<f4")
    size = size_of(len(values))
    matrix = np.eye(size)
    matrix[_above_diagonal(size)] = matrix.T[_above_diagonal(size)] = values
    return matrix


def _score_small(matrices: list[Matrix]) -> Iterator[Scores]:
    stack = np.array(matrices)
    scores = vendi_scores(np.linalg.eigvalsh(stack)).tolist()
    pairs = stack[:, _above_diagonal(stack.shape[1])]
    return map(_scores, scores, stack.sum(axis=2).tolist(), pairs)


def _score_large(matrix: Matrix) -> Scores:
    # Copies add only zeros to the eigenvalues, so one weighted row can stand for them all.
    closest = matrix.argmax(axis=1)
    is_copy = (matrix[closest] == matrix).all(axis=1)
    rows, copies = np.unique(np.where(is_copy, closest, range(len(matrix))), return_counts=True)
    weights = np.sqrt(copies)
    distinct = matrix[rows][:, rows] * np.outer(weights, weights)
    score = float(vendi_scores(np.linalg.eigvalsh(distinct)))
    return _scores(score, matrix.sum(axis=1).tolist(), matrix[_above_diagonal(len(matrix))])


def _scores(vendi: float, row_totals: list[float], pairs: Matrix) -> Scores:
    size = len(row_totals)
    # Rounding keeps a mean of exactly 0.8 from landing a hair under the threshold.
    mean = round((sum(row_totals) - size) / (size * (size - 1)), 12)
    highest = max(row_totals) * (1 - _ROUNDING_ERROR)
    medoid = [total >= highest for total in row_totals].index(True)
    return Scores(vendi, mean, medoid, pairs.astype("<f4").tobytes())


@lru_cache(maxsize=32)
def _above_diagonal(size: int) -> NDArray[np.bool_]:
    return ~np.tri(size, dtype=np.bool_)
