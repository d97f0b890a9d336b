"""What each student brings to its batches, and which students echo each other."""

from dataclasses import dataclass

import numpy as np

from dashboard.common.limits import STUDENTS_A_BATCH
from dashboard.stats import estimates
from dashboard.stats.answers import Answers
from dashboard.stats.estimates import Estimate, Floats, Integers, ratio
from dashboard.stats.findings import Evidence
from dashboard.stats.students.layout import Layout

MOST_STUDENTS = STUDENTS_A_BATCH
MOST_PAIRS = 200


@dataclass(frozen=True)
class Student:
    number: int
    name: str
    # Its rows of the layout's `appearances`, and the task of each.
    rows: slice
    tasks: Integers
    failure_rate: Estimate | None
    selection_rate: Estimate | None
    chance: float | None
    contribution: Estimate | None
    right_rate: Estimate | None
    undecided_rate: float | None
    alone_right_rate: Estimate | None
    majority_change: Estimate | None
    # The mean for one answer, for each of `answers.SPENDING`.
    spent: dict[str, float | None]

    @property
    def batches(self) -> int:
        return len(self.tasks)


@dataclass(frozen=True)
class Pair:
    """Both are the same student where its name repeats within batches."""

    first: Student
    second: Student
    # Its rows of the layout's `meetings`, and the task of each.
    rows: slice
    tasks: Integers
    similarity: float
    agreement: Estimate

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
    students = [_student(layout, number, spent) for number in busiest.tolist()]
    together, similarity, wrong = _matrices(layout, students)
    # A pair that met only a few times may look alike by luck, so those come last.
    rank = np.where(together >= estimates.FEWEST_TASKS, similarity + 2, similarity)
    pairs = best_pairs(layout, students, rank, MOST_PAIRS)
    return Report(layout, students, pairs, together, similarity, wrong)


def best_pairs(layout: Layout, students: list[Student], rank: Floats, most: int) -> list[Pair]:
    """Return the pairs that rank highest, of those whose rank is not NaN."""
    rows, columns = np.nonzero(np.triu(~np.isnan(rank)))
    best = np.argsort(-rank[rows, columns], kind="stable")[:most]
    return [_pair(layout, students[rows[at]], students[columns[at]]) for at in best]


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


def _student(layout: Layout, number: int, spent: dict[str, Floats]) -> Student:
    table = layout.appearances
    rows = table.rows_of(number)
    tasks = layout.sample.tasks[table.batch[rows]]
    selection_rate = estimates.share(table.selected[rows], tasks)
    summarise = estimates.share if layout.by == "ideas" else estimates.mean
    rate = layout.answers.outcomes.where(layout.answers.student == number).right_rate
    return Student(
        number=number,
        name=layout.answers.names[number],
        rows=rows,
        tasks=tasks,
        failure_rate=estimates.share(table.failed.own[rows], tasks),
        selection_rate=selection_rate,
        chance=float(np.nanmean(table.chance[rows])) if selection_rate else None,
        contribution=summarise(table.contribution.own[rows], tasks),
        right_rate=rate.estimate if rate else None,
        undecided_rate=rate.calls.undecided_rate if rate else None,
        alone_right_rate=estimates.share(table.alone_right[rows], tasks),
        majority_change=estimates.mean(table.majority_change[rows], tasks),
        spent={name: _known(means[number]) for name, means in spent.items()},
    )


def _mean_by_student(answers: Answers, name: str) -> Floats:
    known = ~np.isnan(answers.spent[name]) & ~answers.sample.may_stop_early[answers.batch]
    student, count = answers.student[known], len(answers.names)
    sums = np.bincount(student, answers.spent[name][known], count)
    return ratio(sums, np.bincount(student, minlength=count))


def _known(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def _pair(layout: Layout, first: Student, second: Student) -> Pair:
    table = layout.meetings
    rows = table.rows_of(layout.pair_of(first.number, second.number))
    tasks = layout.sample.tasks[table.batch[rows]]
    agreement = estimates.share(table.agreed.own[rows], tasks)
    assert agreement is not None
    return Pair(first, second, rows, tasks, float(table.similarity[rows].mean()), agreement)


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
    wrong = summed(np.nan_to_num(table.wrong_together.own))
    return together, ratio(summed(table.similarity), together), wrong
