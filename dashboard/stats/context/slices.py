"""Lays a sample out by who saw which block: once for each answer, and once for each pair."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from operator import methodcaller

import numpy as np
from numpy.typing import NDArray

from dashboard.batches import setup
from dashboard.stats.answers import Answers
from dashboard.stats.estimates import Floats, Integers, Mask

# Only the blocks of the most batches are analysed.
MOST_BLOCKS = 50
# A large batch is paired in parts of this many answers, so that the work grows as the batch does.
_PART = 8


@dataclass(frozen=True)
class Entries:
    """Answers or pairs of answers, with the fields of an `Experiment`."""

    outcome: Floats
    group: Integers
    who: Integers
    batch: Integers
    # For each block a row: how many of the entry's answers saw it.
    saw: NDArray[np.int8]
    # How many answers an entry has.
    width: int


@dataclass(frozen=True)
class Slices:
    answers: Answers
    names: list[str]
    # How many more blocks there are than `names`.
    left_out: int
    # For each block a row: which answers saw it. An answer that is not `is_known` saw none.
    saw: NDArray[np.bool_]
    is_known: Mask
    # Numbers each answer's student, as it was set up in that domain.
    who: Integers

    @cached_property
    def seen_in(self) -> list[Mask]:
        """For each block, which batches had a student that saw it."""
        return [self.answers.total(saw) > 0 for saw in self.saw]

    @cached_property
    def split_by(self) -> list[Mask]:
        """For each block, which batches had students with it and without it."""
        lacking = (self.answers.total(self.is_known & ~saw) > 0 for saw in self.saw)
        return list(map(np.logical_and, self.seen_in, lacking))

    def calls(self, right: Floats) -> Entries:
        at = np.flatnonzero(self.is_known & ~np.isnan(right))
        batch = self.answers.batch[at]
        saw = self.saw.take(at, axis=1).astype(np.int8)
        return Entries(right[at], batch, self.who[at], batch, saw, 1)

    def pairs(self, among: Mask, *, by_grade: bool = False) -> Entries:
        """Whether two answers are one idea. `by_grade` pairs right answers only with right ones."""
        asked = self.answers
        at = np.flatnonzero(among & self.is_known & asked.has_an_idea)
        part = (np.arange(len(asked.batch)) - asked.starts[asked.batch]) // _PART
        group = (asked.batch * (part.max() + 1) + part) * 2 + (by_grade & (asked.right == 1))
        at = at[np.argsort(group[at], kind="stable")]
        steps = [(at[:-step], at[step:]) for step in range(1, _PART)]
        one, other = np.hstack([np.array(each)[:, np.equal(*group[[*each]])] for each in steps])
        low, high = np.sort([self.who[one], self.who[other]], axis=0)
        return Entries(
            outcome=(asked.idea[one] == asked.idea[other]).astype(np.float64),
            group=group[one],
            who=np.unique(low * (self.who.max() + 1) + high, return_inverse=True)[1],
            batch=asked.batch[one],
            saw=self.saw.take(one, axis=1).astype(np.int8) + self.saw.take(other, axis=1),
            width=2,
        )


def read(asked: Answers) -> Slices:
    setups = asked.sample.parsed("setup")
    blocks = setups.map(setup.blocks_of)
    counts = Counter(chain.from_iterable(blocks))
    names = sorted(name for name, _ in counts.most_common(MOST_BLOCKS))
    saw = np.zeros((len(names), len(asked.batch)), np.bool_)
    for row, name in enumerate(names):
        saw[row] = asked.listed(blocks.map(methodcaller("get", name, ())))
    is_silent = asked.listed(setups.map(methodcaller("get", "no_context", ())))
    is_known = blocks.map(bool).array(np.bool_)[asked.batch] & ~is_silent
    # A name that is new in each batch says nothing about who answered.
    student = np.where(np.bincount(asked.student)[asked.student] > 1, asked.student + 1, 0)
    domain = asked.sample.categorical("domain_id").codes[asked.batch]
    settings = asked.setting("model").beside(asked.setting("temperature"))
    key = (domain * (len(asked.names) + 1) + student) * len(settings.values) + settings.codes
    who = np.unique(key, return_inverse=True)[1]
    return Slices(asked, names, len(counts) - len(names), saw, is_known, who)
