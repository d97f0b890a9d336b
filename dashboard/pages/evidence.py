"""Lists the batches behind a number that no filter of the activity list can select."""

from collections.abc import Sequence

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse

from dashboard.batches.models import Batch
from dashboard.pages.activity import BATCHES_A_PAGE
from dashboard.pages.rendering import render_page
from dashboard.projects.models import Project


def render_evidence(
    request: HttpRequest, project: Project, batch_ids: Sequence[int], **context: object
) -> HttpResponse:
    page = Paginator(batch_ids, BATCHES_A_PAGE).get_page(request.GET.get("page"))
    rows = Batch.objects.defer("wording_pairs", "meaning_pairs").select_related("domain")
    found = rows.in_bulk(list(page))
    context |= {"page": page, "batches": [found[pk] for pk in page if pk in found]}
    return render_page(request, project, "insights/evidence.html", context)
