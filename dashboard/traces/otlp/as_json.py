"""OTLP as JSON. Protobuf's own JSON mapping cannot read it: it takes hex ids for base64."""

import base64
import re
from collections.abc import Iterator
from typing import Any

from dashboard.common import json_size
from dashboard.common.db import to_json
from dashboard.common.errors import TooLarge, Unreadable
from dashboard.common.limits import OTLP_JSON_VALUES
from dashboard.common.values import is_absent, read_integer, shown
from dashboard.ingest.decoding import text_of
from dashboard.ingest.items import Oversized
from dashboard.ingest.json_text import JsonText
from dashboard.traces.otlp import raw
from dashboard.traces.otlp.raw import Allowance, Attributes, RawSpan

MEDIA_TYPE = "application/json"
_SCALARS = ("stringValue", "intValue", "doubleValue", "boolValue", "bytesValue")
# Writers that keep protobuf's field names spell the keys this way.
_SNAKE_CASE = {
    name: re.sub("[A-Z]", r"_\g<0>", name).lower()
    for name in (
        *("resourceSpans", "scopeSpans", "traceId", "spanId", "parentSpanId"),
        "droppedAttributesCount",
        *("startTimeUnixNano", "endTimeUnixNano", "arrayValue", "kvlistValue", *_SCALARS),
    )
}


def read(body: bytes) -> Iterator[RawSpan | ValueError]:
    """Yield each span, or what is wrong with it. Raises Unreadable or TooLarge for the whole."""
    if len(body) > OTLP_JSON_VALUES and json_size.exceeds(OTLP_JSON_VALUES, text_of(body)):
        raise TooLarge(json_size.too_many_values("the request", OTLP_JSON_VALUES))
    # A first walk checks the whole, and finds each resource, which may come after its spans.
    resources = raw.within_span_limit(resource for _, resource in _Envelope(body).spans())
    for (span, _), resource in zip(_Envelope(body).spans(), resources, strict=True):
        try:
            yield _span(span, resource)
        except ValueError as error:
            yield error


def success(rejected: int, message: str) -> bytes:
    partial = {"partialSuccess": {"rejectedSpans": str(rejected), "errorMessage": message}}
    return to_json(partial if rejected else {}).encode(errors="replace")


def failure(code: int, message: str) -> bytes:
    # `error` is not part of a Status, but every JSON error of this server has it.
    return to_json({"code": code, "message": message, "error": message}).encode(errors="replace")


class _Envelope:
    """Walks what is around the spans, so that only one of them is parsed at a time."""

    def __init__(self, body: bytes) -> None:
        self._text = JsonText(text_of(body))
        self._count = Allowance("the envelope around the spans")

    def spans(self) -> Iterator[tuple[object, Attributes]]:
        try:
            # A collector's file exporter writes one request a line.
            while self._text.peek():
                for _ in self._list_in_object("resourceSpans"):
                    yield from self._group()
        except (TooLarge, Oversized) as error:
            raise TooLarge(str(error)) from None
        except ValueError as error:
            raise Unreadable(f"the body is not OTLP JSON: {error}") from None

    def _group(self) -> Iterator[tuple[object, Attributes]]:
        resource: Attributes = {}
        for name in self._members("scopeSpans", "resource"):
            if name == "resource":
                resource |= _attributes(_list(self._text.value() or {}, "attributes"))
            else:
                for _ in self._elements(name):
                    for _ in self._list_in_object("spans"):
                        yield self._text.value(), resource

    def _list_in_object(self, name: str) -> Iterator[None]:
        for _ in self._members(name):
            yield from self._elements(name)

    def _members(self, *wanted: str) -> Iterator[str]:
        self._count.spend(1)
        if self._text.peek() != "{":
            raise ValueError(f"{shown(self._text.value())} should be an object with {wanted[0]}")
        for key in self._count.each(self._text.members()):
            if name := next((n for n in wanted if key in (n, _SNAKE_CASE.get(n))), None):
                yield name
            else:
                self._text.value()

    def _elements(self, name: str) -> Iterator[None]:
        if self._text.peek() == "[":
            yield from self._text.elements()
        elif (value := self._text.value()) is not None:
            raise ValueError(f"{name} is {shown(value)}, not a list")


def _span(span: object, resource: Attributes) -> RawSpan:
    attributes = _attributes(_list(span, "attributes"))
    for event in _list(span, "events"):
        if _get(event, "name") == raw.DETAILS_EVENT:
            attributes.update(_attributes(_list(event, "attributes")))
    status = _get(span, "status") or {}
    return RawSpan(
        trace_id=_id(span, "traceId"),
        span_id=_id(span, "spanId"),
        parent_id=_id(span, "parentSpanId"),
        name=_text(span, "name"),
        start_ns=_time(span, "startTimeUnixNano"),
        end_ns=_time(span, "endTimeUnixNano"),
        failed=_get(status, "code") in (raw.STATUS_ERROR, "2", "STATUS_CODE_ERROR"),
        status_message=_text(status, "message"),
        attributes=attributes,
        resource=resource,
        is_cut=_get(span, "droppedAttributesCount") not in (None, 0, "0"),
    )


def _attributes(pairs: list[Any]) -> Attributes:
    return dict(_pair(pair, 1) for pair in pairs if _text(pair, "key").startswith(raw.WANTED))


def _pair(pair: Any, level: int) -> tuple[str, Any]:
    raw.check_level(level)
    return _text(pair, "key"), _value(_get(pair, "value"), level)


def _value(value: object, level: int) -> Any:
    raw.check_level(level)
    if value is None:
        return None
    for kind in _SCALARS:
        if (scalar := _get(value, kind)) is not None:
            if isinstance(scalar, dict | list):
                raise ValueError(f"{kind} is {shown(scalar)}")
            return scalar
    if (array := _get(value, "arrayValue")) is not None:
        return [_value(item, level + 1) for item in _list(array, "values")]
    if (mapping := _get(value, "kvlistValue")) is not None:
        return dict(_pair(pair, level + 1) for pair in _list(mapping, "values"))
    return None


def _id(span: object, name: str) -> bytes:
    text = _text(span, name).strip()
    try:
        # Both lengths of id end in padding as base64, so that cannot be mistaken for hex.
        return base64.b64decode(text, validate=True) if text.endswith("=") else bytes.fromhex(text)
    except ValueError:
        raise ValueError(f"{name} {shown(text)} is not hexadecimal") from None


def _time(span: object, name: str) -> int:
    value = _get(span, name)
    try:
        return 0 if is_absent(value) else read_integer(value, 0, 2**64 - 1)
    except (ValueError, OverflowError):
        raise ValueError(f"{name} {shown(value)} is not a time in nanoseconds") from None


def _get(message: object, name: str) -> Any:
    if not isinstance(message, dict):
        raise ValueError(f"{shown(message)} should be an object with {name}")
    return message[name] if name in message else message.get(_SNAKE_CASE.get(name))


def _list(message: object, name: str) -> list[Any]:
    if not isinstance(value := _get(message, name), list | None):
        raise ValueError(f"{name} is {shown(value)}, not a list")
    return value or []


def _text(message: object, name: str) -> str:
    if not isinstance(value := _get(message, name), str | None):
        raise ValueError(f"{name} is {shown(value)}, not text")
    return value or ""
