"""Reads late grades. Unlike in a record, a value that does not fit rejects its grade."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from dashboard.batches import identity, late_grades
from dashboard.batches.field_values import read_expected, read_id, read_reward
from dashboard.batches.late_grades import LateGrade
from dashboard.batches.outcomes import Outcome
from dashboard.common.errors import BadValue
from dashboard.common.limits import STUDENTS_A_BATCH
from dashboard.common.values import is_absent, read_boolean, read_label, shown
from dashboard.ingest.cleaning import clean, finite, split
from dashboard.ingest.items import Item
from dashboard.ingest.overlapping_requests import after_earlier_requests
from dashboard.projects.models import Project


def ingest(project: Project, items: Sequence[Item]) -> list[Outcome]:
    entries = [_read(item) for item in items]
    valid = [entry for entry in entries if isinstance(entry, LateGrade)]
    # A request that timed out must not overwrite the newer grades that were sent after it.
    with after_earlier_requests(project, [grade.uid for grade in valid]):
        stored = iter(late_grades.apply(project, valid))
    return [entry if isinstance(entry, Outcome) else next(stored) for entry in entries]


def _by_position(read: Callable[[Any], Any], values: object) -> list[Any]:
    if not isinstance(values, list):
        raise ValueError(f"{shown(values)} is not a list with a value for each response")
    if len(values) > STUDENTS_A_BATCH:
        raise ValueError(f"{len(values):,} values is past the limit of {STUDENTS_A_BATCH} students")
    return [None if is_absent(value) else read(value) for value in values]


_READERS: dict[str, Callable[[Any], Any]] = {
    "id": read_label,
    "source_id": read_id,
    "correct": partial(_by_position, read_boolean),
    "reward": partial(_by_position, read_reward),
    "expected": lambda value: read_expected(finite(value)),
}


def _read(item: Item) -> LateGrade | Outcome:
    try:
        if item.error:
            raise item.error
        return _grade(item.value)
    except BadValue as error:
        return Outcome.rejected(error)


def _grade(value: object) -> LateGrade:
    if not isinstance(value, dict):
        raise BadValue(None, f"{shown(value)} is not an object")
    fields = {}
    for name, given in split(clean(value), _READERS)[0].items():
        try:
            fields[name] = _READERS[name](given)
        except ValueError as error:
            raise BadValue(name, str(error)) from None
    uid, source_id = fields.pop("id", None), fields.pop("source_id", None)
    if not (uid or source_id):
        raise BadValue("id", "a grade needs the id or the source_id of its batch")
    if not fields:
        raise BadValue("correct", "a grade needs correct, reward or expected")
    if uid:
        return LateGrade(uid, **fields)
    return LateGrade(identity.uid_of_source(str(source_id)), named_by="source_id", **fields)
