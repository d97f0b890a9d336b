"""What a plan would have given on each batch of a fan-out, its cost, and which plans to try.

A draw is a choice among a batch's answers. Draws and ideas are both sets of bits, one for each
answer, so the votes for an idea are the bits that the two have in common.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations, islice, product
from random import Random
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dashboard.stats.estimates import Floats, Mask
from dashboard.stats.plans.fanouts import FanOut
from dashboard.stats.sizing.votes import right_share

_CELLS_AT_ONCE = 400_000
# Where a plan has too many draws to count them all, this many stand for them.
_FEWEST_DRAWS, _MOST_DRAWS = 20, 300
_MOST_PLANS = 4096
# A search grows mixes of up to so many calls, from so many students, and so many at a time.
_LARGEST_MIX, _MOST_STUDENTS, _KEPT = 15, 20, 2
_ROUNDING = 1e-9


class Plan(NamedTuple):
    # The samples of each student, in the order of the fan-out's `calls`.
    samples: tuple[int, ...]
    # If given, only so many of those calls are made, picked at random for each task.
    at_random: int | None = None

    @property
    def size(self) -> int:
        return self.at_random or sum(self.samples)


@dataclass(frozen=True)
class Priced:
    plan: Plan
    cost: float
    # For each batch, the chance that the vote is right; without grades, the ideas to expect.
    values: Floats
    # Whether every possible draw was counted.
    is_exact: bool


class Pricer:
    """Prices plans on the batches `among` those of a fan-out."""

    def __init__(self, fanout: FanOut, prices: Floats, among: Mask | slice = slice(None)) -> None:
        answers, places = fanout.answers, fanout.places[among]
        self.most, self.is_graded = tuple(fanout.calls.values()), fanout.is_graded
        self._prices, (self._batches, seats) = prices, places.shape
        self._word = np.dtype(f"<u{next((n for n in (1, 2, 4) if seats <= 8 * n), 8)}")
        self._words = math.ceil(seats / 8 / self._word.itemsize)
        ends = list(accumulate(self.most))
        self._pools = [
            [1 << seat for seat in range(end - count, end)]
            for end, count in zip(ends, self.most, strict=True)
        ]
        choice, is_right = answers.choice[places], answers.right[places] == 1
        choices = choice.max(axis=1) + 1
        # Without a right answer, no plan is right.
        choices[~is_right.any(axis=1) & self.is_graded] = 0
        self._groups = []
        for count in np.unique(choices[choices > 0]).tolist():
            rows = np.flatnonzero(choices == count)
            gave = np.array([self._packed(choice[rows] == each) for each in range(count)])
            self._groups.append((rows, gave, gave & self._packed(is_right[rows])))
        # The work that one draw causes.
        self.cells = max(int(choices.sum()) * self._words, 1)

    def price(self, plans: Sequence[Plan], budget: float) -> list[Priced]:
        """Count every draw of the plans that have the fewest, as far as the budget reaches."""
        if not plans:
            return []
        ways = [math.prod(math.comb(len(p), k) for p, k in self._picks(plan)) for plan in plans]
        # Making a draw is work too, however few the batches.
        affordable = budget / (self.cells + 200)
        allowed = max(affordable / len(plans), _FEWEST_DRAWS)
        allowed = max(ways) if sum(ways) <= affordable else allowed
        draws = [
            self._every_draw(plan)
            if count <= allowed
            else list(islice(self._random_draws(plan), int(min(allowed, _MOST_DRAWS))))
            for plan, count in zip(plans, ways, strict=True)
        ]
        return [
            Priced(plan, self._cost(plan), values, count <= allowed)
            for plan, values, count in zip(plans, self._means(draws), ways, strict=True)
        ]

    def _cost(self, plan: Plan) -> float:
        # Rounded, so that plans of one price tie.
        return float(f"{self._prices @ plan.samples * plan.size / sum(plan.samples):.10g}")

    def _picks(self, plan: Plan) -> list[tuple[list[int], int]]:
        if plan.at_random:
            return [([bit for pool in self._pools for bit in pool], plan.at_random)]
        return [pick for pick in zip(self._pools, plan.samples, strict=True) if pick[1]]

    def _every_draw(self, plan: Plan) -> list[int]:
        each = [map(sum, combinations(pool, count)) for pool, count in self._picks(plan)]
        return list(map(sum, product(*each)))

    def _random_draws(self, plan: Plan) -> Iterator[int]:
        chance = Random(0)
        hands = [_dealt(pool, count, chance) for pool, count in self._picks(plan)]
        return map(sum, zip(*hands, strict=True))

    def _packed(self, is_set: Mask) -> NDArray[Any]:
        packed = np.zeros((len(is_set), self._words * self._word.itemsize), np.uint8)
        packed[:, : math.ceil(is_set.shape[1] / 8)] = np.packbits(is_set, 1, bitorder="little")
        return packed.view(self._word)

    def _means(self, draws: list[list[int]]) -> Floats:
        """Return a row for each plan, with the mean over its draws for each batch."""
        width, counts = self._words * self._word.itemsize, np.array(list(map(len, draws)))
        raw = b"".join(draw.to_bytes(width, "little") for some in draws for draw in some)
        drawn = np.frombuffer(raw, self._word).reshape(-1, self._words)
        means, starts = np.zeros((len(draws), self._batches)), np.cumsum(counts) - counts
        for rows, gave, right in self._groups:
            step = max(_CELLS_AT_ONCE // (len(gave) * len(drawn)), 1)
            for part in (slice(at, at + step) for at in range(0, len(rows), step)):
                votes = _in_common(gave[:, part], drawn)
                if self.is_graded:
                    values = right_share(votes, _in_common(right[:, part], drawn))
                else:
                    values = (votes[1:] > 0).sum(axis=0, dtype=np.float64)
                means[:, rows[part]] = (np.add.reduceat(values, starts, axis=1) / counts).T
        return means


def _in_common(sets: NDArray[Any], draws: NDArray[Any]) -> NDArray[Any]:
    """Count the bits that each of a table of sets has in common with each draw."""
    words = range(draws.shape[1])
    first, *others = (np.bitwise_count(sets[:, :, at, None] & draws[:, at]) for at in words)
    # A byte cannot count 256 votes.
    counts: NDArray[Any] = sum(others, first.astype(np.uint16)) if others else first
    return counts


def _dealt(pool: list[int], count: int, chance: Random) -> Iterator[int]:
    """Yield random draws in which every answer comes up equally often."""
    while True:
        ring = list(accumulate(chance.sample(pool, len(pool)) * 2, initial=0))
        for start in chance.sample(range(len(pool)), len(pool)):
            yield ring[start + count] - ring[start]


def frontier(plans: Iterable[Priced], among: Mask | slice = slice(None)) -> list[Priced]:
    """Return the plans that beat every cheaper one on these batches, cheapest first."""
    rated = [(round(float(each.values[among].mean()), 12), each) for each in plans]
    rated.sort(key=lambda entry: (entry[1].cost, -entry[0], entry[1].plan.size))
    found, best = [], -math.inf
    for value, each in rated:
        if value > best + _ROUNDING:
            found.append(each)
            best = value
    return found


def every_plan(pricer: Pricer, budget: float) -> list[Plan] | None:
    """Return all plans, if every draw of them can be counted."""
    draws, plans = 2 ** sum(pricer.most), math.prod(most + 1 for most in pricer.most)
    # To keep a plan's result for each batch is dearer than to count a draw.
    if plans > _MOST_PLANS or (draws + 10 * plans) * (pricer.cells + 200) > budget:
        return None
    return [Plan(samples) for samples in product(*(range(n + 1) for n in pricer.most))][1:]


def likely_plans(pricer: Pricer, budget: float) -> list[Plan]:
    """Return today's plan, each student alone, and mixes that were grown a call at a time."""
    most, nobody = pricer.most, Plan((0,) * len(pricer.most))
    singles = pricer.price([_more(nobody, at) for at in range(len(most))], budget / _LARGEST_MIX)
    ranked = sorted(singles, key=lambda each: -each.values.mean())
    worthy = [each.plan.samples.index(1) for each in (*frontier(singles), *ranked)]
    students = list(dict.fromkeys(worthy))[:_MOST_STUDENTS]
    found = [_more(nobody, at, count) for at in students for count in sizes_up_to(most[at])]
    level = singles
    for _ in range(1, min(sum(most), _LARGEST_MIX)):
        best = frontier(level)
        kept = sorted(level, key=lambda each: -each.values.mean())[:_KEPT]
        kept += [best[0], best[len(best) // 2]]
        grown = dict.fromkeys(
            _more(each.plan, at)
            for each in kept
            for at in students
            if each.plan.samples[at] < most[at]
        )
        level = pricer.price(list(grown), budget / _LARGEST_MIX)
        found += [each.plan for each in frontier(level)]
    return list(dict.fromkeys([*found, Plan(most)]))


def at_random(most: tuple[int, ...]) -> list[Plan]:
    """Return the plans that only make fewer of today's calls, and favour nobody."""
    return [Plan(most, size) for size in sizes_up_to(sum(most))[:-1]] if len(most) > 1 else []


def sizes_up_to(largest: int) -> list[int]:
    return [*(size for size in range(1, largest) if size <= 20 or size % 16 == 0), largest]


def _more(plan: Plan, student: int, count: int = 1) -> Plan:
    return Plan(tuple(own + count * (at == student) for at, own in enumerate(plan.samples)))
