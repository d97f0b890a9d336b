"""Cuts work on stored batches into steps, so that little is in memory and no writer waits long."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from django.db.models import QuerySet
from django.db.models.functions import Length

from dashboard.batches.models import Content
from dashboard.common.db import chunked

T = TypeVar("T")

BATCHES = 500
# SQLite's index must be told every word to forget, so deleting takes as long as indexing did.
CHARACTERS = 2_000_000
_WEIGHED_TOGETHER = 25
_TEXTS = ("prompt", "response", "phase_responses", "extra", "late_expected")


def by_weight(batch_ids: Iterable[int]) -> Iterator[list[int]]:
    """Yield the ids in their order, in parts that end once they hold enough text or batches."""
    part: list[int] = []
    weight = 0
    for some in chunked(batch_ids, _WEIGHED_TOGETHER):
        rows = Content.objects.filter(pk__in=some).values_list("pk", *map(Length, _TEXTS))
        weights = {pk: sum(filter(None, lengths)) for pk, *lengths in rows}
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
