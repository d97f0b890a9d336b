import logging
from collections.abc import Callable

from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.utils.log import log_response

from dashboard.common.db import UNAVAILABLE
from dashboard.common.logs import describe
from dashboard.runtime.errors import failure

logger = logging.getLogger(__name__)


class DatabaseOutageMiddleware:
    """Answers 503 while the database is busy, full or lost, so that senders try again."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        return self.get_response(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, UNAVAILABLE):
            return None
        connection.close()
        advice = "It is busy, full or out of reach. Try again in a moment."
        response = failure(request, 503, "The database is unavailable", advice)
        response["Retry-After"] = "2"
        # Logged this way, Django adds no second line for the 503.
        message, cause = "The database is unavailable for %s: %s", describe(error)
        log_response(message, request.path, cause, response=response, logger=logger)
        return response
