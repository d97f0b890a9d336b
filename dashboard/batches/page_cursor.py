from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Self

from django.db.models import Q, QuerySet

from dashboard.batches.models import Batch
from dashboard.common.times import EPOCH

_MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True, order=True, slots=True)
class Cursor:
    """A place in a list. Unlike an offset it is cheap, and stays put as batches arrive."""

    timestamp: datetime
    pk: int

    @classmethod
    def at(cls, batch: Batch) -> Self:
        return cls(batch.timestamp, batch.pk)

    @classmethod
    def read(cls, text: str) -> Self:
        microseconds, _, pk = text.partition("-")
        if not all(part.isdecimal() and len(part) <= 17 for part in (microseconds, pk)):
            raise ValueError("this is not a cursor that the list gave out")
        return cls(EPOCH + int(microseconds) * _MICROSECOND, int(pk))

    def __str__(self) -> str:
        return f"{(self.timestamp - EPOCH) // _MICROSECOND}-{self.pk}"


def beyond(rows: QuerySet[Any], key: str, place: Cursor, *, later: bool = False) -> QuerySet[Any]:
    """Keep the rows on one side of a place; `key` is the column that breaks ties in time."""
    side = "gt" if later else "lt"
    return rows.filter(**{f"timestamp__{side}e": place.timestamp}).filter(
        ~Q(timestamp=place.timestamp) | Q(**{f"{key}__{side}": place.pk})
    )
