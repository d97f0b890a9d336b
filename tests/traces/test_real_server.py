"""The real server, with the real SDK, exporter, `openai` client and instrumentors."""

import base64
import json
import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from tests.support.server import ROOT, Server, eventually
from tests.traces.chat_server import ANSWERS
from tests.traces.spans import A, B, C, D, call, new_trace, request, said


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path, DIVERSITY_SPAN_QUIET_SECONDS="0.3") as running:
        yield running


def send(server, *spans):
    response = server.request("POST", "/v1/traces", request(spans))
    assert (response.status, response.json()) == (200, {})


def settled_batches(server):
    """Traces settle in order, so once a marker is a batch, all before it have been looked at."""
    marker = new_trace()
    send(server, call(A, B, trace=marker, domain=marker))
    eventually(lambda: server.api(f"batches?domain={marker}")["results"], 60)
    listed = server.api("batches?domain=harness&limit=1000")["results"]
    return [server.api(f"batches/{batch['id']}") for batch in listed]


def answers(batch):
    return sorted(phase["response"] for phase in batch["phase_responses"])


def test_twelve_calls_with_an_image_each_arrive_in_one_export(server):
    content = base64.b64encode(random.Random(1).randbytes(3_000_000)).decode()
    image = {"type": "blob", "modality": "image", "mime_type": "image/png", "content": content}
    provider, headers = TracerProvider(), {"Authorization": f"Bearer {server.token}"}
    exporter = OTLPSpanExporter(f"{server.url}/v1/traces", headers=headers, timeout=60)
    provider.add_span_processor(BatchSpanProcessor(exporter, schedule_delay_millis=60_000))
    tracer = provider.get_tracer("harness")
    for _ in range(3):
        with tracer.start_as_current_span("fan-out"):
            for answer in ANSWERS:
                attributes = {
                    "gen_ai.operation.name": "chat",
                    "diversity.domain": "harness",
                    "gen_ai.input.messages": json.dumps([said("user", "What is it?", image)]),
                    "gen_ai.output.messages": json.dumps([said("assistant", answer)]),
                }
                tracer.start_span("chat", attributes=attributes).end()
    provider.shutdown()
    assert [answers(batch) for batch in settled_batches(server)] == [sorted(ANSWERS)] * 3
    for path, size, limit in (("/v1/traces/", 131, 128), ("/api/v1/batches", 35, 32)):
        refusal = server.request("POST", path, headers={"Content-Length": str(size << 20)})
        assert (refusal.status, f"limit of {limit} MiB" in refusal.json()["error"]) == (413, True)


@pytest.mark.parametrize("instrumentor", ["openinference", "genai"])
def test_an_instrumented_program_needs_only_the_environment(server, instrumentor):
    environment = {
        **{name: value for name, value in os.environ.items() if not name.startswith("OTEL_")},
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{server.url}/v1/traces",
        "OTEL_EXPORTER_OTLP_TRACES_HEADERS": f"Authorization=Bearer%20{server.token}",
        "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "SPAN_ONLY",
        "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip",
        "OTEL_SERVICE_NAME": "harness",
        "OTEL_BSP_MAX_EXPORT_BATCH_SIZE": "3",
        "NO_PROXY": "127.0.0.1",
    }
    command = [sys.executable, "-m", "tests.traces.agent", instrumentor]
    printed = subprocess.check_output(command, env=environment, cwd=ROOT, text=True, timeout=120)
    traces = dict(line.split() for line in printed.splitlines())
    batches = settled_batches(server)
    assert {"tool_loop", "retries"} < traces.keys()
    assert sorted((b["prompt"], b["trace_id"], answers(b)) for b in batches) == [
        (name, traces[name], sorted(ANSWERS))
        for name in ("agents", "choices", "parallel", "streamed")
    ]
    students = {batch["prompt"]: sorted(batch["students"]) for batch in batches}
    assert students["parallel"] == ["small"] * 4
    (parallel,) = (batch["phase_responses"] for batch in batches if batch["prompt"] == "parallel")
    names = ("temperature", "top_p", "system_prompt", "response_id")
    assert {tuple(map(p.get, names)) for p in parallel} == {(0, 0.9, "Be brief.", "chatcmpl-1")}
    assert students["agents"] == ["agent-0", "agent-1", "agent-2", "agent-3"]


def test_a_crash_between_two_halves_of_a_batch_loses_nothing(server):
    send(server, call(A), call(B))
    server.kill()
    server.start()
    send(server, call(C), call(D))
    assert list(map(answers, settled_batches(server))) == [sorted(ANSWERS)]


def test_two_workers_and_parallel_senders_give_exact_totals(server):
    traces = [new_trace() for _ in range(30)]
    spans = [call(answer, trace=trace) for trace in traces for answer in ANSWERS]
    spans += [call(a, trace=new_trace(), batch_id=n) for n in range(30) for a in ANSWERS]
    spans = random.Random(1).sample(spans * 2, len(spans) * 2)
    rival = server.spawn("worker")
    try:
        eventually(lambda: "The worker is running" in server.log, 60)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda one: send(server, one), spans))
        assert list(map(answers, settled_batches(server))) == [sorted(ANSWERS)] * 60
    finally:
        rival.terminate()
        rival.wait(30)
    assert server.api("summary?domain=harness")["batches"] == 60
    assert "Error" not in server.log
    server.manage("check_totals")


def test_the_open_set_up_page_follows_the_spans(page, server):
    page.goto("/p/default/settings/connect/")
    page.get_by_text("No span has arrived yet").wait_for()
    send(server, call(A, B))
    page.get_by_text("Spans are forming batches").wait_for()
    assert "1 from 1 call" in page.locator("#spans").inner_text()
