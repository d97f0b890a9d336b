"""Speaks OpenID Connect through Authlib. It is imported only once someone uses single sign-on."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import MismatchingStateError
from authlib.integrations.django_client import OAuth
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from requests import RequestException

from dashboard.projects.environment import Provider
from dashboard.projects.identities import ProviderFailure, Refused, StaleAnswer, objection

TIMEOUT_SECONDS = 10


def begin(request: HttpRequest, callback_url: str) -> HttpResponse:
    """Send the browser to the provider."""
    with _translated_errors():
        response: HttpResponse = _client().authorize_redirect(request, callback_url)
    return response


def finish(request: HttpRequest) -> tuple[str, str, Mapping[str, Any]]:
    """Check the provider's answer, and return its issuer, the person's id and claims about them."""
    with _translated_errors():
        client = _client()
        token = client.authorize_access_token(request)
        signed = claims = token.get("userinfo")
        if not signed:
            raise ProviderFailure("It sent no ID token.")
        # A provider may keep the address or its state out of the ID token.
        if objection(signed["iss"], signed) and "userinfo_endpoint" in client.server_metadata:
            claims = client.userinfo(token=token)
    return signed["iss"], signed["sub"], claims


def _client() -> Any:
    return _client_of(settings.OIDC_PROVIDER)


@cache
def _client_of(provider: Provider) -> Any:
    """The client keeps the provider's addresses and keys, which it fetches when first asked."""
    return OAuth().register(
        "provider",
        client_id=provider.client_id,
        client_secret=provider.client_secret,
        server_metadata_url=f"{provider.issuer}/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid email",
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT_SECONDS,
        },
    )


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except MismatchingStateError:
        raise StaleAnswer("That sign-in is too old, or began in another browser.") from None
    except AuthlibBaseError as error:
        if error.error == "access_denied":
            raise Refused("The sign-in was cancelled, or the provider denied it.") from None
        raise ProviderFailure(str(error)) from None
    except RequestException as error:
        raise ProviderFailure(f"{type(error).__name__}: {error}") from None
