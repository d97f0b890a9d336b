"""Failures that no view handles: JSON for programs, a plain page for people."""

import logging

from django.core.exceptions import DisallowedHost
from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin
from django.utils.log import log_response

from dashboard.api.http import ErrorForm, is_api, json_failure
from dashboard.common.db import UNAVAILABLE
from dashboard.common.errors import Busy
from dashboard.common.logs import describe

logger = logging.getLogger(__name__)


def failure(request: HttpRequest, status: int, title: str, advice: str) -> HttpResponse:
    if is_api(request):
        # A route may have its own form of error, as OTLP has.
        fail: ErrorForm = getattr(request, "fail", json_failure)
        return fail(request, status, f"{title}. {advice}")
    # Rendered without the request, whose user would need the database.
    page = render_to_string(
        "errors/error.html", {"status": status, "title": title, "advice": advice}
    )
    return HttpResponse(page, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        advice = "Set DIVERSITY_BASE_URL to the address that people and harnesses use."
        return failure(request, 400, "This server does not know that address", advice)
    return failure(request, 400, "The request cannot be read", "Check the address and try again.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    advice = str(exception) or "Ask an owner of the project."
    return failure(request, 403, "You may not do that", advice)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    advice = "Go back, reload the page and send it again. Cookies must be allowed."
    return failure(request, 403, "The form has expired", advice)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    advice = "It may have been deleted, or belong to a project that you are not a member of."
    if is_api(request):
        advice = "The routes are listed at /api/v1/openapi.json."
    return failure(request, 404, "There is nothing at this address", advice)


def server_error(request: HttpRequest) -> HttpResponse:
    advice = "The server's log says where. Stored batches are safe."
    return failure(request, 500, "Something went wrong on the server", advice)


class OutageMiddleware(MiddlewareMixin):
    """Answers 503 while the database is busy, full or lost, so that senders try again."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, Busy):
            title, cause, advice = "The server is busy", str(error), f"{error}."
        elif isinstance(error, UNAVAILABLE):
            connection.close()
            title, cause = "The database is unavailable", describe(error)
            advice = "It is busy, full or out of reach."
        else:
            return None
        response = failure(request, 503, title, f"{advice} Try again in a moment.")
        response["Retry-After"] = "2"
        # Logged this way, Django adds no second line for the 503.
        log_response("%s for %s: %s", title, request.path, cause, response=response, logger=logger)
        return response
