from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, tzinfo
from urllib.parse import unquote

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from dashboard.common.times import read_zone


class ViewerZoneMiddleware:
    """Shows times in the zone that the URL names, else in the browser's own."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        with timezone.override(_zone(request)):
            return self.get_response(request)


def _zone(request: HttpRequest) -> tzinfo:
    for name in (request.GET.get("tz"), unquote(request.COOKIES.get("diversity_zone", ""))):
        with suppress(ValueError):
            if name:
                return read_zone(name)
    return UTC
