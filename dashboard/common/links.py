"""Whole addresses, for messages and API answers."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.urls import get_script_prefix, reverse

DEFAULT_ADDRESS = "http://127.0.0.1:8000"


def remember_address(address: str) -> None:
    """Note where `serve` listens, so that a separate worker can link to it."""
    with suppress(OSError):  # A full disk must not stop the pages from being served.
        (settings.DATA_DIR / "address").write_text(address)


def base_url(request: HttpRequest | None = None) -> str:
    """Return the dashboard's address with any sub-path, without a trailing slash."""
    if settings.BASE_URL:
        return str(settings.BASE_URL)
    if request is not None:
        return f"{request.scheme}://{request.get_host()}"
    try:
        return str((settings.DATA_DIR / "address").read_text()) or DEFAULT_ADDRESS
    except OSError:
        return DEFAULT_ADDRESS


def absolute_url(route: str, *args: Any, request: HttpRequest | None = None) -> str:
    return f"{base_url(request)}/{_path(route, *args)}"


@lru_cache
def _path(route: str, *args: Any) -> str:
    # Only a thread that is answering a request knows the sub-path, so it is taken off again.
    return reverse(route, args=args).removeprefix(get_script_prefix())
