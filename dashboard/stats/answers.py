"""Lays a sample out with one entry for each answer asked for: its student, idea, grade and cost."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from dashboard.batches.calls import Calls, Outcome
from dashboard.batches.models import comparers_version
from dashboard.common.limits import STUDENTS_A_BATCH
from dashboard.stats import right_rate
from dashboard.stats.estimates import Floats, Integers, Mask, ratio
from dashboard.stats.sampling import Sample

COLUMNS = (
    *("students", "failed", "selected_index", "idea_of", "facts", "items_by_givers"),
    *("is_score_ours", "import_id", "comparers_version"),
)
SPENDING = ("input_tokens", "output_tokens", "cost")


@dataclass(frozen=True)
class Ideas:
    """One entry for each idea, batch after batch."""

    batch: Integers
    size: Integers
    # How many of its answers are right.
    right: Integers
    # For each answer, the place of its idea here, or -1.
    of_answer: Integers


@dataclass(frozen=True)
class Answers:
    sample: Sample
    names: list[str]
    # These have one entry for each answer, batch after batch. NaN stands for not known.
    student: Integers
    batch: Integers
    is_usable: Mask
    is_selected: Mask
    idea: Floats
    outcomes: right_rate.Outcomes
    # `outcomes.right`: 1, 0, or NaN for a call that the right rate does not count.
    right: Floats
    spent: dict[str, Floats]
    # These have one for each batch. The last two are false where the harness stops early.
    size: Integers
    has_ideas: Mask
    is_graded: Mask

    def total(self, values: Floats | Mask) -> Floats:
        """Add up each batch's values. One NaN makes its batch's total NaN."""
        return np.bincount(self.batch, values, self.sample.size).astype(np.float64)

    def mean(self, values: Floats | Mask) -> Floats:
        return ratio(self.total(values), self.size)

    def only(self, batches: Integers) -> "Answers":
        """Let no other batches count in ideas and votes."""
        kept = np.isin(np.arange(self.sample.size), batches)
        return replace(self, has_ideas=self.has_ideas & kept, is_graded=self.is_graded & kept)

    def calls_by_student(self) -> list[Calls]:
        counts = np.zeros((len(self.names), len(Outcome)), np.intp)
        np.add.at(counts, (self.student, self.outcomes.outcome), 1)
        return [Calls(*row) for row in counts[:, : Outcome.NOT_COUNTED].tolist()]

    @cached_property
    def ideas(self) -> Ideas:
        voting = np.flatnonzero(self.is_usable & self.has_ideas[self.batch] & ~np.isnan(self.idea))
        keys = self.batch[voting] * STUDENTS_A_BATCH + self.idea[voting].astype(np.intp)
        found, place, size = np.unique(keys, return_inverse=True, return_counts=True)
        of_answer = np.full(len(self.batch), -1)
        of_answer[voting] = place
        right = np.bincount(place, self.right[voting] == 1).astype(np.intp)
        return Ideas(found // STUDENTS_A_BATCH, size, right, of_answer)

    @cached_property
    def choice(self) -> Integers:
        """What each answer votes for: its idea from 1 up, 0 if unread, and -1 if not usable."""
        return np.where(self.is_usable, np.nan_to_num(self.idea + 1), -1).astype(np.intp)

    @property
    def is_from_a_log(self) -> bool:
        """Whether all came from files of bare answers, of which no harness promoted any."""
        columns = self.sample.columns
        return all(columns["import_id"]) and all(columns["is_score_ours"])

    @property
    def selected_right(self) -> Floats:
        """For each batch, whether the answer that it promoted is right."""
        right = self.total(np.where(self.is_selected, self.right, 0))
        return np.where(self.total(self.is_selected) == 1, right, np.nan)


def read(sample: Sample) -> Answers:
    """The sample must hold `COLUMNS`."""
    rosters, failed = sample.parsed("students"), sample.parsed("failed")
    names = sorted(set(chain.from_iterable(rosters)))
    numbers = {name: number for number, name in enumerate(names)}
    size = np.array([len(roster) for roster in rosters], np.intp)
    batch, starts = np.repeat(np.arange(sample.size), size), np.cumsum(size) - size
    is_usable = np.ones(len(batch), np.bool_)
    for start, positions in zip(starts.tolist(), failed, strict=True):
        for position in positions:
            is_usable[start + position] = False

    def flat(lists: Sequence[Sequence[Any] | None]) -> Floats:
        values = np.full(len(batch), np.nan)
        is_given = np.array([bool(each) for each in lists], np.bool_)
        values[is_given[batch]] = np.array([*chain.from_iterable(filter(None, lists))], np.float64)
        return values

    def none_of(is_odd: Mask) -> Mask:
        return np.equal(np.bincount(batch, is_odd, sample.size), 0)

    facts = [each or {} for each in sample.parsed("facts")]
    outcomes = right_rate.read(sample)
    right = outcomes.right
    idea = flat(sample.parsed("idea_of"))
    # A lone answer is never compared, and is one idea.
    is_lone = (np.bincount(batch, is_usable, sample.size) < 2) & sample.flags("has_responses")
    # Outdated batches may lack ideas, and to count only the lone ones among them would be unfair.
    is_lone &= sample.floats("comparers_version") >= comparers_version()
    idea[is_lone[batch]] = 0
    # A right answer that is not usable was redacted, so nobody knows how it would have voted.
    is_redacted = ~is_usable & (right == 1)
    is_fair = ~sample.may_stop_early & (size > 0)
    return Answers(
        sample=sample,
        names=names,
        student=np.array([numbers[name] for roster in rosters for name in roster], np.intp),
        batch=batch,
        is_usable=is_usable,
        is_selected=is_usable
        & (np.arange(len(batch)) == (starts + sample.floats("selected_index"))[batch]),
        idea=idea,
        outcomes=outcomes,
        right=right,
        spent={name: flat([each.get(name) for each in facts]) for name in SPENDING},
        size=size,
        has_ideas=is_fair & none_of(is_redacted) & (is_lone | ~np.isnan(sample.floats("ideas"))),
        is_graded=is_fair & none_of(np.isnan(right)),
    )
