"""How well a split of batches fits which of them are bad, and how often luck does as well."""

from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dashboard.stats.estimates import Floats, Integers, Mask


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
