"""Conversations with more messages than the real SDK keeps attributes for."""

import openai
import pytest
from openinference.instrumentation import TraceConfig
from openinference.instrumentation.openai import OpenAIInstrumentor
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from dashboard.traces.models import Inbox
from tests.traces.chat_server import chat_server
from tests.traces.fixtures import PROTOBUF
from tests.traces.spans import A, B, call

TURNS = [
    {"role": role, "content": f"{role} {n}"} for n in range(40) for role in ("user", "assistant")
]


@pytest.fixture(scope="module")
def client():
    with chat_server() as address, openai.OpenAI(base_url=address, api_key="unused") as made:
        yield made


def traced(client, *questions, **config):
    """Put each question to a model of its own, after the same forty turns."""
    provider, exporter, instrumentor = (
        TracerProvider(),
        InMemorySpanExporter(),
        OpenAIInstrumentor(),
    )
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    instrumentor.instrument(tracer_provider=provider, config=TraceConfig(**config))
    try:
        with provider.get_tracer("agent").start_as_current_span("panel"):
            for number, question in enumerate(questions):
                messages = [*TURNS, {"role": "user", "content": question}]
                client.chat.completions.create(model=f"small-{number}", messages=messages)
    finally:
        instrumentor.uninstrument()
    return encode_spans(exporter.get_finished_spans())


def test_the_task_is_the_last_question(otlp, client):
    otlp.post(traced(client, "Why?", "Why?", "When?").SerializeToString(), PROTOBUF)
    (batch,) = otlp.batches()
    assert (batch["prompt"], batch["students"]) == ("Why?", ["small-0", "small-1"])


def test_without_the_whole_input_there_is_no_batch_and_connect_tells(otlp, owner, client):
    sent = traced(client, "Why?", "When?")
    for span in sent.resource_spans[0].scope_spans[0].spans:
        for attribute in span.attributes:
            attribute.key = attribute.key.replace("input.value", "lost")
    otlp.post(sent.SerializeToString(), PROTOBUF)
    assert otlp.batches() == []
    assert "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT" in owner.get("/p/default/settings/connect/").text
    assert Inbox.objects.get().calls_without_content == 0


def test_hidden_questions_stay_hidden(otlp, client):
    otlp.post(traced(client, "Why?", "Why?", hide_input_text=True).SerializeToString(), PROTOBUF)
    assert otlp.batches() == []


def test_lost_attributes_matter_only_where_each_message_has_its_own(otlp):
    spans = [call(answer) | {"droppedAttributesCount": 3} for answer in (A, B)]
    assert otlp.answers(*spans) == [[A, B]]
