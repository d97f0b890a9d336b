"""Every batch that matches the list's filters, as one file."""

from django.http import HttpRequest, HttpResponseBase

from dashboard.api import schema as s
from dashboard.api.http import route
from dashboard.projects.models import Project
from dashboard.stats import listing
from dashboard.stats.filters import Filters
from dashboard.transfer import exporting


def export(request: HttpRequest, project: Project) -> HttpResponseBase:
    return exporting.download(
        request, project, listing.everything(project, Filters.read(request.GET))
    )


_FILE = {
    "description": "JSON Lines of run records, or CSV with one row a batch.",
    "content": {media_type: {} for media_type in exporting.MEDIA_TYPES.values()},
}

ROUTES = [route("api/v1/export", "api-export", GET=("read", export))]
PATHS = {
    "/api/v1/export": {
        "get": s.operation(
            "Stream the matching batches with their texts, oldest first.",
            "read",
            {"200": _FILE},
            s.parameter("format", s.STRING | {"enum": list(exporting.FORMATS)}, "Default: jsonl."),
            *s.FILTERS,
        )
    }
}
