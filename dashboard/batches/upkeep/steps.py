"""Cuts work on stored batches into steps, so that little is in memory and no writer waits long."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from django.db.models import QuerySet

from dashboard.batches.models import Content
from dashboard.common.db import chunked, placeholders, query

T = TypeVar("T")

BATCHES = 500
# SQLite's index must be told every word to forget, so deleting takes as long as indexing did.
CHARACTERS = 2_000_000
_WEIGHED_TOGETHER = 25
_TEXTS = ("prompt", "response", "phase_responses", "extra", "late_expected")
_LENGTHS = " + ".join(f"COALESCE(LENGTH({column}), 0)" for column in _TEXTS)
_WEIGHTS = f"SELECT batch_id, {_LENGTHS} FROM batches_content"


def by_weight(batch_ids: Iterable[int]) -> Iterator[list[int]]:
    """Yield the ids in their order, in parts that end once they hold enough text or batches."""
    part: list[int] = []
    weight = 0
    for some in chunked(batch_ids, _WEIGHED_TOGETHER):
        weights = dict(query(f"{_WEIGHTS} WHERE batch_id IN {placeholders(len(some))}", some))
        for pk in some:
            part.append(pk)
            weight += weights.get(pk, 0)
            if weight >= CHARACTERS or len(part) == BATCHES:
                yield part
                part, weight = [], 0
    if part:
        yield part


def read(rows: QuerySet[Content, T], batch_ids: Iterable[int]) -> Iterator[T]:
    """Yield these batches' rows in order of id, with one step's texts in memory at a time."""
    for part in by_weight(sorted(batch_ids)):
        yield from rows.filter(pk__in=part).order_by("pk")


def first(batch_ids: Iterable[int]) -> list[int]:
    """For a caller that holds the project's lock, and so must do one step only."""
    return next(by_weight(batch_ids), [])
