"""The HTTP requests that the library makes, each with a bearer secret."""

import http.client
import ipaddress
import json
import math
import time
import urllib.error
import urllib.request
from dataclasses import dataclass
from datetime import UTC, datetime
from email.message import Message
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import quote, urlsplit

_MAX_REPLY_BYTES = 32 * 2**20


class Unreachable(Exception):
    """No whole reply came."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Message
    body: bytes

    def json(self) -> dict[str, Any]:
        """Return the body as an object, or an empty one if it is anything else."""
        try:
            value = json.loads(self.body.decode("utf-8-sig", "replace"))
        except (ValueError, RecursionError):
            return {}
        return value if isinstance(value, dict) else {}

    def retry_after(self) -> float | None:
        """Return the seconds that the server asks us to wait, if it says."""
        for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
            seconds = _seconds(self.headers.get(header, ""), unit)
            if seconds is not None and math.isfinite(seconds):
                return max(0.0, seconds)
        return None


class Endpoint:
    """An address to ask. Messages never show the secret, even if a server echoes it."""

    def __init__(self, base_url: str, route: str, secret: str | None) -> None:
        self._url = _joined(base_url, route)
        self._secret = (secret or "").strip()
        if not (self._secret.isascii() and self._secret.isprintable()):
            raise ValueError("the token or key holds a character that cannot be sent in a header")
        # A query may hold a key.
        self.address, _, self._query = self._url.partition("?")
        direct = _is_loopback(urlsplit(self._url).hostname or "")
        proxies = urllib.request.ProxyHandler({} if direct else None)
        self._opener = urllib.request.build_opener(proxies, _NoRedirects)

    def post(self, body: bytes, headers: dict[str, str], timeout: float) -> Reply:
        return self._ask(self._url, body, headers, timeout)

    def get(self, query: str, timeout: float) -> Reply:
        return self._ask(f"{self._url}{'&' if self._query else '?'}{query}", None, {}, timeout)

    def _ask(self, url: str, body: bytes | None, headers: dict[str, str], timeout: float) -> Reply:
        headers = {"User-Agent": "diversity-dashboard", "Accept": "application/json", **headers}
        if self._secret:
            headers["Authorization"] = f"Bearer {self._secret}"
        request = urllib.request.Request(url, body, headers)
        deadline = time.monotonic() + timeout
        try:
            with self._open(request, timeout) as response:
                return Reply(response.status, response.headers, _read(response, deadline))
        except (OSError, http.client.HTTPException) as error:
            cause = error.reason if isinstance(error, urllib.error.URLError) else error
            reason = self._one_line(str(cause) or type(cause).__name__)
            raise Unreachable(f"no reply from {self.address}: {reason}") from None

    def explain(self, reply: Reply) -> str:
        """Return the status and the server's own reason, on one line."""
        return f"{self.status_of(reply)}: {self.reason_in(reply)}".removesuffix(": ")

    def status_of(self, reply: Reply) -> str:
        return f"HTTP {reply.status} from {self.address}"

    def reason_in(self, reply: Reply) -> str:
        """Return the server's own words, which may quote what it was sent."""
        payload = reply.json()
        reason = payload.get("error") or payload.get("message") or payload.get("detail")
        if isinstance(reason, dict):
            reason = reason.get("message") or reason
        if 300 <= reply.status < 400:
            target = reply.headers.get("Location", "").partition("?")[0]
            reason = f"redirected to {target}, which is not followed"
        elif not reason and reply.body.lstrip().startswith(b"<"):
            reason = "a web page came back; check the address"
        return self._one_line(str(reason or reply.body.decode("utf-8", "replace")))

    def conceal(self, text: str) -> str:
        # Local servers take placeholders such as "EMPTY", which an answer may well contain.
        return text.replace(self._secret, "[secret]") if len(self._secret) >= 8 else text

    def _one_line(self, text: str) -> str:
        text = text.replace(f"?{self._query}", "") if self._query else text
        return " ".join(self.conceal(text).split())[:500]

    def _open(self, request: urllib.request.Request, timeout: float) -> Any:
        try:
            return self._opener.open(request, timeout=timeout)
        except urllib.error.HTTPError as refusal:
            return refusal


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would hand the secret to another host, and turn the POST into an empty GET."""

    def redirect_request(self, *args: Any, **kwargs: Any) -> None:
        return None


def _joined(base_url: str, route: str) -> str:
    try:
        parts = urlsplit(base_url.strip())
        host = (parts.hostname or "").encode("idna")
        valid = parts.scheme in ("http", "https") and host and b" " not in host and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise ValueError("the address must look like http://HOST:PORT or https://HOST/PATH")
    if parts.username is not None:
        raise ValueError("the address must not hold a user name or password")
    path = quote(parts.path.rstrip("/").removesuffix(route), safe="/%:@") + route
    return parts._replace(path=path, query=quote(parts.query, safe="=&%+"), fragment="").geturl()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _read(response: Any, deadline: float) -> bytes:
    """Read the body in pieces, since a socket's timeout starts again with every byte."""
    body = bytearray()
    while piece := response.read1(2**16):
        body += piece
        if len(body) > _MAX_REPLY_BYTES:
            raise http.client.HTTPException("the reply is over 32 MiB")
        if time.monotonic() > deadline:
            raise TimeoutError("timed out")
    if response.length:
        raise http.client.HTTPException("the reply was cut off")
    return bytes(body)


def _seconds(text: str, unit: float) -> float | None:
    try:
        return float(text) * unit
    except ValueError:
        pass
    try:
        moment = parsedate_to_datetime(text)
    except ValueError:
        return None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
