"""Grades that come after their batch. They are outside its identity, so they make no conflict."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from dashboard.batches import facts, lookup, rework
from dashboard.batches.models import Batch, Grade
from dashboard.batches.outcomes import Outcome, Status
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


# Grades by their place in the request.
Numbered = dict[int, LateGrade]


def apply(project: Project, grades: Sequence[LateGrade]) -> list[Outcome]:
    """Store the grades in order, so that a later one replaces an earlier one."""
    by_batch: dict[str, Numbered] = defaultdict(dict)
    for index, grade in enumerate(grades):
        by_batch[grade.uid][index] = grade
    outcomes: dict[int, Outcome] = {}
    for waiting in chunked(by_batch, STEP):
        while waiting:
            waiting = _try(project, {uid: by_batch[uid] for uid in waiting}, outcomes)
    return [outcomes[index] for index in range(len(grades))]


def _try(
    project: Project, by_batch: dict[str, Numbered], outcomes: dict[int, Outcome]
) -> list[str]:
    """Note each grade's outcome. Returns the batches that a worker changed meanwhile."""
    ids = [batch.pk for batch in lookup.by_uids(project, by_batch).values()]
    copies = {each.batch.uid: each for each in rework.begin(project, ids)}
    graded = []
    for uid, grades in by_batch.items():
        each, accepted = copies.get(uid), {}
        for index, grade in grades.items():
            try:
                if each is None:
                    cause = f"the project has no batch with this {grade.named_by}"
                    raise BadValue(grade.named_by, cause, Code.UNKNOWN_BATCH)
                _check(each, grade)
            except BadValue as error:
                outcomes[index] = Outcome.rejected(error)
            else:
                accepted[index] = grade
        if each and accepted:
            _note(each, list(accepted.values()))
            outcomes |= dict.fromkeys(accepted, Outcome(Status.UPDATED, uid, each.batch.verdict))
            graded.append(each)
        if each:
            each.finish()
    overtaken = rework.commit(project, graded)
    return [each.batch.uid for each in graded if each.batch.pk in overtaken]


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


def _note(each: rework.Rework, grades: list[LateGrade]) -> None:
    batch, expected = each.batch, None
    for grade in grades:
        batch.late_grades = _overlaid(batch.late_grades, grade)
        expected = grade.expected or expected
    # An estimate keeps apart what is graded differently.
    may_regroup = batch.is_estimate and (batch.grade == Grade.MIXED or _is_mixed(batch))
    # A batch that waits to be compared again may not have its record's own facts yet.
    needs_texts = expected or batch.is_outdated or any(grade.taken_back for grade in grades)
    if expected and each.content:
        each.content.late_expected = expected
    if may_regroup and each.content:
        each.settle()
    elif needs_texts and each.content:
        facts.note(batch, each.content, each.responses)
    else:
        facts.apply_late_grades(batch)


def _is_mixed(batch: Batch) -> bool:
    late = (batch.late_grades or {}).get("correct") or ()
    return {True, False} <= {*late, *batch.fact("correct")}


def _overlaid(earlier: dict[str, Any] | None, grade: LateGrade) -> dict[str, Any] | None:
    late = dict(earlier or {})
    for name, values in (("correct", grade.correct), ("reward", grade.reward)):
        if values and any(value is not None for value in values):
            late[name] = facts.overlaid(late.get(name), values)
    if grade.taken_back and "correct" in late:
        left = [None if at in grade.taken_back else c for at, c in enumerate(late.pop("correct"))]
        if any(correct is not None for correct in left):
            late["correct"] = left
    return late or None
