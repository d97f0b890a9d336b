"""Joins answers that are alike enough into ideas."""

import math
from collections import defaultdict
from collections.abc import Sequence


def square(pairs: Sequence[float], size: int) -> list[list[float]]:
    """Return the matrix that has these pairs above its diagonal, row by row."""
    rows: list[list[float]] = []
    start = 0
    for at in range(size):
        end = start + size - at - 1
        rows.append([*[row[at] for row in rows], 1.0, *pairs[start:end]])
        start = end
    return rows


def group(similarities: Sequence[Sequence[float]], threshold: float) -> list[list[int]]:
    """Return the rows of each idea, the largest idea first.

    Groups merge while their mean similarity reaches the threshold (average linkage), so a
    chain of near neighbours cannot join two answers that have nothing in common.
    """
    groups = _copies(similarities)
    firsts = [rows[0] for rows in groups]
    links = [[similarities[row][column] for column in firsts] for row in firsts]
    for at, row in enumerate(links):
        row[at] = -math.inf
    # A mean is never above both its parts, so a row's closest link can only fall. It is
    # therefore looked for again only when that row seems to be the next to merge.
    closest = list(map(max, links))
    while (highest := max(closest)) >= threshold:
        a = closest.index(highest)
        closest[a] = max(links[a])
        if closest[a] < highest:
            continue
        b = links[a].index(closest[a])
        size_a, size_b = len(groups[a]), len(groups[b])
        links[a] = [
            (size_a * to_a + size_b * to_b) / (size_a + size_b)
            for to_a, to_b in zip(links[a], links[b], strict=True)
        ]
        for row, link in zip(links, links[a], strict=True):
            row[a], row[b] = link, -math.inf
        closest[b] = -math.inf
        groups[a], groups[b] = sorted(groups[a] + groups[b]), []
    return sorted(filter(None, groups), key=lambda rows: (-len(rows), rows[0]))


def _copies(similarities: Sequence[Sequence[float]]) -> list[list[int]]:
    """Return the rows in groups of equal ones, which is what copies of one answer have."""
    groups = defaultdict(list)
    for position, row in enumerate(similarities):
        groups[tuple(row)].append(position)
    return list(groups.values())
