"""Lists the batches behind a number, and keeps a batch's Previous, Next and List to its list.

An evidence list holds batches that no filter of Activity can select. A batch's address names its
list: by Activity's filters, by `alert`, or by `list`, the address of an evidence list.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple
from urllib.parse import urlencode

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponseBase, QueryDict
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone

from dashboard.alerts.models import Alert
from dashboard.batches import lookup
from dashboard.batches.models import Batch
from dashboard.common.parameters import one
from dashboard.common.values import read_integer
from dashboard.pages.rendering import render_page, zone_query
from dashboard.projects.models import Project
from dashboard.stats import listing
from dashboard.stats.filters import Filters
from dashboard.transfer import exporting

BATCHES_A_PAGE = 50
# How a batch is being read, which goes along to the next batch but not back to the list.
_READERS_OWN = ("view", "by")
_STEPS = {"row_before": -1, "row_after": 1}
read_id = partial(read_integer, low=1, high=2**62)


class Way(NamedTuple):
    list: str
    # The rows above and below, where there are any.
    previous: str | None
    next: str | None
    # As in "4 of 120", where the list knows.
    place: str = ""


def way_from(request: HttpRequest, project: Project, batch: Batch) -> Way:
    if request.GET.get("list", "").startswith(project.get_absolute_url()):
        return _through_evidence(request, batch)
    alert_id = one(request.GET, "alert", read_id)
    alert = project.alerts.filter(pk=alert_id).first() if alert_id else None
    if alert:
        return _through_alert(request, project, alert, batch)
    filters = Filters.read(request.GET, timezone.get_current_timezone())
    above, below = (listing.neighbour(project, filters, batch, newer=up) for up in (True, False))
    query = _without(request.GET, *_READERS_OWN, "alert", "list").urlencode(safe=":")
    address = f"{reverse('activity', args=[project.slug])}?{query}".removesuffix("?")
    return Way(address, _link(request, above), _link(request, below))


def _evidence_query(request: HttpRequest, count: int) -> str:
    """Return the query that an evidence list adds to its links. Each adds `at`, its place."""
    query = _without(request.GET, *_STEPS, "view").urlencode()
    kept = {name: request.GET[name] for name in ("tz", "view") if request.GET.get(name)}
    return "?" + urlencode({"list": f"{request.path}?{query}", "of": count, **kept})


def _evidence_step(request: HttpRequest, project: Project, ids: Sequence[int]) -> str | None:
    """Return where Previous or Next leads. Only the list's own view can work the list out."""
    for name, step in _STEPS.items():
        batch = lookup.by_uid(project, request.GET[name]) if name in request.GET else None
        index = ids.index(batch.pk) + step if batch and batch.pk in ids else -1
        for found in listing.load(project, list(ids[index : index + 1]) if index >= 0 else []):
            return f"{found.get_absolute_url()}{_evidence_query(request, len(ids))}&at={index + 1}"
    return None


def _through_evidence(request: HttpRequest, batch: Batch) -> Way:
    address = request.GET["list"]
    place, count = (one(request.GET, name, read_id) or 1 for name in ("at", "of"))
    view = {"view": request.GET["view"]} if "view" in request.GET else {}
    before, after = (f"{address}&{urlencode({name: batch.uid, **view})}" for name in _STEPS)
    return Way(
        address,
        before if place > 1 else None,
        after if place < count else None,
        f"{place:,} of {count:,}",
    )


def _through_alert(request: HttpRequest, project: Project, alert: Alert, batch: Batch) -> Way:
    members = alert.members.select_related("batch__project")
    above = members.filter(batch__gt=batch.pk).order_by("batch_id").first()
    below = members.filter(batch__lt=batch.pk).order_by("-batch_id").first()
    query = _without(request.GET, *_READERS_OWN, "alert").urlencode()
    address = f"{reverse('alert', args=[project.slug, alert.pk])}?{query}".removesuffix("?")
    previous, following = (_link(request, row.batch if row else None) for row in (above, below))
    return Way(address, previous, following)


def _link(request: HttpRequest, batch: Batch | None) -> str | None:
    query = request.GET.urlencode(safe=":")
    return f"{batch.get_absolute_url()}?{query}".removesuffix("?") if batch else None


def _without(parameters: QueryDict, *names: str) -> QueryDict:
    rest = parameters.copy()
    for name in names:
        rest.pop(name, None)
    return rest


def evidence_url(request: HttpRequest, project: Project, route: str, query: str) -> str:
    return f"{reverse(route, args=[project.slug])}?{query}{zone_query(request, '&')}"


def render_evidence(
    request: HttpRequest, project: Project, batch_ids: Sequence[int], **context: object
) -> HttpResponseBase:
    if "format" in request.GET:
        return exporting.download(request, project, listing.with_texts(project, batch_ids))
    neighbour = _evidence_step(request, project, batch_ids)
    if neighbour:
        return redirect(neighbour)
    page = Paginator(batch_ids, BATCHES_A_PAGE).get_page(request.GET.get("page"))
    context |= {
        "page": page,
        "batches": listing.load(project, list(page)),
        "batch_query": _evidence_query(request, len(batch_ids)),
        "rows_above": page.start_index() - 1,
    }
    return render_page(request, project, "stats/evidence.html", context)
