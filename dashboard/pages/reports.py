"""A page's result as one HTML file, which opens with no network and no account."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from django.contrib.staticfiles import finders
from django.http import HttpResponse
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.safestring import mark_safe


def render(template: str, context: dict[str, Any]) -> str:
    """Render a template that extends report.html."""
    frame = {
        "is_report": True,
        "styles": mark_safe(Path(str(finders.find("base.css"))).read_text("utf-8")),
        "made_at": timezone.now(),
        "version": version("diversity-dashboard"),
    }
    return render_to_string(template, frame | context)


def download(name: str, template: str, context: dict[str, Any]) -> HttpResponse:
    """Answer with the report as a file, named after `name` and today's date."""
    disposition = content_disposition_header(True, f"{name}-{timezone.localdate()}.html")
    return HttpResponse(
        render(template, context), headers={"Content-Disposition": disposition or ""}
    )
