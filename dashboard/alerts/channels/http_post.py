"""One HTTP POST to a checked address, directly or through the proxy. It follows no redirect."""

import re
import socket
from base64 import b64encode
from contextlib import closing, suppress
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from django.conf import settings
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import ConnectTimeoutError

from dashboard.alerts.channels import deadline, guard
from dashboard.alerts.channels.base import Failure, Unanswered
from dashboard.alerts.environment import Proxy

NOT_SIGNED_IN = "The proxy wants another user or password in DIVERSITY_WEBHOOK_PROXY."
_BY_NAME = "To pass its name to the proxy instead, list it in DIVERSITY_WEBHOOK_ALLOW."
_ANSWER_BYTES = 4_096
# Of these, the body may say what to do.
_WORTH_READING = (400, 429)
_MOST_ADDRESSES = 3


class Answer(NamedTuple):
    status: int
    retry_after: str = ""
    body: bytes = b""


def host_of(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        is_one_word = url.isprintable() and " " not in url
        if parts.scheme in ("http", "https") and parts.hostname and is_one_word and parts.port != 0:
            return parts.hostname.encode("idna").decode()
    # The message never repeats the address, which is a secret.
    raise ValueError("This is not an address such as https://example.com/hook.")


def post(url: str, body: bytes, headers: dict[str, str], patience: float) -> Answer:
    """Wait up to `patience` seconds for the answer. Raises Failure if none comes."""
    parts, host = urlsplit(url), host_of(url)
    is_secure = parts.scheme == "https"
    port = parts.port or (443 if is_secure else 80)
    path = quote((parts.path or "/") + (parts.query and f"?{parts.query}"), "%/:=&?~+!$,;'@()*[]")
    headers = {
        "Host": _authority(host, parts.port),
        "Content-Type": "application/json",
        "User-Agent": "diversity-dashboard",
        **_login("Authorization", unquote(parts.username or ""), unquote(parts.password or "")),
        **headers,
    }
    proxy: Proxy | None = settings.WEBHOOK_PROXY
    tls_name = host if is_secure else None
    if proxy is None or proxy.bypassed.names(host):
        connection = _connect_directly(host, port, tls_name)
    else:
        connection, destination = _to(proxy.host, proxy.port, tls_name), _as_proxy_is_told(host)
        login = _login("Proxy-Authorization", proxy.user, proxy.password)
        if is_secure:
            connection.set_tunnel(destination, port, login)
        else:
            path, headers = f"http://{_authority(destination, port)}{path}", headers | login
        _connect_to_proxy(connection, host)
    # The response takes the socket over from the connection.
    opened, connection.timeout = connection.sock, patience
    with closing(connection), deadline.limited(patience, lambda: opened, Unanswered):
        connection.request("POST", path, body, headers, preload_content=False)
        with connection.getresponse() as response:
            said = response.read(_ANSWER_BYTES) if response.status in _WORTH_READING else b""
            return Answer(response.status, response.headers.get("Retry-After", ""), said)


def _to(address: str, port: int, tls_name: str | None) -> HTTPConnection:
    seconds = deadline.STEP_SECONDS
    if tls_name is None:
        return HTTPConnection(address, port, timeout=seconds)
    return HTTPSConnection(
        address, port, timeout=seconds, ssl_context=deadline.tls(), server_hostname=tls_name
    )


def _connect_directly(host: str, port: int, tls_name: str | None) -> HTTPConnection:
    """Take the first of the host's addresses that answers."""
    try:
        addresses = guard.permitted_addresses(host)[:_MOST_ADDRESSES]
    except OSError as error:
        raise Failure(deadline.explain(error)) from None
    for address in addresses:
        connection = _to(address, port, tls_name)
        try:
            connection.connect()
            return connection
        except deadline.NETWORK_ERRORS as error:
            connection.close()
            cause = deadline.explain(error)
    raise Failure(cause)


def _connect_to_proxy(connection: HTTPConnection, host: str) -> None:
    with deadline.limited(2 * deadline.STEP_SECONDS, lambda: connection.sock):
        try:
            connection.connect()
        except ConnectTimeoutError:
            raise Failure("The proxy in DIVERSITY_WEBHOOK_PROXY is out of reach.") from None
        except OSError as error:
            connection.close()
            if not (refusal := re.match(r"Tunnel connection failed: (\d+)", str(error))):
                raise
            if int(refusal[1]) == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
                raise Failure(NOT_SIGNED_IN) from None
            advice = (
                "" if _is_trusted(host) else f" It was given the receiver's address. {_BY_NAME}"
            )
            raise Failure(f"The proxy answered {refusal[1]}.{advice}") from None


def _as_proxy_is_told(host: str) -> str:
    """Given a name, the proxy could look it up again and find a private address."""
    if _is_trusted(host):
        return host
    try:
        addresses = guard.permitted_addresses(host)
    except socket.gaierror:
        raise Failure(f"{host} could not be looked up, and so not checked. {_BY_NAME}") from None
    # This machine cannot tell whether the proxy has IPv6.
    return min(addresses, key=lambda each: ":" in each)


def _is_trusted(host: str) -> bool:
    return host.removesuffix(".") in settings.WEBHOOK_ALLOW.hosts


def _login(header: str, user: str, password: str) -> dict[str, str]:
    return {header: f"Basic {b64encode(f'{user}:{password}'.encode()).decode()}"} if user else {}


def _authority(host: str, port: int | None) -> str:
    name = f"[{host}]" if ":" in host else host
    return f"{name}:{port}" if port else name
