"""Lists of batches at the same cost on any page: by time, or by score with the unmeasured last."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from django.db.models import Q

from dashboard.batches import canonical, identity, labels, lookup
from dashboard.batches.models import Batch, BatchLabel, Content, Domain, Label, Verdict
from dashboard.batches.page_cursor import Cursor, beyond
from dashboard.batches.upkeep import steps
from dashboard.common.db import M, as_model, select_by_id
from dashboard.common.errors import BadValue
from dashboard.common.limits import COUNTED_BATCHES
from dashboard.projects.models import Project
from dashboard.stats import matching
from dashboard.stats.filters import Filters

_BY_SCORE = ("score", "-score")
# A large batch's matrices run to hundreds of kilobytes, and no list shows them.
_MATRICES = ("wording_pairs", "meaning_pairs", "judged_pairs")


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


@dataclass(frozen=True)
class Page:
    project: Project
    ids: list[int]
    next: Place | None

    @cached_property
    def batches(self) -> list[Batch]:
        return load(self.project, self.ids)


def page(project: Project, filters: Filters, limit: int, after: Place | None = None) -> Page:
    """Return up to `limit` batches in the order of `filters.sort`, without their texts."""
    found = in_order(project, filters, limit + 1, after)
    ids = [place.pk for place in found[:limit]]
    return Page(project, ids, found[limit - 1] if len(found) > limit else None)


def all_ids(project: Project, filters: Filters) -> list[int]:
    """Return every matching batch, for a figure that rollups cannot give. The number is limited."""
    found = by_time(project, filters, COUNTED_BATCHES + 1)
    if len(found) > COUNTED_BATCHES:
        names = list(dict(filters.narrowing))
        raise BadValue(
            names[0],
            f"{', '.join(names)}: here only since, until and domain can be applied to more than "
            f"{COUNTED_BATCHES:,} batches; choose a shorter range",
        )
    return [place.pk for place in found]


def everything(project: Project, filters: Filters) -> Iterator[Batch]:
    """Yield every matching batch with its texts, by default oldest first, in constant memory."""
    filters, after = replace(filters, sort=filters.sort or "oldest"), None
    while found := in_order(project, filters, 2_000, after):
        yield from with_texts(project, [place.pk for place in found])
        after = found[-1]


def with_texts(project: Project, ids: Iterable[int]) -> Iterator[Batch]:
    rows = Batch.objects.defer(*_MATRICES).select_related("domain", "content")
    for part in steps.by_weight(ids):
        for batch in _in_order(project, part, rows.in_bulk(part)):
            if content := canonical.content_of(batch):
                # While the two point at each other, the texts stay in memory until a collection.
                Content.batch.field.delete_cached_value(content)
            yield batch


def neighbour(project: Project, filters: Filters, batch: Batch, *, newer: bool) -> Batch | None:
    """Return the batch after this one in the list, or with `newer` the one before it."""
    found = in_order(project, filters, 1, place_of(filters, batch), backwards=newer)
    return next(iter(load(project, [place.pk for place in found])), None)


def rerun_links(project: Project, batch: Batch) -> tuple[Batch | None, Batch | None]:
    """Return the batch that this one re-ran, and the batch that re-ran this one."""
    original = lookup.by_uid(project, identity.uid_of_source(batch.rerun_of))
    label = labels.label_id(project.pk, labels.RERUN, batch.source_id)
    entry = BatchLabel.objects.filter(label=label).select_related("batch").first()
    return original, entry.batch if entry else None


def choices(project: Project, kind: str, limit: int = 200) -> list[str]:
    """Return the students, difficulties or tags that a filter can offer."""
    found = Label.objects.filter(project=project, kind=kind).order_by("name")[:limit]
    names = found.values_list("name", "value")
    return sorted(f"{name}:{value}" if kind == labels.TAG else name for name, value in names)


def load(project: Project, ids: list[int]) -> list[Batch]:
    """Fetch these batches of the project, in this order, leaving out any deleted meanwhile."""
    batches = _by_id(Batch, ids, _MATRICES)
    domains = _by_id(Domain, {batch.domain_id for batch in batches.values()})
    for batch in batches.values():
        batch.domain = domains[batch.domain_id]
    return _in_order(project, ids, batches)


def _by_id(model: type[M], ids: Iterable[int], deferred: tuple[str, ...] = ()) -> dict[int, M]:
    return {pk: as_model(model, row) for pk, row in select_by_id(model, ids, deferred).items()}


def _in_order(project: Project, ids: list[int], batches: dict[int, Batch]) -> list[Batch]:
    for batch in batches.values():
        batch.project = project
    return [batches[pk] for pk in ids if pk in batches]
