"""Renders a project's page, either whole or as the answer to a poll."""

from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone

from dashboard.alerts import queries
from dashboard.common.times import from_seconds, iso, to_seconds
from dashboard.projects import heartbeats
from dashboard.projects.models import Project
from dashboard.stats.filters import Filters
from dashboard.stats.runs.steps import has_runs

REVISION_HEADER = "X-Revision"
# The tabs, as (route, title).
SECTIONS = [
    ("overview", "Overview"),
    ("activity", "Activity"),
    ("alerts", "Alerts"),
    ("runs", "Runs"),
    ("repeats", "Repeats"),
    ("students", "Students"),
    ("compare", "Compare"),
    ("settings", "Settings"),
]

SETTINGS_TABS = [
    ("settings", "Project"),
    ("members", "Members"),
    ("connect", "Connect"),
    ("alert-rules", "Alert rules"),
    ("channels", "Channels"),
    ("comparing", "Comparing"),
    ("meaning", "Meaning"),
    ("data", "Data"),
    ("log", "Log"),
    ("work-status", "Status"),
]


def render_page(
    request: HttpRequest,
    project: Project,
    template: str,
    context: dict[str, Any] | None = None,
    status: int = 200,
) -> HttpResponse:
    """Render a template that extends project.html."""
    polling = is_poll(request)
    frame = {
        "project": project,
        "layout": "poll.html" if polling else "base.html",
        "polling": polling,
        "is_live": getattr(request, "is_live", False),
        "has_fixed_end": bool(request.GET.get("until")),
        "revision": revision(project),
        "alert_status": queries.status(project),
        "warnings": heartbeats.problems(),
        "zone": timezone.get_current_timezone_name(),
        "zone_query": zone_query(request, "?"),
        "settings_tabs": SETTINGS_TABS,
    }
    if not polling:
        frame["sections"] = [tab for tab in SECTIONS if tab[0] != "runs" or has_runs(project)]
        frame["projects"] = Project.objects.visible_to(request.user)
        frame["is_owner"] = project.is_managed_by(request.user)
    response = render(request, template, frame | (context or {}), status=status)
    response[REVISION_HEADER] = revision(project)
    return response


def is_poll(request: HttpRequest) -> bool:
    return REVISION_HEADER in request.headers


def revision(project: Project) -> str:
    """Name what pages would show now. Time counts too, since ranges and warnings follow it."""
    return f"{project.revision}-{to_seconds(timezone.now()) // 20}"


class ActivityLinks:
    """Builds links to the batches behind a number, keeping a zone chosen in the URL."""

    def __init__(self, request: HttpRequest, project: Project) -> None:
        self._path = reverse("activity", args=[project.slug])
        self._zone = zone_query(request, "&")

    def __call__(self, filters: Filters) -> str:
        return f"{self._path}?{filters.query_string()}{self._zone}"

    def between(self, start: int, end: int) -> str:
        """The same for a range of epoch seconds, fast enough for every point of a chart."""
        since, until = iso(from_seconds(start)), iso(from_seconds(end))
        return f"{self._path}?since={since}&until={until}{self._zone}"


def zone_query(request: HttpRequest, sign: str) -> str:
    """What a link ends in, after `sign`, to keep a zone that was chosen in the address."""
    chosen = {"tz": timezone.get_current_timezone_name()}
    return sign + urlencode(chosen) if request.GET.get("tz") else ""
