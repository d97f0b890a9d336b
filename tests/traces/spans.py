"""Builds spans in OTLP's JSON form, and encodes them as protobuf with the library's own mapping."""

import base64
import copy
import json
import time
from itertools import count

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.traces.chat_server import ANSWERS

A, B, C, D = ANSWERS
TASK = "Find two numbers that add up to the target."
TRACE = "5b8efff798038103d269b633813fc60c"
START = (int(time.time()) - 600) * 10**9
_ids = count(1)


def new_trace():
    return f"{next(_ids):032x}"


def any_value(value):
    if isinstance(value, list):
        return {"arrayValue": {"values": [any_value(item) for item in value]}}
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, bool | float):
        return {"boolValue" if isinstance(value, bool) else "doubleValue": value}
    return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}


def pairs(attributes):
    return [{"key": key, "value": any_value(value)} for key, value in attributes.items()]


def span(attributes=None, parent=None, at=0, trace=TRACE, error=None, name="span", **labels):
    """A span that starts `at` seconds into the run and takes one. Labels are `diversity.*`."""
    attributes = (attributes or {}) | {f"diversity.{key}": value for key, value in labels.items()}
    return {
        "traceId": parent["traceId"] if parent else trace,
        "spanId": f"{next(_ids):016x}",
        "parentSpanId": parent["spanId"] if parent else "",
        "name": name,
        "startTimeUnixNano": str(START + at * 10**9),
        "endTimeUnixNano": str(START + (at + 1) * 10**9),
        "attributes": pairs(attributes),
        "status": {"code": 2, "message": error} if error else {},
    }


def agent(name, **options):
    return span({"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}, **options)


def said(role, *parts):
    parts = [{"type": "text", "content": part} if isinstance(part, str) else part for part in parts]
    return {"role": role, "parts": parts}


def tool_call(identifier, **arguments):
    return {"type": "tool_call", "id": identifier, "name": "look_up", "arguments": arguments}


def call(*answers, task=TASK, before=(), after=(), model="small", **options):
    """An LLM span in the GenAI convention, with one choice for each answer."""
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": model,
        "gen_ai.input.messages": json.dumps([*before, said("user", task), *after]),
    }
    if answers:
        attributes["gen_ai.output.messages"] = json.dumps([said("assistant", a) for a in answers])
    return span(attributes, **options)


def tool_loop(answer, steps=5, at=0, ids="call", **options):
    """The calls of one agent: tool calls, then the answer."""
    history, calls = [], []
    for step in range(steps):
        output = answer if step == steps - 1 else tool_call(f"{ids}-{step}", page=step)
        calls.append(call(output, after=history, at=at + step, **options))
        result = {"type": "tool_call_response", "id": f"{ids}-{step}", "response": "Nothing."}
        history += [said("assistant", output), said("user", result)]
    return calls


def request(spans, service="harness"):
    resource = {"attributes": pairs({"service.name": service})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": list(spans)}]}]}


def as_protobuf(spans):
    spans = copy.deepcopy(list(spans))
    for entry in spans:
        for name in ("traceId", "spanId", "parentSpanId"):
            entry[name] = base64.b64encode(bytes.fromhex(entry[name])).decode()
    return ParseDict(request(spans), ExportTraceServiceRequest()).SerializeToString()


def delimited(number, content):
    """One protobuf field, for bodies that the library would refuse to write."""
    length, head = len(content), bytearray([number << 3 | 2])
    while length >= 0x80:
        head.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*head, length]) + content


def around(encoded_spans):
    return delimited(1, delimited(2, b"".join(delimited(2, entry) for entry in encoded_spans)))
