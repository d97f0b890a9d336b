"""Every batch that matches the list's filters, as one file."""

from typing import Annotated, Any

from django.http import HttpRequest, HttpResponseBase

from dashboard.api.http import Route
from dashboard.api.openapi import filter_parameters
from dashboard.api.schema import about, among
from dashboard.projects.models import Project
from dashboard.stats import listing
from dashboard.stats.filters import Filters
from dashboard.transfer import exporting


def export(request: HttpRequest, project: Project) -> HttpResponseBase:
    """Stream the matching batches, oldest first, or their responses, as JSON Lines or CSV."""
    batches = listing.everything(project, Filters.read(request.GET))
    return exporting.download(request, project, batches)


_FORMAT = Annotated[str, among(exporting.FORMATS), about("jsonl by default.")]
_PER = Annotated[
    str,
    among(exporting.ROWS),
    about("A record for each batch, or a flat row for each response."),
]

ROUTES = [
    Route(
        "GET",
        "/api/v1/export",
        export,
        query={"format": _FORMAT, "per": _PER, **filter_parameters(sorts=True)},
        content=dict.fromkeys(exporting.MEDIA_TYPES.values(), Any),
    )
]
