"""The narrow facts of each response: right or wrong, reward, tokens, cost.

They sit beside the texts and outside the batch's identity, so a grade can come late, and they are
counted without reading any text.
"""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from dashboard.batches import canonical, grading, responses
from dashboard.batches.calls import Calls, outcomes
from dashboard.batches.models import CALL_FIELDS, Batch, Content
from dashboard.batches.responses import Responses


def note(batch: Batch, content: Content, read: Responses) -> None:
    """Put on a compared batch what its record and its late grades say."""
    task, phases = content.task, content.phases
    batch.sent_task_id, batch.run, batch.step = task.task_id, task.run, task.step
    expected = grading.Expected(batch, content)
    has_details = any(phase.has_details for phase in phases)
    if not (expected.is_given or has_details or batch.late_grades or read.cut_off):
        batch.facts = None
        _sum_up(batch)
        return
    positions = range(len(phases))
    correct = [
        grading.is_right(batch, content, at, read.answers.get(at), expected) for at in positions
    ]
    columns: dict[str, Sequence[Any]] = {
        "correct": correct,
        "reward": [phase.reward for phase in phases],
        "input_tokens": [phase.input_tokens for phase in phases],
        "output_tokens": [phase.output_tokens for phase in phases],
        "cost": [phase.cost for phase in phases],
        "cut_off": [phases[at].is_cut_off or at in read.cut_off or None for at in positions],
        # Marks a call, failed or not, that `expected` could show neither right nor wrong.
        "unmatched": [(expected.is_given and grade is None) or None for grade in correct],
    }
    batch.facts = {name: column for name, column in columns.items() if _has_values(column)}
    apply_late_grades(batch)


def apply_late_grades(batch: Batch) -> None:
    """Lay the late grades over the facts, and grade the batch. This needs no text."""
    facts = dict(batch.facts or {})
    for name, late in (batch.late_grades or {}).items():
        facts[name] = overlaid(facts.get(name), late)
    batch.facts = facts or None
    _sum_up(batch)


def _sum_up(batch: Batch) -> None:
    facts = batch.facts or {}
    batch.grade = grading.grade_of(facts.get("correct", ()))
    batch.idea_grade = grading.idea_grade_of(batch)
    found = outcomes(facts, batch.failed)
    for name, count in zip_longest(CALL_FIELDS, Calls.of(found) if found else ()):
        setattr(batch, name, count)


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
        read = responses.read(new.content.phases, new.domain.marker, new.content.prompt)
        note(new, new.content, read)


def _seats(batch: Batch) -> list[tuple[str, int]]:
    return [(name, batch.students[:at].count(name)) for at, name in enumerate(batch.students)]


def overlaid(earlier: Sequence[Any] | None, later: Sequence[Any]) -> list[Any]:
    """Return the later values, where a null leaves the earlier one alone."""
    pairs = zip(earlier or later, later, strict=True)
    return [old if new is None else new for old, new in pairs]


def _has_values(column: Sequence[Any]) -> bool:
    return column.count(None) < len(column)
