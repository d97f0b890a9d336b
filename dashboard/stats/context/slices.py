"""Lays a sample out by who saw which block: once for each answer, and once for each pair."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dashboard.batches import setup
from dashboard.stats import answers
from dashboard.stats.answers import Answers
from dashboard.stats.estimates import Floats, Integers, Mask

COLUMNS = (*answers.COLUMNS, "setup", "domain_id")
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

    def seen_in(self, block: int) -> Mask:
        """Which batches had a student that saw the block."""
        return self.answers.total(self.saw[block]) > 0

    def split_by(self, block: int) -> Mask:
        """Which batches had students with the block and without it."""
        return self.seen_in(block) & (self.answers.total(self.is_known & ~self.saw[block]) > 0)

    def calls(self, right: Floats) -> Entries:
        at = np.flatnonzero(self.is_known & ~np.isnan(right))
        batch = self.answers.batch[at]
        return Entries(right[at], batch, self.who[at], batch, self.saw[:, at].astype(np.int8), 1)

    def pairs(self, among: Mask, *, by_grade: bool = False) -> Entries:
        """Whether two answers are one idea. `by_grade` pairs right answers only with right ones."""
        asked = self.answers
        at = np.flatnonzero(among & self.is_known & (asked.ideas.of_answer >= 0))
        part = (np.arange(len(asked.batch)) - asked.batch.searchsorted(asked.batch)) // _PART
        group = (asked.batch * (part.max() + 1) + part) * 2 + (by_grade & (asked.right == 1))
        at = at[np.argsort(group[at], kind="stable")]
        steps = [(at[:-step], at[step:]) for step in range(1, _PART)]
        one, other = np.hstack([np.array(each)[:, np.equal(*group[[*each]])] for each in steps])
        low, high = np.sort([self.who[one], self.who[other]], axis=0)
        return Entries(
            outcome=(asked.idea[one] == asked.idea[other]).astype(np.float64),
            group=group[one],
            who=low * (self.who.max() + 1) + high,
            batch=asked.batch[one],
            saw=self.saw[:, one].astype(np.int8) + self.saw[:, other],
            width=2,
        )


def read(asked: Answers) -> Slices:
    """The answers' sample must hold `COLUMNS`."""
    setups, columns = asked.sample.parsed("setup"), asked.sample.columns
    counts = Counter(name for each in setups for name in setup.blocks_of(each))
    names = sorted(name for name, _ in counts.most_common(MOST_BLOCKS))
    rows = {name: row for row, name in enumerate(names)}
    saw = np.zeros((len(names), len(asked.batch)), np.bool_)
    is_known = np.zeros(len(asked.batch), np.bool_)
    # A name that is new in each batch says nothing about who answered.
    students = np.where(np.bincount(asked.student)[asked.student] > 1, asked.student, -1).tolist()
    whos: dict[object, int] = {}
    who, start, seen = np.zeros(len(students), np.intp), 0, []
    for each, size, domain in zip(setups, asked.size.tolist(), columns["domain_id"], strict=True):
        if blocks := setup.blocks_of(each):
            seen += [(rows[n], start + at) for n in blocks if n in rows for at in blocks[n]]
            is_known[start : start + size] = True
            for position in each.get("no_context", ()):
                is_known[start + position] = False
            settings = (setup.by_position(each, name, size) for name in ("model", "temperature"))
            keys = zip([domain] * size, students[start : start + size], *settings, strict=True)
            who[start : start + size] = [whos.setdefault(key, len(whos)) for key in keys]
        start += size
    saw[tuple(np.array(seen, np.intp).reshape(-1, 2).T)] = True
    return Slices(asked, names, len(counts) - len(names), saw, is_known, who)
