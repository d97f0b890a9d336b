"""Grades that come after their batch. They are outside its identity, so they make no conflict."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from dashboard.batches import facts, lookup, rework
from dashboard.batches.store import Outcome, Status
from dashboard.common.db import chunked
from dashboard.common.errors import BadValue, Code
from dashboard.projects.models import Project

STEP = 100


@dataclass(frozen=True)
class LateGrade:
    uid: str
    # By position. None leaves a response alone.
    correct: list[bool | None] | None = None
    reward: list[float | None] | None = None
    expected: list[Any] | None = None
    # The field by which the sender named the batch.
    named_by: str = "id"
    # Positions whose late `correct` goes, so that what the record said holds again.
    taken_back: Collection[int] = ()


def apply(project: Project, grades: Sequence[LateGrade]) -> list[Outcome]:
    """Store the grades in order, so that a later one replaces an earlier one."""
    outcomes: dict[int, Outcome] = {}
    for part in chunked(enumerate(grades), STEP):
        waiting = part
        while waiting:
            redo = _try(project, waiting, outcomes)
            waiting = [(index, grade) for index, grade in waiting if grade.uid in redo]
    return [outcomes[index] for index in range(len(grades))]


def _try(
    project: Project, grades: list[tuple[int, LateGrade]], outcomes: dict[int, Outcome]
) -> set[str]:
    """Note each grade's outcome. Returns the batches that a worker changed meanwhile."""
    found = lookup.by_uids(project, {grade.uid for _, grade in grades})
    copies = {
        each.batch.uid: each for each in rework.begin(project, [b.pk for b in found.values()])
    }
    graded = set()
    for index, grade in grades:
        try:
            if grade.uid not in copies:
                cause = f"the project has no batch with this {grade.named_by}"
                raise BadValue(grade.named_by, cause, Code.UNKNOWN_BATCH)
            each = copies[grade.uid]
            _check(each, grade)
        except BadValue as error:
            outcomes[index] = Outcome.rejected(error)
        else:
            _note(each, grade)
            graded.add(each)
            outcomes[index] = Outcome(Status.UPDATED, grade.uid, each.batch.verdict)
    overtaken = rework.commit(project, graded)
    return {each.batch.uid for each in graded if each.batch.pk in overtaken}


def _check(each: rework.Rework, grade: LateGrade) -> None:
    size = len(each.batch.students)
    for name, values in (("correct", grade.correct), ("reward", grade.reward)):
        if values is not None and len(values) != size:
            raise BadValue(name, f"the batch has {size} responses but {name} has {len(values)}")
    if grade.expected and not (each.content and each.batch.has_responses):
        cause = "came without responses" if each.content else "has lost its texts to retention"
        advice = f"the batch {cause}, so send correct in place of expected"
        raise BadValue("expected", advice, Code.NO_RESPONSES)
    if grade.taken_back and each.content is None:
        raise BadValue("grade", "the batch has lost its texts to retention, so its grades stay")


def _note(each: rework.Rework, grade: LateGrade) -> None:
    batch, late = each.batch, dict(each.batch.late_grades or {})
    for name, values in (("correct", grade.correct), ("reward", grade.reward)):
        if values and any(value is not None for value in values):
            late[name] = facts.overlaid(late.get(name), values)
    if grade.taken_back and "correct" in late:
        left = [None if at in grade.taken_back else c for at, c in enumerate(late.pop("correct"))]
        if any(correct is not None for correct in left):
            late["correct"] = left
    batch.late_grades = late or None
    if each.content is None:
        facts.apply_late_grades(batch)
        return
    each.content.late_expected = grade.expected or each.content.late_expected
    facts.note(batch, each.content, each.responses)
