"""The eigenvalues of a symmetric matrix whose largest entry is 1, in plain Python."""

import math
import sys
from operator import mul

NEGLIGIBLE = 1e-13


def eigenvalues(rows: list[list[float]]) -> list[float]:
    """Return them in no order."""
    return _by_shifted_qr(*_tridiagonal(rows))


def _tridiagonal(rows: list[list[float]]) -> tuple[list[float], list[float]]:
    """Return the diagonal, and the entries beside it, that Householder reflections leave."""
    diagonal, beside = [], []
    while rows:
        corner, *edge = rows[0]
        rows = [row[1:] for row in rows[1:]]
        diagonal.append(corner)
        length = math.hypot(*edge)
        beside.append(length)
        if length > sys.float_info.epsilon:
            edge[0] += math.copysign(length, edge[0])
            size = math.hypot(*edge)
            rows = _reflected(rows, [value / size for value in edge])
    return diagonal, beside[:-1]


def _reflected(rows: list[list[float]], normal: list[float]) -> list[list[float]]:
    """Return HAH, where H reflects in the plane with this unit normal."""
    image = [sum(map(mul, row, normal)) for row in rows]
    along = sum(map(mul, image, normal))
    across = [2 * (value - along * n) for value, n in zip(image, normal, strict=True)]
    return [
        [value - (own_n * a + own_a * n) for value, n, a in zip(row, normal, across, strict=True)]
        for row, own_n, own_a in zip(rows, normal, across, strict=True)
    ]


def _by_shifted_qr(diagonal: list[float], beside: list[float]) -> list[float]:
    """Split off one eigenvalue after another. With Wilkinson's shift this always converges."""
    tolerance = sys.float_info.epsilon * max(map(abs, [*diagonal, *beside]))
    end = len(diagonal) - 1
    while end:
        start = end
        while start and abs(beside[start - 1]) > tolerance:
            start -= 1
        if start == end:
            end -= 1
        else:
            _qr_step(diagonal, beside, start, end)
    return diagonal


def _qr_step(diagonal: list[float], beside: list[float], start: int, end: int) -> None:
    """Rotate the shifted first column into place, and chase the bulge off the block's end."""
    half_gap, last = (diagonal[end - 1] - diagonal[end]) / 2, beside[end - 1]
    spread = half_gap + math.copysign(math.hypot(half_gap, last), half_gap)
    shift = diagonal[end] - last * last / spread
    lead, bulge = diagonal[start] - shift, beside[start]
    for at in range(start, end):
        radius = math.hypot(lead, bulge)
        cos, sin = (lead / radius, bulge / radius) if radius else (1.0, 0.0)
        if at > start:
            beside[at - 1] = radius
        gap, between = diagonal[at + 1] - diagonal[at], beside[at]
        moved = sin * (sin * gap + 2 * cos * between)
        diagonal[at] += moved
        diagonal[at + 1] -= moved
        lead = beside[at] = cos * sin * gap + (cos * cos - sin * sin) * between
        if at + 1 < end:
            bulge = sin * beside[at + 1]
            beside[at + 1] *= cos
