"""OTLP/HTTP for traces."""

from collections.abc import Iterator
from importlib import import_module
from typing import Annotated, Any, Protocol, TypedDict, cast

from django.http import HttpRequest, HttpResponse
from msgspec import Meta

from dashboard.api.http import JSON, Route, read_body
from dashboard.common.errors import TooLarge, Unreadable
from dashboard.common.limits import TRACES_REQUEST_BYTES
from dashboard.common.values import storable
from dashboard.projects.models import Project
from dashboard.traces import inbox
from dashboard.traces.otlp.raw import RawSpan

PATH = "/v1/traces"
# The google.rpc.Code for each HTTP status.
_CODES = {400: 3, 401: 16, 403: 7, 404: 5, 405: 12, 413: 8, 500: 13, 503: 14}
_UNKNOWN = 2


class Encoding(Protocol):
    MEDIA_TYPE: str

    def read(self, body: bytes) -> Iterator[RawSpan | ValueError]: ...

    def success(self, rejected: int, message: str) -> bytes: ...

    def failure(self, code: int, message: str) -> bytes: ...


def export(request: HttpRequest, project: Project) -> HttpResponse:
    """Take OpenTelemetry spans, in which batches are found once their trace is quiet."""
    encoding = _encoding(request)
    try:
        receipt = inbox.receive(project, encoding.read(read_body(request, TRACES_REQUEST_BYTES)))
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


class TraceRequest(TypedDict, total=False):
    """An `ExportTraceServiceRequest`, plain or gzipped."""

    resourceSpans: list[dict[str, Any]]


class PartialSuccess(TypedDict):
    rejectedSpans: str
    errorMessage: str


class TraceReceipt(TypedDict, total=False):
    """The spans are stored, except those that `partialSuccess` counts."""

    partialSuccess: PartialSuccess


class TraceError(TypedDict):
    code: int
    message: str
    error: str


_PROTOBUF = {"application/x-protobuf": Annotated[str, Meta(extra_json_schema={"format": "binary"})]}

ROUTES = [
    Route(
        "POST",
        PATH,
        export,
        scope="ingest",
        fail=status_failure,
        body={JSON: TraceRequest, **_PROTOBUF},
        needs_body=False,
        content={JSON: TraceReceipt, **_PROTOBUF},
        error_content={JSON: TraceError, **_PROTOBUF},
    )
]
