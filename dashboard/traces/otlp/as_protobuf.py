"""OTLP as protobuf.

The envelope is walked here and only single spans go to the library. The library has no limit
on fields or memory, and a few megabytes of empty spans would take it a gigabyte. So the limits hold
before memory is spent, and a damaged span does not cost the others.
"""

import base64
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar

from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTracePartialSuccess,
    ExportTraceServiceResponse,
)
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from dashboard.common.errors import TooLarge, Unreadable
from dashboard.common.limits import OTLP_VALUES, REQUEST_BYTES
from dashboard.traces.otlp import raw
from dashboard.traces.otlp.raw import Allowance, Attributes, RawSpan

M = TypeVar("M", bound=Message)

MEDIA_TYPE = "application/x-protobuf"
# Parsing can take fifty times a message's length in memory, so a longer one is counted first.
_TRUSTED_BYTES = 1 << 20
_VARINT, _DELIMITED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}
_RESOURCE_SPANS, _RESOURCE, _SCOPE_SPANS, _SPANS = 1, 1, 2, 2


def read(body: bytes) -> Iterator[RawSpan | ValueError]:
    """Yield each span, or what is wrong with it. Raises Unreadable or TooLarge for the whole."""
    values = Allowance("the request", OTLP_VALUES, "attributes, events and nested values")
    for data, resource in raw.within_span_limit(_envelope(memoryview(body), values)):
        try:
            yield _span(_parse(Span, data), resource, values)
        except TooLarge:
            raise
        except ValueError as error:
            yield error


def success(rejected: int, message: str) -> bytes:
    partial = ExportTracePartialSuccess(rejected_spans=rejected, error_message=message)
    response = ExportTraceServiceResponse(partial_success=partial if rejected else None)
    return response.SerializeToString()


def failure(code: int, message: str) -> bytes:
    # On the wire this is a google.rpc.Status, whose own class would cost a dependency.
    status = ExportTracePartialSuccess(rejected_spans=code, error_message=message)
    return status.SerializeToString()


def _envelope(body: memoryview, values: Allowance) -> Iterator[tuple[memoryview, Attributes]]:
    count = Allowance("the envelope around the spans")

    @cache
    def read_resource(encoded: bytes) -> Attributes:
        return _attributes(_parse(Resource, memoryview(encoded)).attributes, values)

    try:
        for group in _numbered(count.each(_fields(body)), _RESOURCE_SPANS):
            fields = list(count.each(_fields(group)))
            resource = read_resource(b"".join(_numbered(fields, _RESOURCE)))
            for scope in _numbered(fields, _SCOPE_SPANS):
                spans = _numbered(count.each(_fields(scope)), _SPANS)
                yield from ((span, resource) for span in spans)
    except TooLarge:
        raise
    except ValueError as error:
        raise Unreadable(f"the body is not OTLP protobuf: {error}") from None


def _parse(kind: type[M], data: memoryview) -> M:
    name = kind.__name__.lower()
    if len(data) > REQUEST_BYTES:
        raise ValueError(f"the {name} is past the limit of {REQUEST_BYTES >> 20} MiB")
    if len(data) > _TRUSTED_BYTES:
        _count_fields(kind.DESCRIPTOR, data, Allowance(f"a {name} of over 1 MiB"), 0)
    try:
        return kind.FromString(bytes(data))
    except DecodeError:
        raise ValueError(f"the {name} is damaged, too deeply nested, or not UTF-8") from None


def _count_fields(descriptor: Any, data: memoryview, count: Allowance, depth: int) -> None:
    # One level of a value takes up to three messages.
    raw.check_level(depth // 3)
    for number, content in count.each(_fields(data)):
        field = descriptor.fields_by_number.get(number)
        if content and field and field.message_type:
            _count_fields(field.message_type, content, count, depth + 1)


def _span(span: Span, resource: Attributes, values: Allowance) -> RawSpan:
    attributes = _attributes(span.attributes, values)
    values.spend(len(span.events))
    for event in span.events:
        if event.name == raw.DETAILS_EVENT:
            attributes.update(_attributes(event.attributes, values))
    return RawSpan(
        trace_id=span.trace_id,
        span_id=span.span_id,
        parent_id=span.parent_span_id,
        name=span.name,
        start_ns=span.start_time_unix_nano,
        end_ns=span.end_time_unix_nano,
        failed=span.status.code == raw.STATUS_ERROR,
        status_message=span.status.message,
        attributes=attributes,
        resource=resource,
        is_cut=span.dropped_attributes_count > 0,
    )


def _attributes(pairs: Sequence[KeyValue], values: Allowance) -> Attributes:
    values.spend(len(pairs))
    return {
        key: _value(pair.value, 1, values)
        for pair in pairs
        if (key := pair.key).startswith(raw.WANTED)
    }


def _value(value: AnyValue, level: int, values: Allowance) -> Any:
    raw.check_level(level)
    match value.WhichOneof("value"):
        case None:
            return None
        case "array_value":
            values.spend(len(items := value.array_value.values))
            return [_value(item, level + 1, values) for item in items]
        case "kvlist_value":
            values.spend(len(pairs := value.kvlist_value.values))
            return {pair.key: _value(pair.value, level + 1, values) for pair in pairs}
        case "bytes_value":
            return base64.b64encode(value.bytes_value).decode()
        case kind:
            return getattr(value, kind)


def _numbered(fields: Iterable[tuple[int, memoryview | None]], wanted: int) -> Iterator[memoryview]:
    return (content for number, content in fields if number == wanted and content is not None)


def _fields(data: memoryview) -> Iterator[tuple[int, memoryview | None]]:
    """Yield each field's number, with its content if it is of the kind that holds a message."""
    position = 0
    while position < len(data):
        tag, position = _varint(data, position)
        number, kind = tag >> 3, tag & 7
        if not number or kind not in (_VARINT, _DELIMITED, *_FIXED_BYTES):
            raise ValueError("a field has an impossible tag")
        length = _FIXED_BYTES.get(kind, 0)
        if not length:
            value, position = _varint(data, position)
            length = value if kind == _DELIMITED else 0
        start, position = position, position + length
        if position > len(data):
            raise ValueError("a field is cut off")
        yield number, data[start:position] if kind == _DELIMITED else None


def _varint(data: memoryview, position: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[position : position + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, position + index + 1
    raise ValueError("a number is cut off")
