"""The Vendi score: the effective number of different texts in a set.

The metric is Friedman and Dieng's (arXiv:2210.02410): the exponential of the entropy of the
eigenvalues of a similarity matrix. N equal texts score 1, and N unrelated texts score N.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations, count
from typing import TypeVar

from diversity.common.eigenvalues import NEGLIGIBLE, eigenvalues

__all__ = [
    "DEFAULT_THRESHOLD",
    "Similarity",
    "medoid",
    "pairwise_similarity",
    "vendi_score",
    "vendi_score_from_similarity",
]

DEFAULT_THRESHOLD = 1.05
"""A batch that scores below this has collapsed."""

Similarity = Callable[[str, str], float]
"""A symmetric measure of two texts that gives 1 for a text and itself."""

_Item = TypeVar("_Item")
_Grams = Iterable[tuple[str, ...]]

# Cosines computed in single precision are symmetric only to about seven digits.
_SYMMETRY_TOLERANCE = 1e-6
_TIE_TOLERANCE = 1e-12
_ONE = ord("1")


def pairwise_similarity(
    texts: Iterable[str], ngram_size: int = 3, *, similarity: Similarity | None = None
) -> list[list[float]]:
    """Return the similarity of each pair of texts.

    The default is the Jaccard similarity of the sets of character n-grams, with case and spacing
    kept. A text no longer than `ngram_size` is one gram.
    """
    if isinstance(texts, str):
        raise TypeError("texts must be a list of strings, not one string")
    if ngram_size < 1:
        raise ValueError(f"ngram_size must be at least 1, not {ngram_size}")
    if similarity is not None:
        return _compare_pairs(list(texts), similarity)
    return _compare_pairs(_as_bits(_ngrams(text, ngram_size) for text in texts), _jaccard)


def vendi_score(
    texts: Iterable[str],
    ngram_size: int = 3,
    *,
    q: float = 1.0,
    similarity: Similarity | None = None,
) -> float:
    """Return the effective number of different texts: 0.0 for none, otherwise from 1 to N."""
    matrix = pairwise_similarity(texts, ngram_size, similarity=similarity)
    return vendi_score_from_similarity(matrix, q=q)


def vendi_score_from_similarity(matrix: Iterable[Iterable[float]], q: float = 1.0) -> float:
    """Return the Vendi score of a precomputed matrix, such as the cosines of embeddings.

    The higher the order `q` (from 0 to `math.inf`), the less a rare answer counts.
    Raises ValueError unless the matrix is square, symmetric and finite.
    """
    if not q >= 0:
        raise ValueError(f"q must be 0 or more, not {q}")
    rows = _checked(matrix)
    if len(rows) < 2:
        return float(len(rows))
    # Rounding leaves specks, and some kernels leave negatives, where a weight should be zero.
    weights = [value for value in eigenvalues(_scaled(rows)) if value > NEGLIGIBLE * len(rows)]
    if not weights:
        return 0.0
    total = math.fsum(weights)
    return min(_hill_number([weight / total for weight in weights], q), float(len(weights)))


def medoid(matrix: Iterable[Iterable[float]]) -> int:
    """Return the position with the highest summed similarity, the first on a tie."""
    totals = [math.fsum(row) for row in matrix]
    if not totals:
        raise ValueError("an empty matrix has no medoid")
    if not all(map(math.isfinite, totals)):
        raise ValueError("the matrix must be finite")
    best = max(totals)
    return [math.isclose(total, best, rel_tol=_TIE_TOLERANCE) for total in totals].index(True)


def _ngrams(text: str, size: int) -> _Grams:
    if not isinstance(text, str):
        raise TypeError(f"texts must be strings, not {type(text).__name__}")
    if len(text) < size:
        return [tuple(text)]
    # Zipping shifted copies is a third faster than slicing out each gram.
    return zip(*(text[start:] for start in range(size)), strict=False)


def _as_bits(texts: Iterable[_Grams]) -> list[int]:
    """Give each gram of the batch a bit, so that a pair of texts costs two integer operations."""
    bit_of: defaultdict[tuple[str, ...], int] = defaultdict(count().__next__)
    masks = []
    for grams in texts:
        bits = set(map(bit_of.__getitem__, grams))
        digits = bytearray(b"0" * len(bit_of))
        for bit in bits:
            digits[bit] = _ONE
        masks.append(int(digits[::-1], 2))
    return masks


def _jaccard(first: int, second: int) -> float:
    return (first & second).bit_count() / (first | second).bit_count()


def _compare_pairs(
    items: Sequence[_Item], compare: Callable[[_Item, _Item], float]
) -> list[list[float]]:
    matrix = [[1.0] * len(items) for _ in items]
    for i, j in combinations(range(len(items)), 2):
        matrix[i][j] = matrix[j][i] = float(compare(items[i], items[j]))
    return matrix


def _checked(matrix: Iterable[Iterable[float]]) -> list[list[float]]:
    """Return an exactly symmetric copy, or raise ValueError naming the entry at fault."""
    try:
        rows = [[float(value) for value in row] for row in matrix]
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"the matrix must be rows of numbers: {error}") from None
    for i, row in enumerate(rows):
        if len(row) != len(rows):
            raise ValueError(
                f"the matrix must be square: it has {len(rows)} rows, "
                f"but row {i} has {len(row)} entries"
            )
        if not all(map(math.isfinite, row)):
            raise ValueError(f"the matrix must be finite, and row {i} is not")
    for i, j in combinations(range(len(rows)), 2):
        upper, lower = rows[i][j], rows[j][i]
        if not math.isclose(upper, lower, rel_tol=_SYMMETRY_TOLERANCE, abs_tol=_SYMMETRY_TOLERANCE):
            raise ValueError(
                f"the matrix must be symmetric: [{i}][{j}] is {upper}, but [{j}][{i}] is {lower}"
            )
        rows[j][i] = upper
    return rows


def _scaled(rows: list[list[float]]) -> list[list[float]]:
    """Bring the largest entry to 1, so that one absolute tolerance suits every matrix."""
    largest = max(max(map(abs, row)) for row in rows) or 1.0
    return [[value / largest for value in row] for row in rows]


def _hill_number(shares: list[float], q: float) -> float:
    if math.isclose(q, 1.0, rel_tol=1e-8):
        return math.exp(-math.fsum(share * math.log(share) for share in shares))
    largest = max(shares)
    if q == math.inf:
        return 1 / largest
    # Dividing by the largest share keeps a high order from underflowing to zero.
    relative = math.fsum((share / largest) ** q for share in shares)
    return math.exp((q * math.log(largest) + math.log(relative)) / (1 - q))
