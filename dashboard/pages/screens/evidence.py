"""Lists and exports the batches behind a number that no filter of the activity list can select."""

from collections.abc import Sequence
from urllib.parse import urlencode

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from dashboard.pages import batch_navigation
from dashboard.pages.rendering import render_page
from dashboard.pages.screens.activity import BATCHES_A_PAGE
from dashboard.projects.models import Project
from dashboard.stats import listing
from dashboard.transfer import exporting


def evidence_url(request: HttpRequest, project: Project, route: str, query: str) -> str:
    """Keeps a zone that was chosen in the address."""
    url, zone = f"{reverse(route, args=[project.slug])}?{query}", request.GET.get("tz")
    return f"{url}&{urlencode({'tz': zone})}" if zone else url


def render_evidence(
    request: HttpRequest, project: Project, batch_ids: Sequence[int], **context: object
) -> HttpResponseBase:
    if "format" in request.GET:
        return exporting.download(request, project, listing.with_texts(project, batch_ids))
    neighbour = batch_navigation.evidence_step(request, project, batch_ids)
    if neighbour:
        return redirect(neighbour)
    page = Paginator(batch_ids, BATCHES_A_PAGE).get_page(request.GET.get("page"))
    context |= {"page": page, "batches": listing.load(project, list(page))}
    context["batch_query"] = batch_navigation.evidence_query(request, len(batch_ids))
    context["rows_above"] = page.start_index() - 1
    return render_page(request, project, "stats/evidence.html", context)
