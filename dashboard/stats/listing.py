"""Lists of batches, at the same cost on any page."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from dashboard.batches import canonical, identity, labels, lookup
from dashboard.batches.models import Batch, BatchLabel, Content, Domain, Label
from dashboard.batches.upkeep import steps
from dashboard.common.db import M, as_model, select_by_id
from dashboard.common.errors import BadValue
from dashboard.common.limits import COUNTED_BATCHES
from dashboard.projects.models import Project
from dashboard.stats import sorting
from dashboard.stats.filters import Filters
from dashboard.stats.sorting import Place

# A large batch's matrices run to hundreds of kilobytes, and no list shows them.
_MATRICES = ("wording_pairs", "meaning_pairs", "judged_pairs")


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
    found = sorting.in_order(project, filters, limit + 1, after)
    ids = [place.pk for place in found[:limit]]
    return Page(project, ids, found[limit - 1] if len(found) > limit else None)


def all_ids(project: Project, filters: Filters) -> list[int]:
    """Return every matching batch, for a figure that rollups cannot give. The number is limited."""
    found = sorting.by_time(project, filters, COUNTED_BATCHES + 1)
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
    while found := sorting.in_order(project, filters, 2_000, after):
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
    found = sorting.in_order(project, filters, 1, sorting.place_of(filters, batch), backwards=newer)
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
