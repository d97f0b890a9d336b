import gzip
import json

import pytest
from django.db import OperationalError
from google.protobuf.json_format import MessageToDict
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from dashboard.projects import tokens
from dashboard.traces.models import Inbox, Span
from tests.traces.fixtures import JSON, PROTOBUF
from tests.traces.spans import (
    TRACE,
    A,
    B,
    around,
    as_protobuf,
    call,
    delimited,
    request,
    said,
    span,
)

ENCODERS = {JSON: lambda spans: json.dumps(request(spans)).encode(), PROTOBUF: as_protobuf}


def status_of(response):
    if response["Content-Type"] == PROTOBUF:
        return Status.FromString(response.content)
    return Status(code=response.json()["code"], message=response.json()["message"])


@pytest.mark.parametrize("media_type", ENCODERS)
@pytest.mark.parametrize("gzipped", [False, True])
def test_both_encodings_are_read_plain_or_gzipped_and_answered_in_kind(otlp, media_type, gzipped):
    body = ENCODERS[media_type]([call(A, B)])
    headers = {"Content-Encoding": "gzip"} if gzipped else {}
    response = otlp.post(gzip.compress(body) if gzipped else body, media_type, **headers)
    assert (response.status_code, response["Content-Type"]) == (200, media_type)
    assert response.content == (b"{}" if media_type == JSON else b"")
    assert otlp.answers() == [[A, B]]


@pytest.mark.parametrize("body", [b"", b"{}", b'{"resourceSpans": null}'])
def test_an_empty_request_succeeds(otlp, body):
    assert otlp.post(body).status_code == 200


def spellings():
    one = call(A, B)
    parsed = ExportTraceServiceRequest.FromString(as_protobuf([one]))
    numeric = one | {"traceId": TRACE.upper(), "startTimeUnixNano": int(one["startTimeUnixNano"])}
    return {
        "upper case, numbers and unknown fields": request([numeric | {"new": [1], "kind": 3}]),
        "base64 ids and protobuf's names": MessageToDict(parsed, preserving_proto_field_name=True),
        "one request a line": f"{{}}\r\n{json.dumps(request([one]))}\r\n",
        "UTF-16": json.dumps(request([one])).encode("utf-16"),
        "no times": request([one | {"startTimeUnixNano": None, "endTimeUnixNano": "0"}]),
    }


@pytest.mark.parametrize("name", spellings())
def test_json_is_read_however_it_is_spelt(otlp, name):
    assert otlp.post(spellings()[name]).json() == {}
    assert [batch["trace_id"] for batch in otlp.batches()] == [TRACE]


@pytest.mark.parametrize(
    ("body", "media_type", "cause"),
    [
        (b'{"resourceSpans": [', JSON, "not valid JSON at line 1: Expecting value"),
        (b'{"resourceSpans": 3}', JSON, "resourceSpans is 3, not a list"),
        (b"[]", JSON, "should be an object"),
        (b"[" * 100_000, JSON, "64 levels"),
        (as_protobuf([call(A, B)])[:-5], PROTOBUF, "cut off"),
        (b'{"resourceSpans": []}', PROTOBUF, "not OTLP protobuf"),
        (gzip.compress(b"\n\0" * 99)[:-9], PROTOBUF, "gzip data is cut off"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_body_gets_400_with_a_status(otlp, body, media_type, cause):
    response = otlp.post(body, media_type)
    assert (response.status_code, response["Content-Type"]) == (400, media_type)
    assert status_of(response).code == 3
    assert cause in status_of(response).message
    assert not Span.objects.exists()


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (span(trace="abcd"), "trace id must be 16 bytes"),
        (span(trace="0" * 32), "not all zero"),
        (span(trace="xyz"), "not hexadecimal"),
        (span() | {"attributes": 3}, "attributes is 3"),
        (span(student="x" * 201), "diversity.student: 201 characters"),
        (span({"gen_ai.output.messages": '[{"role": "assi'}), "output.messages: it is not JSON"),
        (call(A, at=2 * 86_400), "over a day ahead"),
        (call(A) | {"startTimeUnixNano": 1_790_000_000}, "must be in nanoseconds"),
        (call(*"x" * 257), "257 choices is past the limit of 256"),
        (None, "should be an object"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_bad_span_is_a_partial_success(otlp, bad, cause):
    response = otlp.post(request([call(A), bad, call(B)]))
    partial = response.json()["partialSuccess"]
    assert (response.status_code, partial["rejectedSpans"]) == (200, "1")
    assert partial["errorMessage"].startswith("rejected span 2: ")
    assert cause in partial["errorMessage"]
    assert otlp.answers() == [[A, B]]


def test_a_span_that_protobuf_refuses_does_not_cost_the_others(otlp):
    not_utf8 = around([delimited(5, b"\xff")])
    response = otlp.post(not_utf8 + as_protobuf([call(A, B)]), PROTOBUF)
    assert (
        ExportTraceServiceResponse.FromString(response.content).partial_success.rejected_spans == 1
    )
    assert otlp.answers() == [[A, B]]


def test_a_span_with_megabytes_of_text_is_read(otlp):
    long = "word " * 300_000
    otlp.post(as_protobuf([call(long, B)]), PROTOBUF)
    assert otlp.answers() == [[long, B]]


def test_brackets_and_commas_in_texts_count_towards_no_limit(otlp):
    grid = '\\"[1,2,3,4,5,6]",' * 510_000
    otlp.send(call(A, B, before=[said("system", grid)]))
    assert otlp.answers() == [[A, B]]


def test_a_resource_may_come_after_its_spans(otlp):
    group = request([call(A, B)], service="late")["resourceSpans"][0]
    otlp.post({"resourceSpans": [dict(reversed(group.items()))]})
    assert [batch["domain"] for batch in otlp.batches()] == ["late"]


def test_a_span_with_too_many_values_in_its_messages_costs_no_other(otlp):
    heavy = span({"gen_ai.output.messages": "[" + "[]," * 1_500_001 + "[]]"})
    partial = otlp.post(request([call(A), heavy, call(B)])).json()["partialSuccess"]
    assert "past the limit of 3,000,000 keys and values" in partial["errorMessage"]
    assert otlp.answers() == [[A, B]]


def test_much_text_in_one_trace_is_stored_and_settled_in_steps(otlp, monkeypatch):
    monkeypatch.setattr("dashboard.traces.inbox.TEXT_BYTES_A_TRANSACTION", 1)
    monkeypatch.setattr("dashboard.traces.planning.TEXT_BYTES_A_PLAN", 1)
    spans = [call(answer, task=f"Task {n}") for answer in (A, B) for n in range(3)]
    assert otlp.answers(*spans) == [[A, B]] * 3
    assert Inbox.objects.values_list("spans", "batches", "calls_in_batches").get() == (6, 3, 6)


PAST_A_LIMIT = {
    "10,000 spans": lambda: (around([b""] * 10_001), PROTOBUF),
    "limit of 10,000 spans": lambda: (request([{}] * 10_001), JSON),
    "envelope around the spans": lambda: (b"\n\0" * 100_001, PROTOBUF),
    "a span of over 1 MiB": lambda: (around([b"\x6a\0" * 600_000]), PROTOBUF),
    "1,000,000 attributes": lambda: (around([b"\x4a\0" * 500_001] * 2), PROTOBUF),
    "request is past the limit of 6,000,000 keys": lambda: (b"[]" * 6_000_001, JSON),
    "limit of 3,000,000 keys": lambda: (b'{"x":[' + b"1," * 3_000_001 + b"1]}", JSON),
    "128 MiB": lambda: (gzip.compress(bytes(2**24), 1) * 9, PROTOBUF),
}


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_a_request_past_a_limit_gets_413_that_names_it(otlp, limit):
    response = otlp.post(*PAST_A_LIMIT[limit]())
    assert response.status_code == 413
    assert limit in status_of(response).message


@pytest.mark.parametrize("media_type", ENCODERS)
def test_a_refused_token_gets_a_status(otlp, project, media_type):
    unknown = otlp.post(b" ", media_type, Authorization="Bearer wrong")
    reader = tokens.issue(project, "reader", scopes=["read"])
    forbidden = otlp.post(b" ", media_type, Authorization=f"Bearer {reader}")
    assert (unknown.status_code, status_of(unknown).code) == (401, 16)
    assert (forbidden.status_code, status_of(forbidden).code) == (403, 7)


@pytest.mark.parametrize("where", ["projects.tokens.authenticate", "traces.inbox.insert_rows"])
def test_a_busy_database_gets_503_so_that_the_exporter_retries(otlp, monkeypatch, where):
    def busy(*_):
        raise OperationalError("database is locked")

    monkeypatch.setattr(f"dashboard.{where}", busy)
    monkeypatch.setattr("django.db.connection.close", lambda: None)
    response = otlp.post(as_protobuf([call(A, B)]), PROTOBUF)
    assert (response.status_code, response["Retry-After"]) == (503, "2")
    assert (response["Content-Type"], status_of(response).code) == (PROTOBUF, 14)
