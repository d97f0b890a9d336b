"""What each student brings to its batches, and which students echo each other."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dashboard.common.limits import STUDENTS_A_BATCH
from dashboard.stats import estimates
from dashboard.stats.answers import Answers, RightRate
from dashboard.stats.estimates import Estimate, Floats, Integers, known, ratio
from dashboard.stats.findings import Evidence
from dashboard.stats.students.layout import Layout

MOST_STUDENTS = STUDENTS_A_BATCH
MOST_PAIRS = 200


class Student:
    """A page shows only some figures of some students, so each is worked out when it is read."""

    def __init__(self, layout: Layout, number: int, spent: dict[str, Floats]) -> None:
        self._layout, self._table = layout, layout.appearances
        self.number, self.name = number, layout.answers.names[number]
        # Its rows of the layout's `appearances`, and the task of each.
        self.rows = self._table.rows_of(number)
        self.tasks = layout.sample.tasks[self._table.batch[self.rows]]
        self.batches = len(self.tasks)
        # The mean for one answer, for each of `answers.SPENDING`.
        self.spent = {name: known(means[number]) for name, means in spent.items()}

    @cached_property
    def failure_rate(self) -> Estimate | None:
        return estimates.share(self._table.failed.own[self.rows], self.tasks)

    @cached_property
    def selection_rate(self) -> Estimate | None:
        return estimates.share(self._table.selected[self.rows], self.tasks)

    @property
    def chance(self) -> float | None:
        return float(np.nanmean(self._table.chance[self.rows])) if self.selection_rate else None

    @cached_property
    def contribution(self) -> Estimate | None:
        summarise = estimates.share if self._layout.by == "ideas" else estimates.mean
        return summarise(self._table.contribution.own[self.rows], self.tasks)

    @property
    def right_rate(self) -> Estimate | None:
        return self._rate.estimate if self._rate else None

    @property
    def undecided_rate(self) -> float | None:
        return self._rate.calls.undecided_rate if self._rate else None

    @cached_property
    def alone_right_rate(self) -> Estimate | None:
        return estimates.share(self._table.alone_right[self.rows], self.tasks)

    @cached_property
    def majority_change(self) -> Estimate | None:
        return estimates.mean(self._table.majority_change[self.rows], self.tasks)

    @cached_property
    def _rate(self) -> RightRate | None:
        answers = self._layout.answers
        return answers.outcomes.right_rate(answers.student == self.number)


class Pair:
    """Both are the same student where its name repeats within batches."""

    def __init__(self, layout: Layout, first: Student, second: Student) -> None:
        self._table, self.first, self.second = layout.meetings, first, second
        # Its rows of the layout's `meetings`, and the task of each.
        self.rows = self._table.rows_of(layout.pair_of(first.number, second.number))
        self.tasks = layout.sample.tasks[self._table.batch[self.rows]]

    @property
    def similarity(self) -> float:
        return float(self._table.similarity[self.rows].mean())

    @cached_property
    def agreement(self) -> Estimate:
        agreement = estimates.share(self._table.agreed.own[self.rows], self.tasks)
        assert agreement is not None
        return agreement

    @property
    def names(self) -> tuple[str, str]:
        return self.first.name, self.second.name

    @property
    def subject(self) -> str:
        is_one = self.first is self.second
        return f"Copies of {self.first.name}" if is_one else " and ".join(self.names)


@dataclass(frozen=True)
class Report:
    layout: Layout
    # The busiest, by name.
    students: list[Student]
    # The most alike first.
    pairs: list[Pair]
    # For `students` in their order: each pair's batches, its mean similarity or NaN, and the
    # batches in which both gave the same wrong answer.
    together: Floats
    similarity: Floats
    wrong_together: Floats

    def wrong_with(self, place: int, most: int) -> list[tuple[str, int]]:
        """Return those that most often share a student's wrong answer, and in how many batches."""
        counts = self.wrong_together[place]
        others = np.argsort(-counts, kind="stable")[:most]
        return [(self.students[at].name, int(counts[at])) for at in others if counts[at]]


def report(layout: Layout) -> Report:
    batches = np.bincount(layout.appearances.student)
    busiest = np.sort(np.argsort(-batches, kind="stable")[:MOST_STUDENTS])
    spent = {name: _mean_by_student(layout.answers, name) for name in layout.answers.spent}
    students = [Student(layout, number, spent) for number in busiest.tolist()]
    together, similarity, wrong = _matrices(layout, students)
    # A pair that met only a few times may look alike by luck, so those come last.
    rank = np.where(together >= estimates.FEWEST_TASKS, similarity + 2, similarity)
    pairs = best_pairs(layout, students, rank, MOST_PAIRS)
    return Report(layout, students, pairs, together, similarity, wrong)


def best_pairs(layout: Layout, students: list[Student], rank: Floats, most: int) -> list[Pair]:
    """Return the pairs that rank highest, of those whose rank is not NaN."""
    rows, columns = np.nonzero(np.triu(~np.isnan(rank)))
    best = np.argsort(-rank[rows, columns], kind="stable")[:most]
    return [Pair(layout, students[rows[at]], students[columns[at]]) for at in best]


def batch_ids(layout: Layout, evidence: Evidence) -> list[int]:
    """Return the batches that show it best first, and the newest first among equals."""
    if not set(evidence.students) <= set(layout.answers.names):
        return []
    batches, values = _shown(layout, evidence)
    is_a_scale = evidence.show in ("contribution", "together")
    counted = ~np.isnan(values) if is_a_scale else values > 1e-9
    order = np.argsort(values[counted].round(4), kind="stable")[::-1]
    return [layout.sample.columns["id"][batch] for batch in batches[counted][order]]


def _shown(layout: Layout, evidence: Evidence) -> tuple[Integers, Floats]:
    numbers = [layout.answers.names.index(name) for name in evidence.students]
    if not numbers:
        return np.arange(layout.sample.size), layout.votes.majority - layout.answers.selected_right
    if len(numbers) == 2:
        pairs, rows = layout.meetings, layout.meetings.rows_of(layout.pair_of(*numbers))
        columns = {
            "together": pairs.similarity,
            "agreed": pairs.agreed.own,
            "wrong_together": pairs.wrong_together.own,
        }
        return pairs.batch[rows], columns[evidence.show][rows]
    table, rows = layout.appearances, layout.appearances.rows_of(numbers[0])
    columns = {
        "asked": np.ones(len(table.batch)),
        "failed": table.failed.own,
        "selected": table.selected,
        "contribution": table.contribution.own,
        "right": table.right.own,
        "alone_right": table.alone_right,
        "decisive": np.abs(table.majority_change),
    }
    return table.batch[rows], columns[evidence.show][rows]


def _mean_by_student(answers: Answers, name: str) -> Floats:
    is_known = ~np.isnan(answers.spent[name]) & ~answers.sample.may_stop_early[answers.batch]
    student, count = answers.student[is_known], len(answers.names)
    sums = np.bincount(student, answers.spent[name][is_known], count)
    return ratio(sums, np.bincount(student, minlength=count))


def _matrices(layout: Layout, students: list[Student]) -> tuple[Floats, Floats, Floats]:
    count, table, names = len(students), layout.meetings, len(layout.answers.names)
    # Students that are not listed share one extra row, which is then cut off.
    place = np.full(names, count)
    place[[student.number for student in students]] = np.arange(count)
    first, second = np.divmod(table.pair, max(names, 1))
    cell = place[first] * (count + 1) + place[second]

    def summed(values: Floats | None) -> Floats:
        upper = np.bincount(cell, values, (count + 1) ** 2).reshape(count + 1, -1)[:count, :count]
        return (upper + np.triu(upper, 1).T).astype(np.float64)

    together = summed(None)
    wrong = summed((table.wrong_together.own > 0).astype(np.float64))
    return together, ratio(summed(table.similarity), together), wrong
