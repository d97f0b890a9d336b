"""Middleware that only pages need. It would be a tenth of what a single record costs."""

from typing import Any

from csp.middleware import CSPMiddleware
from django.contrib.auth.middleware import AuthenticationMiddleware
from django.contrib.messages.middleware import MessageMiddleware
from django.contrib.sessions.middleware import SessionMiddleware
from django.http import HttpRequest

from dashboard.api.http import is_api
from dashboard.pages.middleware import ViewerZoneMiddleware


class _PagesOnly:
    get_response: Any

    def __call__(self, request: HttpRequest) -> Any:
        if is_api(request):
            return self.get_response(request)
        return super().__call__(request)  # type: ignore[misc]


class ContentPolicy(_PagesOnly, CSPMiddleware): ...


class Sessions(_PagesOnly, SessionMiddleware): ...


class Authentication(_PagesOnly, AuthenticationMiddleware): ...


class Messages(_PagesOnly, MessageMiddleware): ...


class ViewerZone(_PagesOnly, ViewerZoneMiddleware): ...
