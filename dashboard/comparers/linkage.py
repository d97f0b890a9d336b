"""Groups the answers of a batch that say the same thing."""

import numpy as np

from dashboard.comparers.scoring import Matrix, copies


def group(similarities: Matrix, threshold: float) -> list[list[int]]:
    """Return the rows of each idea, the largest idea first.

    Groups merge while their mean similarity reaches the threshold (average linkage), so a
    chain of near neighbours cannot join two answers that have nothing in common.
    """
    groups = copies(similarities)
    firsts = [rows[0] for rows in groups]
    links = similarities.take(firsts, axis=0).take(firsts, axis=1)
    links.flat[:: len(links) + 1] = -np.inf
    while links.max() >= threshold:
        a, b = divmod(int(links.argmax()), len(links))
        size_a, size_b = len(groups[a]), len(groups[b])
        links[a] = links[:, a] = (size_a * links[a] + size_b * links[b]) / (size_a + size_b)
        links[b] = links[:, b] = -np.inf
        groups[a], groups[b] = sorted(groups[a] + groups[b]), []
    return sorted(filter(None, groups), key=lambda rows: (-len(rows), rows[0]))
