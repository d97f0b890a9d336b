"""An instrumented program that knows nothing of the dashboard but the OTEL_ variables.

python -m tests.traces.agent openinference|genai
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from importlib import import_module

import openai
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from tests.traces.chat_server import chat_server

INSTRUMENTORS = {
    "openinference": "openinference.instrumentation.openai",
    "genai": "opentelemetry.instrumentation.genai.openai",
}
TOOLS = [{"type": "function", "function": {"name": "look_up", "parameters": {"type": "object"}}}]
tracer = trace.get_tracer("agent")


def ask(client, task, history=(), **options):
    messages = [{"role": "user", "content": task}, *history]
    return client.chat.completions.create(model="small", messages=messages, **options)


def in_parallel(work):
    with ThreadPoolExecutor(4) as pool:
        for job in [pool.submit(copy_context().run, work, seed) for seed in range(4)]:
            job.result()


def choices(client, task):
    ask(client, task, n=4)


def streamed(client, task):
    list(ask(client, task, n=4, stream=True))


def parallel(client, task):
    system = [{"role": "system", "content": "Be brief."}]
    in_parallel(lambda seed: ask(client, task, system, seed=seed, temperature=0, top_p=0.9))


def tool_loop(client, task, seed=0):
    history = []
    while (
        message := ask(client, task, history, tools=TOOLS, seed=seed).choices[0].message
    ).tool_calls:
        result = {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "Nothing."}
        history += [message.model_dump(exclude_none=True), result]


def agents(client, task):
    def run(seed):
        attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": f"agent-{seed}"}
        with tracer.start_as_current_span("invoke_agent", attributes=attributes):
            tool_loop(client, task, seed)

    in_parallel(run)


def retries(client, task):
    for _ in range(3):
        with suppress(openai.APIStatusError):
            ask(client, task, user="overloaded")
    ask(client, task)


def main(instrumentor, exporter):
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    import_module(INSTRUMENTORS[instrumentor]).OpenAIInstrumentor().instrument()
    with chat_server() as address:
        client = openai.OpenAI(base_url=address, api_key="unused", max_retries=0)
        for scenario in (choices, streamed, parallel, tool_loop, agents, retries):
            with tracer.start_as_current_span(scenario.__name__) as span:
                scenario(client, scenario.__name__)
                print(scenario.__name__, trace.format_trace_id(span.get_span_context().trace_id))
    provider.shutdown()


if __name__ == "__main__":
    main(sys.argv[1], OTLPSpanExporter())
