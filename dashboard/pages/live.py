"""Keeps open pages fresh. The other half is static/live.js."""

import threading
from functools import wraps
from typing import Any

from django.core.cache import cache
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils import timezone

from dashboard.batches.identity import hash64
from dashboard.pages.access import View, member_page
from dashboard.pages.rendering import REVISION_HEADER, is_poll, render_page, revision
from dashboard.projects.models import Project

SHARED_SECONDS = 1
_rendering = [threading.Lock() for _ in range(64)]


def live(view: View) -> View:
    """Have the page poll its own address, and answer 204 while nothing has changed."""

    @wraps(view)
    def polled(request: HttpRequest, project: Project, **arguments: Any) -> HttpResponseBase:
        if request.headers.get(REVISION_HEADER) == revision(project):
            return HttpResponse(status=204)
        request.is_live = request.method == "GET"  # type: ignore[attr-defined]
        return view(request, project, **arguments)

    return polled


def shared(view: View) -> View:
    """Let everyone who polls the same address within a second share one rendering.

    Only for pages whose live regions are the same for every member, and so hold no form.
    """

    @wraps(view)
    def cached(request: HttpRequest, project: Project, **arguments: Any) -> HttpResponseBase:
        if not is_poll(request):
            return view(request, project, **arguments)
        key = hash64(project.pk, request.get_full_path(), timezone.get_current_timezone_name())
        with _rendering[key % len(_rendering)]:
            response: HttpResponseBase | None = cache.get(key)
            if response is None:
                response = view(request, project, **arguments)
                cache.set(key, response, SHARED_SECONDS)
        return response

    return cached


@member_page
@live
@shared
def status(request: HttpRequest, project: Project) -> HttpResponse:
    """What pages that are not live poll instead: only the alerts and warnings at the top."""
    return render_page(request, project, "project.html")
