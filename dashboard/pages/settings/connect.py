"""How to send records to a project."""

from django.http import HttpRequest, HttpResponse

from dashboard.common.links import base_url
from dashboard.pages.access import member_page, owner_action
from dashboard.pages.form_secrets import seed_of
from dashboard.pages.live import live
from dashboard.pages.rendering import render_page
from dashboard.pages.settings.examples import ASK_FOR_TOKEN, snippets
from dashboard.projects import tokens
from dashboard.projects.models import Project
from dashboard.traces.diagnosis import report


@member_page
@live
def connect(request: HttpRequest, project: Project) -> HttpResponse:
    return _render(request, project)


@owner_action
def fill_in_token(request: HttpRequest, project: Project) -> HttpResponse:
    secret = tokens.issue(project, "From Connect", ["ingest"], by=request, seed=seed_of(request))
    return _render(request, project, secret)


def _render(request: HttpRequest, project: Project, token: str = "") -> HttpResponse:
    address = base_url(request)
    context = {
        "address": address,
        "new_token": token,
        "snippets": snippets(address, project.slug, token or ASK_FOR_TOKEN),
        "spans": report(project),
    }
    return render_page(request, project, "settings/connect.html", context)
