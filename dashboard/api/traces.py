"""OTLP/HTTP for traces."""

from collections.abc import Iterator
from importlib import import_module
from typing import Protocol, cast

from django.http import HttpRequest, HttpResponse

from dashboard.api import schema as s
from dashboard.api.http import read_body, route
from dashboard.common.errors import TooLarge, Unreadable
from dashboard.common.values import storable
from dashboard.projects.models import Project
from dashboard.traces import inbox
from dashboard.traces.otlp.raw import RawSpan

# The google.rpc.Code for each HTTP status.
_CODES = {400: 3, 401: 16, 403: 7, 404: 5, 405: 12, 413: 8, 500: 13, 503: 14}
_UNKNOWN = 2


class Encoding(Protocol):
    MEDIA_TYPE: str

    def read(self, body: bytes) -> Iterator[RawSpan | ValueError]: ...

    def success(self, rejected: int, message: str) -> bytes: ...

    def failure(self, code: int, message: str) -> bytes: ...


def export(request: HttpRequest, project: Project) -> HttpResponse:
    encoding = _encoding(request)
    try:
        receipt = inbox.receive(project, encoding.read(read_body(request)))
    except (Unreadable, TooLarge) as error:
        with project.writing():
            inbox.note(project, storable(f"refused a request: {error}"))
        raise
    body = encoding.success(receipt.rejected, receipt.message)
    return HttpResponse(body, content_type=encoding.MEDIA_TYPE)


def status_failure(request: HttpRequest, status: int, message: str) -> HttpResponse:
    encoding = _encoding(request)
    body = encoding.failure(_CODES.get(status, _UNKNOWN), storable(message))
    return HttpResponse(body, content_type=encoding.MEDIA_TYPE, status=status)


def _encoding(request: HttpRequest) -> Encoding:
    # Imported on first use, because protobuf adds to the start time and to idle memory.
    name = "as_protobuf" if "protobuf" in (request.content_type or "") else "as_json"
    return cast(Encoding, import_module(f"dashboard.traces.otlp.{name}"))


def _both(schema: s.Schema) -> s.Schema:
    binary = {"type": "string", "format": "binary"}
    return {"application/json": {"schema": schema}, "application/x-protobuf": {"schema": binary}}


_PARTIAL = s.record(rejectedSpans=s.STRING, errorMessage=s.STRING)
_STATUS = _both(s.record(code=s.INTEGER, message=s.STRING, error=s.STRING))
_OPERATION = s.operation(
    "Take OpenTelemetry spans, in which batches are found once their trace is quiet.",
    "ingest",
    {
        "200": {
            "description": "The spans are stored, except those that `partialSuccess` counts.",
            "content": _both(s.record({"partialSuccess": _PARTIAL})),
        },
        "413": s.failure("The request is past a limit."),
    },
    requestBody={
        "description": "An `ExportTraceServiceRequest`, plain or gzipped.",
        "content": _both(s.record({"resourceSpans": s.array(s.OBJECT)})),
    },
)
_OPERATION["responses"] = {
    status: answer if status == "200" else answer | {"content": _STATUS}
    for status, answer in _OPERATION["responses"].items()
}

ROUTES = [route("v1/traces", "otlp-traces", fail=status_failure, POST=("ingest", export))]
PATHS = {"/v1/traces": {"post": _OPERATION}}
