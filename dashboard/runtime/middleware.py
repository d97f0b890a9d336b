import logging
from collections.abc import Callable

from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.utils.log import log_response

from dashboard.common.db import UNAVAILABLE
from dashboard.common.errors import Busy
from dashboard.common.logs import describe
from dashboard.runtime.errors import failure

logger = logging.getLogger(__name__)

Handler = Callable[[HttpRequest], HttpResponse]


class OutageMiddleware:
    """Answers 503 while the database is busy, full or lost, so that senders try again."""

    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        return self.get_response(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return _outage(request, error) if isinstance(error, (*UNAVAILABLE, Busy)) else None


def _outage(request: HttpRequest, error: Exception) -> HttpResponse:
    if isinstance(error, Busy):
        title, cause, advice = "The server is busy", str(error), f"{error}."
    else:
        connection.close()
        title, cause = "The database is unavailable", describe(error)
        advice = "It is busy, full or out of reach."
    response = failure(request, 503, title, f"{advice} Try again in a moment.")
    response["Retry-After"] = "2"
    # Logged this way, Django adds no second line for the 503.
    log_response("%s for %s: %s", title, request.path, cause, response=response, logger=logger)
    return response
