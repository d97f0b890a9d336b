"""Walks the matching batches in order: by time, or by score with the unmeasured ones last."""

import math
from dataclasses import dataclass, replace
from typing import Self

from django.db.models import Q

from dashboard.batches.models import Batch, Verdict
from dashboard.batches.page_cursor import Cursor, beyond
from dashboard.projects.models import Project
from dashboard.stats import matching
from dashboard.stats.filters import Filters

_BY_SCORE = ("score", "-score")


@dataclass(frozen=True, slots=True)
class Rank:
    """A measured batch's place in a list by score. Ids break ties."""

    score: float
    pk: int

    @classmethod
    def read(cls, text: str) -> Self:
        score, _, pk = text.partition("_")
        if not (pk.isdecimal() and len(pk) <= 17 and math.isfinite(float(score))):
            raise ValueError("this is not a cursor that the list gave out")
        return cls(float(score), int(pk))

    def __str__(self) -> str:
        return f"{self.score}_{self.pk}"


Place = Cursor | Rank


def read_place(filters: Filters, text: str) -> Place:
    return Rank.read(text) if filters.sort in _BY_SCORE and "_" in text else Cursor.read(text)


def place_of(filters: Filters, batch: Batch) -> Place:
    is_ranked = filters.sort in _BY_SCORE and batch.verdict != Verdict.UNMEASURED
    return Rank(batch.vendi_score, batch.pk) if is_ranked else Cursor.at(batch)


def in_order(
    project: Project,
    filters: Filters,
    limit: int,
    after: Place | None = None,
    *,
    backwards: bool = False,
) -> list[Place]:
    """Return the places that follow `after` in the order of `filters.sort`, or that precede it."""
    rank, cursor = (after, None) if isinstance(after, Rank) else (None, after)
    if filters.sort not in _BY_SCORE:
        oldest_first = (filters.sort == "oldest") != backwards
        return [*by_time(project, filters, limit, cursor, oldest_first=oldest_first)]
    verdicts = filters.verdict or Verdict.values
    measured = tuple(verdict for verdict in verdicts if verdict != Verdict.UNMEASURED)

    def ranks(most: int) -> list[Place]:
        rising = (filters.sort == "score") != backwards
        wanted = replace(filters, verdict=measured)
        return [*_by_score(project, wanted, most, rank, rising=rising)] if measured else []

    def rest(most: int) -> list[Place]:
        if Verdict.UNMEASURED not in verdicts:
            return []
        wanted = replace(filters, verdict=(Verdict.UNMEASURED.value,))
        return [*by_time(project, wanted, most, cursor, oldest_first=backwards)]

    if backwards:
        parts = [ranks] if rank else [rest, ranks]
    else:
        parts = [rest] if cursor else [ranks, rest]
    found: list[Place] = []
    for part in parts:
        if len(found) < limit:
            found += part(limit - len(found))
    return found


def by_time(
    project: Project,
    filters: Filters,
    limit: int,
    after: Cursor | None = None,
    *,
    oldest_first: bool = False,
) -> list[Cursor]:
    """Return the places of the next matching batches, whatever `filters.sort` says."""
    if len(filters.verdict) > 1 and filters.narrows_only_by_verdict:
        # The index of verdicts is in time order only within one of them.
        each = [replace(filters, verdict=(verdict,)) for verdict in filters.verdict]
        lists = [by_time(project, one, limit, after, oldest_first=oldest_first) for one in each]
        return sorted((p for found in lists for p in found), reverse=not oldest_first)[:limit]
    rows, key = matching.rows(project, filters)
    if after:
        rows = beyond(rows, key, after, later=oldest_first)
    order = ["timestamp", key] if oldest_first else ["-timestamp", f"-{key}"]
    return [Cursor(*row) for row in rows.order_by(*order).values_list("timestamp", key)[:limit]]


def _by_score(
    project: Project, filters: Filters, limit: int, after: Rank | None, *, rising: bool
) -> list[Rank]:
    # An index in order of score would slow all ingest, so the range is read and the best are kept.
    batches = matching.rows(project, filters, by_time=False)[0]
    side, sign = ("gt", "") if rising else ("lt", "-")
    if after:
        batches = batches.filter(**{f"vendi_score__{side}e": after.score})
        batches = batches.filter(~Q(vendi_score=after.score) | Q(**{f"pk__{side}": after.pk}))
    found = batches.order_by(f"{sign}vendi_score", f"{sign}id").values_list("vendi_score", "id")
    return [Rank(*row) for row in found[:limit]]
