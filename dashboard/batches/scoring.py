"""The scores of `diversity.vendi`, in numpy, for the speed that ingest needs."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from dashboard.batches.trigrams import shared_counts

Matrix = NDArray[np.float64]


def wording_matrix(texts: Sequence[str]) -> Matrix:
    """Return the Jaccard similarity of each pair's sets of character trigrams."""
    shared = shared_counts(texts)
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
