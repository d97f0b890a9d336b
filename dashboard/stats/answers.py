"""Lays a sample out with one entry for each answer asked for: its student, idea, grade and cost."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, product
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np

from dashboard.batches import setup
from dashboard.batches.calls import DECIDING_FACTS, Calls, Outcome, has_grades, outcome_of
from dashboard.batches.models import comparers_version
from dashboard.common.limits import STUDENTS_A_BATCH
from dashboard.stats import estimates
from dashboard.stats.columns import Categorical
from dashboard.stats.estimates import Estimate, Floats, Integers, Mask, distinct
from dashboard.stats.sampling import Sample

# Beyond those of every sample, for whatever tells students apart.
COLUMNS = ("students", "selected_index", "items_by_givers", "is_score_ours", "import_id")
SPENDING = ("input_tokens", "output_tokens", "cost")
# By each of the deciding facts, which is false, true or not known, and by whether it is usable.
_FACTS = product([False, True, None], repeat=len(DECIDING_FACTS))
_OUTCOMES = np.array(
    [outcome_of(*facts, is_usable=usable) for facts in _FACTS for usable in (False, True)]
).reshape(3, 3, 3, 2)


class RightRate(NamedTuple):
    estimate: Estimate
    calls: Calls


@dataclass(frozen=True)
class Outcomes:
    """One entry for each call. `batches/calls.py` defines the outcomes and the right rate."""

    outcome: Integers
    batch: Integers
    task: Integers

    @property
    def right(self) -> Floats:
        """1 for a right call, 0 for any other that counts, and NaN for the rest."""
        return np.where(self.outcome == Outcome.NOT_COUNTED, np.nan, self.outcome == Outcome.RIGHT)

    def where(self, among: Mask) -> "Outcomes":
        """Keep the calls among these that count."""
        kept = np.flatnonzero(among & (self.outcome != Outcome.NOT_COUNTED))
        return Outcomes(self.outcome[kept], self.batch[kept], self.task[kept])

    @property
    def calls(self) -> Calls:
        counts = np.bincount(self.outcome, minlength=len(Outcome))
        return Calls(*counts[: Outcome.NOT_COUNTED].tolist())

    def calls_by(self, group: Integers) -> list[Calls]:
        """Count all groups in one pass, since each batch may bring new students."""
        counts = np.zeros((group.max(initial=-1) + 1, len(Outcome)), np.intp)
        np.add.at(counts, (group, self.outcome), 1)
        return [Calls(*row) for row in counts[:, : Outcome.NOT_COUNTED].tolist()]

    def right_rate(self, among: Mask) -> RightRate | None:
        """None if none of these calls counts."""
        counted = self.where(among)
        if (estimate := estimates.share(counted.right, counted.task)) is None:
            return None
        return RightRate(replace(estimate, batches=distinct(counted.batch)), counted.calls)


class Ideas(NamedTuple):
    """One entry for each idea, batch after batch."""

    batch: Integers
    size: Integers
    # How many of its answers are right.
    right: Integers


class Answers:
    """An array has one entry for each answer, batch after batch. NaN stands for not known."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self._sizes = sample.categorical("size").map(lambda size: size or 0)
        # For each batch, how many answers it has and the place of the first.
        self.size: Integers = self._sizes.array(np.intp)
        self.starts = np.cumsum(self.size) - self.size
        self.batch = np.repeat(np.arange(sample.size), self.size)
        self.is_usable = ~self.listed(sample.parsed("failed"))

    def total(self, values: Floats | Mask) -> Floats:
        """Add up each batch's values. One NaN makes its batch's total NaN."""
        return np.bincount(self.batch, values, self.sample.size).astype(np.float64)

    def listed(self, positions: Categorical[Any]) -> Mask:
        """Mark the answers whose positions their batches list."""
        found, counts = positions.flat(np.intp)
        is_listed = np.zeros(len(self.batch), np.bool_)
        is_listed[np.repeat(self.starts, counts) + found] = True
        return is_listed

    def by_position(self, lists: Categorical[Any]) -> Floats:
        """Read a list with a number for each answer, from the batches that have one."""
        found, counts = lists.flat(np.float64)
        values = np.full(len(self.batch), np.nan)
        values[np.repeat(counts > 0, self.size)] = found
        return values

    def setting(self, name: str) -> Categorical[Any]:
        """Return each answer's model, or another of `setup.SETTINGS`."""
        given = self.sample.settings.beside(self._sizes)
        return _items(given.map(lambda each: setup.by_position(each[0], name, each[1])))

    @property
    def names(self) -> list[str]:
        return self._students.values

    @property
    def student(self) -> Integers:
        """The place in `names` of each answer's student."""
        return self._students.codes

    @cached_property
    def _students(self) -> Categorical[str]:
        return _items(self.sample.parsed("students"))

    @cached_property
    def is_selected(self) -> Mask:
        """No harness promoted any of the bare answers in a file, so our own pick does not count."""
        is_bare = self.sample.flags("import_id") & self.sample.flags("is_score_ours")
        selected = np.where(is_bare, np.nan, self.starts + self.sample.floats("selected_index"))
        is_at: Mask = np.arange(len(self.batch)) == selected[self.batch]
        return self.is_usable & is_at

    @cached_property
    def outcomes(self) -> Outcomes:
        facts = self.sample.parsed("facts", DECIDING_FACTS)
        given = (
            self.by_position(facts.map(methodcaller("get", name, ()))) for name in DECIDING_FACTS
        )
        places = (np.nan_to_num(each, nan=2).astype(np.intp) for each in given)
        outcome = _OUTCOMES[*places, self.is_usable.astype(np.intp)]
        outcome[~facts.map(has_grades).array(np.bool_)[self.batch]] = Outcome.NOT_COUNTED
        return Outcomes(outcome, self.batch, self.sample.tasks[self.batch])

    @cached_property
    def right(self) -> Floats:
        return self.outcomes.right

    def fact(self, name: str) -> Floats:
        return self.by_position(self.sample.parsed("facts").map(methodcaller("get", name, ())))

    @cached_property
    def spent(self) -> dict[str, Floats]:
        return {name: self.fact(name) for name in SPENDING}

    @cached_property
    def idea(self) -> Floats:
        stored = self.by_position(self.sample.parsed("idea_of"))
        return np.where(self._is_lone[self.batch], 0, stored)

    @cached_property
    def choice(self) -> Integers:
        """What each answer votes for: its idea from 1 up, 0 if unread, and -1 if not usable."""
        return np.where(self.is_usable, np.nan_to_num(self.idea + 1), -1).astype(np.intp)

    @cached_property
    def has_an_idea(self) -> Mask:
        return self.has_ideas[self.batch] & (self.choice > 0)

    @cached_property
    def ideas(self) -> Ideas:
        voting = np.flatnonzero(self.has_an_idea)
        return count_ideas(self.batch[voting], self.idea[voting], self.right[voting] == 1)

    # The rest have one entry for each batch. The first two are false where the harness stops early.

    @cached_property
    def has_ideas(self) -> Mask:
        # A right answer that is not usable was redacted, so nobody knows how it would have voted.
        has_redacted = self.total(~self.is_usable & (self.right == 1)) > 0
        is_compared = ~np.isnan(self.sample.floats("ideas"))
        return self._is_fair & ~has_redacted & (self._is_lone | is_compared)

    @cached_property
    def is_graded(self) -> Mask:
        return self._is_fair & ~np.isnan(self.total(self.right))

    @cached_property
    def selected_right(self) -> Floats:
        """Whether the answer that a batch promoted is right."""
        right = self.total(np.where(self.is_selected, self.right, 0))
        return np.where(self.total(self.is_selected) == 1, right, np.nan)

    @property
    def _is_fair(self) -> Mask:
        return ~self.sample.may_stop_early & (self.size > 0)

    @cached_property
    def _is_lone(self) -> Mask:
        """A lone answer is never compared, and is one idea."""
        # Outdated batches may lack ideas, and to count only their lone ones would be unfair.
        is_current = self.sample.floats("comparers_version") >= comparers_version()
        return is_current & self.sample.flags("has_responses") & (self.total(self.is_usable) < 2)


def count_ideas(batch: Integers, idea: Floats, is_right: Mask) -> Ideas:
    """Each argument has an entry for each answer that has an idea."""
    keys = batch * STUDENTS_A_BATCH + idea.astype(np.intp)
    found, place, size = np.unique(keys, return_inverse=True, return_counts=True)
    return Ideas(found // STUDENTS_A_BATCH, size, np.bincount(place, is_right).astype(np.intp))


def _items(lists: Categorical[list[Any]]) -> Categorical[Any]:
    """Join the rows' lists. The values are in the order of their texts."""
    values = sorted(set(chain.from_iterable(lists.values)), key=str)
    number = {value: at for at, value in enumerate(values)}.__getitem__
    return Categorical(values, lists.map(lambda each: [*map(number, each)]).flat(np.intp)[0])
