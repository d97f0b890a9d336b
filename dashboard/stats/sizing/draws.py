"""What to expect from k of a batch's responses, drawn without replacement. All of it is exact."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from dashboard.stats.estimates import Floats

# An idea's number of answers, and how many of them are right.
Idea = tuple[int, int]


@lru_cache(maxsize=16)
def chance_of_any(total: int) -> Floats:
    """Entry [n, k - 1] is the chance that k draws from `total` hold any of n given responses."""
    given, drawn = np.ogrid[: total + 1, :total]
    misses_next = np.maximum(total - given - drawn, 0) / (total - drawn)
    chances: Floats = 1 - misses_next.cumprod(axis=1)
    return chances


def majority_rates(ideas: Sequence[Idea], total: int, unread: Idea = (0, 0)) -> Floats:
    """Return, for k from 1 to `total`, the chance that the largest idea among k draws is right.

    `ideas` has the largest first, and the responses that they leave of `total` cast no vote. Tied
    ideas share the win, and the winner is right as often as its answers are. A draw without any
    idea falls back on its `unread` answers.

    Draws are counted in polynomials, where the coefficient of x^k counts those of k responses.
    """
    if unread[1]:
        voters, chance = sum(size for size, _ in ideas), chance_of_any(total)
        falls_back: Floats = chance[voters + unread[0]] - chance[voters]
        return majority_rates(ideas, total) + falls_back * unread[1] / unread[0]
    right_sizes = [size for size, right in ideas if right]
    if not right_sizes:
        return np.zeros(total)
    (largest, its_right), runner_up = ideas[0], ideas[1][0] if len(ideas) > 1 else 0
    out_of_reach = np.where(np.arange(largest + 1) > runner_up, _ways(largest), 0)
    wins = np.convolve(out_of_reach * its_right / largest, _ways(total - largest))
    for votes in range(1, min(runner_up, right_sizes[0]) + 1):
        rivals = [idea for idea in ideas if idea[0] >= votes]
        others = total - sum(size for size, _ in rivals)
        more = np.convolve(_right_wins(votes, rivals), _ways(others))
        wins[: len(more)] += more
    rates: Floats = np.minimum(wins[1:] / _ways(total)[1:], 1)
    return rates


def _right_wins(votes: int, rivals: Sequence[Idea]) -> Floats:
    """Count the draws from these ideas that a right answer wins with exactly `votes` votes.

    A winner that ties with t others gets 1 / (t + 1), which is the integral of u^t from 0 to 1.
    So each tie multiplies by u, and Gauss's rule integrates that exactly.
    """
    u, weights = _gauss_rule(1 if votes == 1 else (len(rivals) + 1) // 2)
    if votes == 1:
        u = np.ones((1, 1))
    # The draws that have no winner yet, and those that have; each at every value of u.
    draws = np.zeros((2, len(u), votes * len(rivals) + 1))
    draws[0, :, 0] = 1
    for size, right in rivals:
        ways = _ways(size)
        level = ways[votes] * draws[:, :, :-votes]
        # No row outgrows its length, so all of them can be multiplied as one.
        draws = np.convolve(draws.ravel(), ways[:votes])[: draws.size].reshape(draws.shape)
        draws[:, :, votes:] += u * level
        if right:
            draws[1, :, votes:] += right / size * level[0]
    wins: Floats = weights @ draws[1]
    # With one vote each, every answer drawn is in the tie, and no integral is needed.
    return wins / np.maximum(np.arange(len(wins)), 1) if votes == 1 else wins


@cache
def _ways(size: int) -> Floats:
    return np.array([float(math.comb(size, drawn)) for drawn in range(size + 1)])


@cache
def _gauss_rule(points: int) -> tuple[Floats, Floats]:
    """Return a column of points between 0 and 1, and their weights."""
    nodes, weights = np.polynomial.legendre.leggauss(points)
    return (nodes[:, None] + 1) / 2, weights / 2
