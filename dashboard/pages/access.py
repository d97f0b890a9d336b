"""Who may open a project's pages. Every view under /p/ has one of these decorators."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import get_script_prefix, is_valid_path
from django.utils.cache import add_never_cache_headers
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from dashboard.batches import lookup
from dashboard.batches.models import Batch
from dashboard.common.errors import BadValue
from dashboard.pages.rendering import render_page
from dashboard.projects.models import Project

View = Callable[..., HttpResponseBase]


def member_page(view: View) -> View:
    """Call `view(request, project, ...)` for the project's members. Others get a 404."""

    @wraps(view)
    def guarded(request: HttpRequest, slug: str, **arguments: Any) -> HttpResponseBase:
        if not request.user.is_authenticated:
            return _sign_in_first(request)
        project = get_object_or_404(Project.objects.visible_to(request.user), slug=slug)
        try:
            response = view(request, project, **arguments)
        except BadValue as error:
            context = {"error": error, "is_live": False}
            response = render_page(request, project, "errors/parameter.html", context, status=400)
        if response.status_code == 405 and request.method == "GET":
            # A form's answer leaves its address in the browser, from where it is opened again.
            response = _nearest_page(request)
        add_never_cache_headers(response)
        return response

    return guarded


def owner_page(view: View) -> View:
    """Like `member_page`, but only for owners and superusers."""

    @wraps(view)
    def guarded(request: HttpRequest, project: Project, **arguments: Any) -> HttpResponseBase:
        require_owner(request, project)
        return view(request, project, **arguments)

    return member_page(guarded)


def owner_action(view: View) -> View:
    """Like `owner_page`, for the address that a form is posted to."""
    return owner_page(require_POST(view))


def require_owner(request: HttpRequest, project: Project) -> None:
    if not project.is_managed_by(request.user):
        raise PermissionDenied("Only an owner of the project can do this.")


def batch_or_404(project: Project, uid: str) -> Batch:
    batch = lookup.by_uid(project, uid)
    if batch is None:
        raise Http404
    return batch


def _nearest_page(request: HttpRequest) -> HttpResponse:
    path = _parent(request.path_info)
    while not is_valid_path(path):
        path = _parent(path)
    return redirect(get_script_prefix() + path[1:])


def _parent(path: str) -> str:
    return path[: path.rindex("/", 0, -1) + 1]


def _sign_in_first(request: HttpRequest) -> HttpResponse:
    htmx = request.htmx  # type: ignore[attr-defined]
    if not htmx:
        return redirect_to_login(request.get_full_path())
    # The whole tab goes to the sign-in page, and comes back to the page that it showed.
    return HttpResponseClientRedirect(redirect_to_login(htmx.current_url_abs_path or "").url)
