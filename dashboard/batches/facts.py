"""The narrow facts of each response: right or wrong, reward, tokens, cost.

They sit beside the texts and outside the batch's identity, so a grade can come late, and they are
counted without reading any text.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

from dashboard.batches import canonical, responses, sent
from dashboard.batches.models import Batch, Content, Grade
from dashboard.batches.responses import Responses
from dashboard.common import json_size
from diversity.comparers.structure.grouping import group_by_structure
from diversity.finals import is_correct

# `unmatched` marks a response that `expected` could show neither right nor wrong.
NAMES = ("correct", "reward", "input_tokens", "output_tokens", "cost", "cut_off", "unmatched")


def note(batch: Batch, content: Content, read: Responses) -> None:
    """Put on a compared batch what its record and its late grades say."""
    late = batch.late_grades or {}
    own = sent.of_batch(content.extra)
    batch.sent_task_id, batch.run, batch.step = own.get("task_id"), own.get("run"), own.get("step")
    expected = content.late_expected or own.get("expected")
    rows = [sent.of_response(phase) for phase in content.phase_responses]
    if not (expected or late or read.cut_off or any(rows)):
        batch.facts = batch.grade = None
        return
    for position in read.cut_off:
        rows[position]["cut_off"] = True
    # Only running it can show that a program is right.
    if expected and batch.compared_by != "code":
        _grade_by(expected, batch, content, read, rows)
    columns = {name: [row.get(name) for row in rows] for name in NAMES}
    batch.facts = {name: column for name, column in columns.items() if _has_values(column)}
    apply_late_grades(batch)


def apply_late_grades(batch: Batch) -> None:
    """Lay the late grades over the facts, and grade the batch. This needs no text."""
    facts = dict(batch.facts or {})
    for name, late in (batch.late_grades or {}).items():
        facts[name] = overlaid(facts.get(name), late)
    batch.facts = facts or None
    graded = [correct for correct in facts.get("correct", ()) if correct is not None]
    if len(graded) < 2:
        batch.grade = None
    elif all(graded) or not any(graded):
        batch.grade = Grade.ALL_RIGHT.value if all(graded) else Grade.ALL_WRONG.value
    else:
        batch.grade = Grade.MIXED.value


def grades_for_rates(facts: dict[str, Any], failed: Sequence[int]) -> list[bool | None] | None:
    """Return a batch's grades, in which a call that brought nothing to grade is not right.

    Leaving such calls out would leave out the hard tasks. Where some answer was simply never
    graded, the grades stay as they are.
    """
    correct: list[bool | None] | None = facts.get("correct")
    if not correct or None not in correct:
        return correct
    ungraded = {position for position, grade in enumerate(correct) if grade is None}
    marks = chain(enumerate(facts.get("cut_off", ())), enumerate(facts.get("unmatched", ())))
    in_vain = {*failed, *(position for position, is_marked in marks if is_marked)}
    return [bool(grade) for grade in correct] if ungraded <= in_vain else correct


def carry_over(old: Batch, new: Batch) -> None:
    """Keep a batch's late grades when a fuller record takes its place."""
    content = canonical.content_of(old)
    new.content.late_expected = content.late_expected if content else None
    # A late span may add a student anywhere, so a grade follows its student's name.
    old_positions = {seat: position for position, seat in enumerate(_seats(old))}
    moved = [old_positions.get(seat) for seat in _seats(new)]
    new.late_grades = {
        name: [None if position is None else late[position] for position in moved]
        for name, late in (old.late_grades or {}).items()
    } or None
    if new.late_grades or new.content.late_expected:
        note(new, new.content, responses.read(new.content.phase_responses, new.domain.marker))


def _seats(batch: Batch) -> list[tuple[str, int]]:
    return [(name, batch.students[:at].count(name)) for at, name in enumerate(batch.students)]


def overlaid(earlier: Sequence[Any] | None, later: Sequence[Any]) -> list[Any]:
    """Return the later values, where a null leaves the earlier one alone."""
    pairs = zip(earlier or later, later, strict=True)
    return [old if new is None else new for old, new in pairs]


def _has_values(column: list[Any]) -> bool:
    return column.count(None) < len(column)


def _grade_by(
    expected: list[Any],
    batch: Batch,
    content: Content,
    read: Responses,
    rows: list[dict[str, Any]],
) -> None:
    overrule = batch.domain.overrule
    texts = [right for right in expected if isinstance(right, str)]
    objects = [found for found in map(_as_object, expected) if found]
    for position, text in read.answers.items():
        row = rows[position]
        if "correct" in row:
            continue
        given = row.get("answer")
        if given is None and batch.compared_by == "structure" and content.finals:
            given = content.finals[position]
        grades = [_equals(row.get("answer", text), right, overrule.fields) for right in objects]
        if texts and not any(grade is not None for grade in grades):
            grades = [is_correct(text, texts, content.prompt, overrule.marker, given)]
        row["correct"] = True if any(grades) else False if grades and None not in grades else None
        if row["correct"] is None:
            row["unmatched"] = True


def _as_object(right: str | dict[str, Any]) -> dict[str, Any] | None:
    if isinstance(right, dict):
        return right
    with suppress(ValueError, RecursionError):
        return json_size.loads(right) if right.lstrip().startswith("{") else None
    return None


def _equals(text: str, right: dict[str, Any], fields: Sequence[str]) -> bool | None:
    if "{" not in text:
        return None
    # What `expected` does not mention cannot make a response wrong.
    ideas = group_by_structure([text, json.dumps(right)], fields or list(right))
    return None if ideas is None else ideas.count == 1
