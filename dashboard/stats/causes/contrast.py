"""Finds the trait that explains an alert's batches better than time, their tasks or luck do.

Whatever changed before a rise goes with it, so that alone shows nothing. A trait is a cause only
if it began when the rise did, or if it tells bad batches from healthy ones of the same moment.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from enum import Enum, auto
from math import comb
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dashboard.stats.causes.traits import KINDS, LABELS, MECHANISMS, Trait
from dashboard.stats.estimates import Floats, Integers, Mask

# The chances of naming a harmless trait: for its timing, and for the batches that have it.
RISK_OF_TIMING, RISK_OF_LUCK = 0.04, 0.01
# In log likelihood: a fit that is worse by this much is ruled out, and one this near is as good.
RULED_OUT, AS_GOOD = 5, 3
# So few batches in a row that a trait which merely follows time seldom differs among them.
NEIGHBOURS = 6
# A change in how students are asked is this much likelier to matter than one of a label.
WEIGHT_OF_A_SETTING = 4
MOST_TRIED = 12


class Case(NamedTuple):
    batch: int
    is_bad: bool
    # Whether it is one of the alert's own batches, all of which are bad.
    is_alerted: bool
    task: Hashable
    traits: set[Trait]


class How(Enum):
    BEGAN = auto()
    # It parts bad batches from the healthy ones of the same moment.
    BESIDE = auto()
    # The trouble is where it is, but such batches used to be healthy.
    WHERE = auto()
    # It began at about the right time, as a harmless change might well have.
    PERHAPS = auto()


class Contrast(NamedTuple):
    how: How
    trait: Trait
    # What fits as well, so that the batches cannot tell it from `trait`.
    rivals: list[Trait]


def find(cases: Sequence[Case]) -> Contrast | None:
    """`cases` are in order of time, and some are the alert's own."""
    table = _Table(cases)
    fits = dict(Counter(table.fits).most_common(MOST_TRIED))
    shown = {trait: how for trait in fits if (how := table.how_shown(trait))}
    shown = {trait: how for trait, how in shown.items() if how is not How.PERHAPS} or shown
    if not shown:
        return None
    least = max(fits[trait] for trait in shown) - AS_GOOD
    tied = [t for t in fits if fits[t] > least and (t in shown or table.may_rival(t))]
    first, *rivals = sorted(tied, key=lambda t: (t not in shown, KINDS.index(t.kind)))
    rivals = [one for one in rivals if not any(other.implies(one) for other in tied)]
    return Contrast(shown[first], first, rivals)


class _Table:
    def __init__(self, cases: Sequence[Case]) -> None:
        self._size = len(cases)
        self._is_bad = np.array([case.is_bad for case in cases])
        self._is_alerted = np.array([case.is_alerted for case in cases])
        self._end = int(np.flatnonzero(self._is_alerted)[-1]) + 1
        numbers: dict[Hashable, int] = {}
        self._tasks = np.array([numbers.setdefault(case.task, len(numbers)) for case in cases])
        self._places: dict[Trait, list[int]] = defaultdict(list)
        for place, case in enumerate(cases):
            for trait in case.traits:
                self._places[trait].append(place)
        self._values = Counter(trait.key for trait in self._places)
        once = (t for t, places in self._places.items() if len(places) == self._values[t.key] == 1)
        self._names_seen_once = Counter(trait.kind for trait in once)
        self._onsets = fit_of_onsets(self._is_bad, self._end, np.ones(self._size, bool))
        self._starts = self._find_starts()

        common = Counter(trait for case in cases if case.is_alerted for trait in case.traits)
        least = self._is_alerted.sum() / 2
        traits = sorted(trait for trait, count in common.items() if count >= least)
        bad = np.array([self._is_bad[self._places[trait]].sum() for trait in traits])
        fits = fit(bad, np.array([len(self._places[t]) for t in traits]), self._is_bad)
        # Of each trait that at least half of the alert's batches have.
        self.fits = {trait: fit for trait, fit in zip(traits, fits, strict=True) if fit > 0}

    def how_shown(self, trait: Trait) -> How | None:
        has, is_timely = self._has(trait), self._is_timely(trait)
        stands_out = is_timely and by_luck(has, self._is_bad) <= RISK_OF_LUCK
        if stands_out and (trait.kind in MECHANISMS or self._is_the_only_change(trait)):
            return How.BEGAN
        if is_timely and not self._may_be_coincidence(trait):
            return How.BEGAN
        if not self._parts_neighbours(trait):
            return How.PERHAPS if stands_out else None
        rises = (fit_of_onsets(self._is_bad, self._end, side) for side in (has, ~has))
        if np.add(*rises).max() < RULED_OUT + 2:  # Two rates are free here, so luck gains more.
            return How.BESIDE
        return How.WHERE if has[self._is_alerted].mean() >= 0.9 else None

    def may_rival(self, trait: Trait) -> bool:
        if trait.kind == "task":
            return bool(self._is_alerted[self._places[trait]].sum() > 1)
        return not self._is_serial(trait)

    def _has(self, trait: Trait) -> Mask:
        has = np.zeros(self._size, bool)
        has[self._places[trait]] = True
        return has

    def _is_serial(self, trait: Trait) -> bool:
        """Like an id, an hour or a retrieved document, one of its like begins with any rise."""
        alike = self._values[trait.key]
        if alike == len(self._places[trait]) == 1:
            alike = self._names_seen_once[trait.kind]
        return alike > max(RISK_OF_TIMING * self._size, 4)

    def _find_starts(self) -> dict[Trait, int]:
        """Return where each trait began that is a change, and not one that comes and goes."""
        traits = (trait for trait in self._places if not self._is_serial(trait))
        stretches = {trait: stretch(self._has(trait)) for trait in traits}
        return {t: found[0] for t, found in stretches.items() if found and 0 < found[0] < self._end}

    def _is_timely(self, trait: Trait) -> bool:
        """Whether it began when the rise did, and did not outlast the trouble."""
        if trait not in self._starts:
            return False
        fit = self._onsets[self._starts[trait]]
        return bool(fit > self._onsets.max() - RULED_OUT and self.fits[trait] > fit - RULED_OUT)

    def _is_the_only_change(self, trait: Trait) -> bool:
        """And at the very batch. In a short past, no timing could be better evidence."""
        return set(self._starts.values()) == {self._starts[trait]} == {self._onsets.argmax()}

    def _may_be_coincidence(self, trait: Trait) -> bool:
        """Whether one of the changes, made at a random moment, would often fit the rise as well."""
        moments = defaultdict(set)
        for each, start in self._starts.items():
            moments[each.key].add(start)
        # The keys share the risk, and those that change together count as one.
        weights: Counter[frozenset[int]] = Counter()
        for (kind, _), starts in moments.items():
            weights |= Counter({frozenset(starts): 1 if kind in LABELS else WEIGHT_OF_A_SETTING})
        own = frozenset(moments[trait.key])
        risk = RISK_OF_TIMING * weights[own] / weights.total() / len(own)
        return bool((self._onsets >= self._onsets[self._starts[trait]]).mean() > risk)

    def _parts_neighbours(self, trait: Trait) -> bool:
        has, is_bad, tasks = self._has(trait), self._is_bad, self._tasks
        risk = RISK_OF_LUCK / len(self._values) / self._values[trait.key]
        if by_luck(has, is_bad, np.arange(self._size) // NEIGHBOURS) > risk:
            return False
        if trait.kind == "task":
            return True
        # A few tasks that are always bad must not speak for whatever they share. So the trait
        # has to matter within tasks, or with each task counted once on each side.
        _, once = np.unique(2 * tasks + is_bad, return_index=True)
        across = by_luck(has[once], is_bad[once])
        return min(across, by_luck(has, is_bad, tasks)) <= risk


def fit(bad_inside: NDArray[Any], inside: NDArray[Any], is_bad: Mask) -> Floats:
    """Return the log likelihood that each group gains by a rate of its own, if that is higher."""
    bad, size = np.array(is_bad.sum()), np.array(len(is_bad))
    apart = _likelihood(bad_inside, inside) + _likelihood(bad - bad_inside, size - inside)
    return np.where(bad_inside * size > bad * inside, apart - _likelihood(bad, size), 0)


def fit_of_onsets(is_bad: Mask, end: int, among: Mask) -> Floats:
    """Return, for each place before `end`, how well a rise from there to `end` fits these."""
    bad, size = (np.cumsum(each[:end][::-1])[::-1] for each in (is_bad & among, among))
    return fit(bad, size, is_bad[among])


def stretch(has: Mask) -> tuple[int, int] | None:
    """Return the start and end of the one stretch of time that a trait fills, if there is one.

    A few batches may stray, as they do while a release rolls out.
    """
    balance = np.concatenate([[0], np.cumsum(np.where(has, 1, -1))])
    gains = balance - np.minimum.accumulate(balance)
    end = int(gains.argmax())
    return (int(balance[:end].argmin()), end) if gains[end] >= 0.7 * has.sum() else None


def by_luck(has: Mask, is_bad: Mask, groups: Integers | None = None) -> float:
    """Return how often as many bad batches would have a trait, were it dealt out within groups.

    Without groups this is Fisher's exact test.
    """
    groups = np.zeros(len(has), np.intp) if groups is None else groups
    sizes, having, bad = (
        np.bincount(groups, weights).astype(int).tolist() for weights in (None, has, is_bad)
    )
    chances = np.ones(1)
    for size, dealt, marked in zip(sizes, having, bad, strict=True):
        if dealt and marked:
            hits, deals = range(min(dealt, marked) + 1), comb(size, dealt)
            each = [comb(marked, n) * comb(size - marked, dealt - n) / deals for n in hits]
            chances = np.convolve(chances, each)
    return float(chances[(has & is_bad).sum() :].sum())


def _likelihood(bad: NDArray[Any], size: NDArray[Any]) -> Floats:
    def term(count: NDArray[Any]) -> Any:
        return count * np.log(np.maximum(count, 1) / np.maximum(size, 1))

    return np.asarray(term(bad) + term(size - bad))
