import logging
from collections.abc import Callable

from django.db import connection
from django.http import HttpRequest, HttpResponse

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
        logger.error("The database is unavailable: %s", describe(error))
        connection.close()
        advice = "It is busy, full or out of reach. Try again in a moment."
        response = failure(request, 503, "The database is unavailable", advice)
        response["Retry-After"] = "2"
        return response
