"""Tells whether a rate has changed, and where, in a series of counts. Pure arithmetic.

A series is split wherever it could have changed, and the two sides are set against each other by
the logarithm of their likelihood ratio (half the G statistic). docs/accuracy.md has its errors.
"""

from collections.abc import Iterable, Iterator, Sequence
from math import log
from typing import NamedTuple

# A rise must at least double the odds, however sure it is.
LEAST_ODDS_RATIO = 2
# The evidence that is asked for grows with the batches seen, since each is another look.
EVIDENCE_OF_A_RISE, EVIDENCE_OF_A_FALL = 2.6, 2.0
EVIDENCE_A_LOG_BATCH = 1.2
LONGEST_MEMORY = 25_000
# A rate that has fallen to this many times the usual one is back.
NEAR_USUAL = 1.5


class Tally(NamedTuple):
    batches: int = 0
    bad: int = 0

    @property
    def rate(self) -> float:
        return self.bad / self.batches if self.batches else 0.0


def total(parts: Iterable[Sequence[int]]) -> Tally:
    batches = bad = 0
    for part in parts:
        batches, bad = batches + part[0], bad + part[1]
    return Tally(batches, bad)


def start_of_rise(parts: Sequence[Sequence[int]]) -> int | None:
    """Return the place of the part from which on bad batches are clearly more frequent."""
    rises = [
        (_evidence(before, after), place)
        for place, before, after in _splits(parts, at_bad=True)
        if after.bad * (before.batches - before.bad)
        >= LEAST_ODDS_RATIO * before.bad * (after.batches - after.bad)
    ]
    evidence, place = max(rises, default=(0, 0))
    return place if rises and evidence >= _needed(EVIDENCE_OF_A_RISE, parts) else None


def is_back(parts: Sequence[Sequence[int]], usual: Tally, fewest: int) -> bool:
    """Whether the parts of a rise end in `fewest` or more batches at about the usual rate."""
    whole = total(parts)
    # It was a burst, and all of it taken together is hardly above the usual rate.
    if whole.batches >= fewest and whole.rate <= min(1.2 * usual.rate, (1 + 3 * usual.rate) / 4):
        return True
    needed = _needed(EVIDENCE_OF_A_FALL, parts)
    return any(
        after.batches >= fewest
        and after.rate <= min(NEAR_USUAL * usual.rate, (usual.rate + before.rate) / 2)
        and _evidence(before, after) >= needed
        for _, before, after in _splits(parts, at_bad=False)
    )


def _splits(parts: Sequence[Sequence[int]], *, at_bad: bool) -> Iterator[tuple[int, Tally, Tally]]:
    """A rise starts with a part that has a bad batch, and a fall starts after one."""
    whole, batches, bad, last_bad = total(parts), 0, 0, 0
    for place, part in enumerate(parts):
        if batches and (part[1] if at_bad else last_bad):
            yield place, Tally(batches, bad), Tally(whole.batches - batches, whole.bad - bad)
        batches, bad, last_bad = batches + part[0], bad + part[1], part[1]


def _needed(evidence: float, parts: Sequence[Sequence[int]]) -> float:
    return evidence + EVIDENCE_A_LOG_BATCH * log(min(max(total(parts).batches, 1), LONGEST_MEMORY))


def _evidence(before: Tally, after: Tally) -> float:
    return _fit(*before) + _fit(*after) - _fit(*total([before, after]))


def _fit(batches: int, bad: int) -> float:
    """Return the log-likelihood of the counts under their own rate."""
    return sum(count * log(count / batches) for count in (bad, batches - bad) if count)
