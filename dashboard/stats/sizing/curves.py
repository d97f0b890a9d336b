"""Ideas, right answers and cost for each number of answers, drawn without replacement."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import numpy as np

from dashboard.stats import estimates
from dashboard.stats.answers import Answers
from dashboard.stats.estimates import FEWEST_TASKS, Estimate, Floats, Mask

# SQL for the work that one batch causes. Small batches vote in few ways, each worked out once.
COST = (
    "20 + COALESCE(3 * size, 0)"
    " + CASE WHEN grade = 'mixed' AND size > 8 THEN 20 * size + 0.1 * size * size ELSE 0 END"
)
# The share of the graded batches that must have ideas, for their majorities to stand for all.
_NEARLY_ALL = 0.9
# An idea's number of answers, and how many of them are right.
Idea = tuple[int, int]


@dataclass(frozen=True)
class Row:
    size: int
    ideas: Estimate | None
    distinct_items: Estimate | None
    pass_rate: Estimate | None
    # What that many answers take, for each of `answers.SPENDING`.
    spent: dict[str, float | None]


@dataclass(frozen=True)
class Curves:
    """Each table has a row for each batch and a column for each size, or NaN all along the row.

    So the same batches stand behind every size, and sizes can be compared.
    """

    answers: Answers
    largest: int
    ideas: Floats
    distinct_items: Floats
    passes: Floats
    spent_an_answer: dict[str, float | None]
    # Batches that are left out for having fewer answers than `largest`.
    too_small: int

    def row(self, size: int) -> Row:
        tasks = self.answers.sample.tasks
        return Row(
            size,
            estimates.mean(self.ideas[:, size - 1], tasks, (0, size)),
            estimates.mean(self.distinct_items[:, size - 1], tasks),
            estimates.share(self.passes[:, size - 1], tasks),
            {name: each and each * size for name, each in self.spent_an_answer.items()},
        )

    @cached_property
    def majority_rates(self) -> Floats | None:
        """How often the vote of each size is right, as `votes.right_share` defines it."""
        answers, graded = self.answers, ~np.isnan(self.passes[:, 0])
        voted = np.flatnonzero(graded & answers.has_ideas).tolist()
        if not voted or len(voted) < _NEARLY_ALL * graded.sum():
            return None
        found, rates = answers.ideas, cache(majority_rates)
        ideas = list(zip(found.size.tolist(), found.right.tolist(), strict=True))
        starts = found.batch.searchsorted(np.arange(answers.sample.size + 1)).tolist()
        is_unread, total = answers.choice == 0, np.zeros(self.largest)
        unread, its_right = (
            answers.total(is_unread),
            answers.total(is_unread & (answers.right == 1)),
        )
        for batch in voted:
            own = tuple(sorted(ideas[starts[batch] : starts[batch + 1]], reverse=True))
            spare = int(unread[batch]), int(its_right[batch])
            total += rates(own, int(answers.size[batch]), spare)[: self.largest]
        return total / len(voted)

    def new_items(self, size: int) -> float | None:
        """How many items the last of this many answers brings that the others lack."""
        totals = self.distinct_items[~np.isnan(self.distinct_items[:, 0])]
        return float(np.diff(totals, prepend=0)[:, size - 1].mean()) if len(totals) else None

    @property
    def partly_graded(self) -> int:
        """Batches that are left out of the rates because grading left some answer undecided."""
        answers = self.answers
        was_tried = answers.total(~np.isnan(answers.right)) > 0
        return int((was_tried & ~answers.is_graded & ~answers.sample.may_stop_early).sum())

    @property
    def unmatched(self) -> int:
        """Answers that count as not right because `expected` could not settle them."""
        return self.answers.outcomes.calls.undecided


def work_out(answers: Answers) -> Curves:
    is_known = answers.has_ideas | answers.is_graded
    graded_tasks = estimates.distinct(answers.sample.tasks[answers.is_graded])
    deciding = answers.is_graded if graded_tasks >= FEWEST_TASKS else is_known
    # The largest size that half of the batches reach.
    sizes = np.sort(answers.size[deciding])
    largest = int(sizes[len(sizes) // 2]) if len(sizes) else 0
    reaches = is_known & (answers.size >= largest)
    graded = reaches & answers.is_graded
    ideas, passes = _ideas_and_passes(answers, reaches, largest)
    ideas[~(reaches & answers.has_ideas)], passes[~graded] = np.nan, np.nan
    return Curves(
        answers=answers,
        largest=largest,
        ideas=ideas,
        distinct_items=_distinct_items(answers, reaches & answers.has_ideas, largest),
        passes=passes,
        spent_an_answer={name: _spent(answers, name, reaches) for name in answers.spent},
        too_small=int((is_known & ~reaches).sum()),
    )


def _ideas_and_passes(answers: Answers, among: Mask, largest: int) -> tuple[Floats, Floats]:
    found, right = answers.ideas, answers.total(answers.right == 1).astype(np.intp)
    ideas, passes = np.zeros((2, answers.sample.size, largest))
    for size in np.unique(answers.size[among]).tolist():
        chance, of_size = chance_of_any(size)[:, :largest], among & (answers.size == size)
        passes[of_size] = chance[right[of_size]]
        # How many ideas of each size each of these batches has.
        theirs, row = of_size[found.batch], np.cumsum(of_size) - 1
        cells = row[found.batch[theirs]] * (size + 1) + found.size[theirs]
        counts = np.bincount(cells, minlength=of_size.sum() * (size + 1)).reshape(-1, size + 1)
        ideas[of_size] = counts @ chance
    return ideas, passes


def _distinct_items(answers: Answers, among: Mask, largest: int) -> Floats:
    """Like an idea, an item turns up if any of the answers that give it is drawn."""
    table = np.full((answers.sample.size, largest), np.nan)
    stored = answers.sample.parsed("items_by_givers")
    for batch in np.flatnonzero(among & stored.map(bool).array(np.bool_)).tolist():
        by_givers, chance = (
            stored.values[stored.codes[batch]],
            chance_of_any(answers.size[batch]),
        )
        table[batch] = by_givers @ chance[1 : len(by_givers) + 1, :largest]
    return table


def _spent(answers: Answers, name: str, among: Mask) -> float | None:
    """The mean for one answer, over the batches in which every usable answer has it."""
    values = answers.spent[name]
    has_any = answers.total(~np.isnan(values)) > 0
    totals = answers.total(np.where(answers.is_usable, values, np.nan_to_num(values)))
    is_known = among & has_any & ~np.isnan(totals)
    return float((totals[is_known] / answers.size[is_known]).mean()) if is_known.any() else None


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
