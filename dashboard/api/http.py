"""What every API route shares: the token check, the body, and errors as JSON."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import msgspec
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.urls import URLPattern, re_path
from django.views.decorators.csrf import csrf_exempt

from dashboard.api import admission
from dashboard.api.schema import Answer, Error
from dashboard.common.db import to_json
from dashboard.common.errors import BadValue, TooLarge, Unreadable
from dashboard.common.limits import REQUEST_BYTES
from dashboard.common.values import shown
from dashboard.ingest.decoding import GZIP_MAGIC, body_too_large, inflated
from dashboard.projects import tokens
from dashboard.projects.models import Project

JSON = "application/json"
# A longer gzip body is taken to inflate to the limit, so that it need not wait in memory.
_LARGEST_TO_MEASURE = 4 << 20

ErrorForm = Callable[[HttpRequest, int, str], HttpResponse]
# The type of a body, for each media type that it may have.
Content = Mapping[str, Any]


def json_response(data: object, status: int = 200) -> HttpResponse:
    plain = msgspec.to_builtins(data, enc_hook=lambda numpy_number: numpy_number.item())
    return HttpResponse(to_json(plain).encode(errors="replace"), content_type=JSON, status=status)


def json_failure(request: HttpRequest, status: int, message: str) -> HttpResponse:
    return json_response(Error(error=message), status)


@dataclass(frozen=True)
class Route:
    """One operation. Its handler's docstring and return type go into the OpenAPI document."""

    method: str
    # Such as /api/v1/things/{id}. A trailing slash makes no difference.
    path: str
    # Called with the request, the token's project and any id.
    handler: Callable[..., Answer | HttpResponseBase]
    # All the scopes that the token needs. With none, the handler is a plain Django view.
    scope: str = "read"
    fail: ErrorForm = json_failure

    # The rest only describes. Parameters are given as their types, by name.
    id_type: type = str
    query: Mapping[str, Any] = field(default_factory=dict)
    headers: Mapping[str, Any] = field(default_factory=dict)
    body: Content = field(default_factory=dict)
    needs_body: bool = True
    statuses: Mapping[int, str] = field(default_factory=lambda: {200: "Success."})
    # For a handler, or a `fail`, that makes its own response.
    content: Content | None = None
    error_content: Content | None = None


def is_api(request: HttpRequest) -> bool:
    return request.path_info.startswith(("/api/", "/v1/", "/metrics", "/healthz"))


def url_patterns(routes: Iterable[Route]) -> list[URLPattern]:
    paths: dict[str, dict[str, Route]] = {}
    for route in routes:
        regex = re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", route.path.removeprefix("/"))
        paths.setdefault(regex, {})[route.method] = route
    return [re_path(f"^{regex}/?$", _view(methods)) for regex, methods in paths.items()]


def read_body(request: HttpRequest, limit: int = REQUEST_BYTES) -> bytes:
    """Return the body, inflated if it is gzip. Raises TooLarge, Unreadable or Busy.

    A large one waits for room first, and holds it until the request has its answer.
    """
    encoding = request.META.get("HTTP_CONTENT_ENCODING", "").strip().lower()
    if encoding not in ("", "identity", "gzip", "x-gzip"):
        raise Unreadable(f"the Content-Encoding {shown(encoding)} is not supported; use gzip")
    sent = request.META.get("CONTENT_LENGTH") or ""
    size = int(sent) if sent.isdecimal() else 0
    if size > limit:
        raise body_too_large(limit)
    held: ExitStack = request.held  # type: ignore[attr-defined]
    project_id = request.token.project_id  # type: ignore[attr-defined]
    start = request.read(len(GZIP_MAGIC))
    if "gzip" not in encoding and start != GZIP_MAGIC:
        held.enter_context(admission.limiter.admit(project_id, size))
        return start + request.read(limit)
    if size > _LARGEST_TO_MEASURE:
        held.enter_context(admission.limiter.admit(project_id, limit))
    packed = start + request.read(limit)
    if size <= _LARGEST_TO_MEASURE:
        size = sum(map(len, inflated(packed, limit)))
        held.enter_context(admission.limiter.admit(project_id, size))
    return b"".join(inflated(packed, limit))


def _view(methods: dict[str, Route]) -> Callable[..., Any]:
    first = next(iter(methods.values()))

    @csrf_exempt
    def view(request: HttpRequest, **arguments: str) -> HttpResponseBase:
        request.fail = first.fail  # type: ignore[attr-defined]
        method = "GET" if request.method == "HEAD" else request.method or ""
        if method not in methods:
            response = first.fail(request, 405, f"this route takes {' and '.join(methods)}")
            response["Allow"] = ", ".join(methods)
            return response
        return _answer(request, methods[method], arguments)

    return view if first.scope else first.handler


def _answer(request: HttpRequest, route: Route, arguments: dict[str, str]) -> HttpResponseBase:
    fail = route.fail
    kind, _, secret = request.META.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
    token = tokens.authenticate(secret.strip()) if kind.lower() == "bearer" else None
    if token is None:
        cause = "the token is unknown or revoked" if secret else "no token was sent"
        response = fail(request, 401, f"{cause}; send the header Authorization: Bearer TOKEN")
        response["WWW-Authenticate"] = "Bearer"
        return response
    for scope in route.scope.split():
        if scope not in token.scopes:
            return fail(request, 403, f"this token lacks the {scope} scope")
    request.token = token  # type: ignore[attr-defined]
    try:
        with ExitStack() as request.held:  # type: ignore[attr-defined]
            answer = route.handler(request, token.project, **arguments)
    except (BadValue, Unreadable) as error:
        return fail(request, 400, str(error))
    except TooLarge as error:
        return fail(request, 413, str(error))
    except (Http404, Project.DoesNotExist) as error:
        return fail(request, 404, str(error))
    return json_response(answer, answer.http_status()) if isinstance(answer, Answer) else answer
