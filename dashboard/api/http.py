"""What every API route shares: the token check, the body, and errors as JSON."""

import re
from collections.abc import Callable
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.urls import URLPattern, re_path
from django.views.decorators.csrf import csrf_exempt

from dashboard.common.db import to_json
from dashboard.common.errors import BadValue, TooLarge, Unreadable
from dashboard.common.limits import REQUEST_BYTES
from dashboard.common.values import shown
from dashboard.ingest.decoding import GZIP_MAGIC, body_too_large, inflate
from dashboard.projects import tokens
from dashboard.projects.models import Project

# Called with the request, the token's project and the route's own arguments.
Handler = Callable[..., HttpResponseBase]
ErrorForm = Callable[[HttpRequest, int, str], HttpResponse]


def json_response(data: object, status: int = 200) -> HttpResponse:
    body = to_json(data).encode(errors="replace")
    return HttpResponse(body, content_type="application/json", status=status)


def json_failure(request: HttpRequest, status: int, message: str) -> HttpResponse:
    return json_response({"error": message}, status)


def is_api(request: HttpRequest) -> bool:
    return request.path_info.startswith(("/api/", "/v1/", "/metrics", "/healthz"))


def route(
    pattern: str, name: str, fail: ErrorForm = json_failure, **methods: tuple[str, Handler]
) -> URLPattern:
    """Declare a route, such as `route("api/v1/things/<id>", "thing", GET=("read", show))`.

    Each method names the scopes that its token needs. A trailing slash makes no difference.
    """

    @csrf_exempt
    def view(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        request.fail = fail  # type: ignore[attr-defined]
        method = "GET" if request.method == "HEAD" else request.method or ""
        if method not in methods:
            response = fail(request, 405, f"this route takes {' and '.join(methods)}")
            response["Allow"] = ", ".join(methods)
            return response
        return _answer(request, *methods[method], arguments, fail)

    regex = re.sub(r"<(\w+)>", r"(?P<\1>[^/]+)", pattern.replace(".", r"\."))
    return re_path(f"^{regex}/?$", view, name=name)


def read_body(request: HttpRequest) -> bytes:
    """Return the body, inflated if it is gzip. Raises TooLarge or Unreadable."""
    encoding = request.headers.get("Content-Encoding", "").strip().lower()
    if encoding not in ("", "identity", "gzip", "x-gzip"):
        raise Unreadable(f"the Content-Encoding {shown(encoding)} is not supported; use gzip")
    body = request.read(REQUEST_BYTES + 1)
    if len(body) > REQUEST_BYTES:
        raise body_too_large()
    return inflate(body) if "gzip" in encoding or body.startswith(GZIP_MAGIC) else body


def _answer(
    request: HttpRequest, scope: str, handler: Handler, arguments: dict[str, Any], fail: ErrorForm
) -> HttpResponseBase:
    kind, _, secret = request.headers.get("Authorization", "").strip().partition(" ")
    token = tokens.authenticate(secret.strip()) if kind.lower() == "bearer" else None
    if token is None:
        cause = "the token is unknown or revoked" if secret else "no token was sent"
        response = fail(request, 401, f"{cause}; send the header Authorization: Bearer TOKEN")
        response["WWW-Authenticate"] = "Bearer"
        return response
    if lacking := [name for name in scope.split() if name not in token.scopes]:
        return fail(request, 403, f"this token lacks the {lacking[0]} scope")
    request.token = token  # type: ignore[attr-defined]
    try:
        return handler(request, token.project, **arguments)
    except (BadValue, Unreadable) as error:
        return fail(request, 400, str(error))
    except TooLarge as error:
        return fail(request, 413, str(error))
    except (Http404, Project.DoesNotExist) as error:
        return fail(request, 404, str(error))
