"""Reduces a span to what finding batches needs."""

from contextlib import suppress
from dataclasses import dataclass

from dashboard.common.limits import LABEL_CHARACTERS
from dashboard.common.values import read_boolean, storable
from dashboard.traces import graders_and_routers
from dashboard.traces.calls import read_call
from dashboard.traces.conventions import dialects
from dashboard.traces.otlp.raw import Attributes, RawSpan, label
from dashboard.traces.span_facts import Facts, Texts

_OPERATIONS = ("chat", "text_completion", "completion", "generate_content", "llm", "responses")
# LiteLLM names an operation after its function, with an "a" before an async one.
LLM_OPERATIONS = frozenset(
    [*_OPERATIONS, *(f"a{name}" for name in _OPERATIONS), "anthropic_messages"]
)
_CHECKS = ("guardrail", "apply_guardrail", "evaluator", "reranker")
_KINDS = ("openinference.span.kind", "gen_ai.operation.name", "llm.request.type")
_CONTENT = ("gen_ai.output.messages", "gen_ai.completion.", "llm.output_messages.", "llm.choices.")


@dataclass(slots=True)
class Reading:
    trace_id: str
    span_id: str
    facts: Facts
    texts: Texts | None


def read_span(span: RawSpan) -> Reading:
    """Raises ValueError with the cause when the span cannot be used."""
    trace_id, span_id = _id(span.trace_id, 16, "trace id"), _id(span.span_id, 8, "span id")
    span.attributes = dialects.translated(span)
    facts = Facts(
        parent=_id(span.parent_id, 8, "parent id") if any(span.parent_id) else "",
        batch_id=_own_or_resource(span, "diversity.batch_id"),
        student=_own_or_resource(span, "diversity.student"),
        domain=_own_or_resource(span, "diversity.domain"),
        is_raw=span.name == dialects.LITELLM_RAW,
    )
    kind = label(span.attributes, *_KINDS, "traceloop.span.kind").lower()
    name = storable(span.name[:LABEL_CHARACTERS])
    facts.is_agent = kind in ("agent", "invoke_agent")
    facts.agent = _agent(span.attributes, name, facts.is_agent)
    facts.is_call = kind in LLM_OPERATIONS if kind else _looks_like_call(span.attributes)
    facts.routes = graders_and_routers.names_a_router(f"{name} {facts.agent}")
    # A root span is named after the whole program.
    if kind in _CHECKS or (facts.parent and graders_and_routers.names_a_guardrail(name)):
        facts.is_ignored = True
    if "diversity.ignore" in span.attributes:
        with suppress(ValueError):
            facts.is_ignored = read_boolean(span.attributes["diversity.ignore"])
    return Reading(trace_id, span_id, facts, read_call(span, facts) if facts.is_call else None)


def _agent(attributes: Attributes, span_name: str, is_agent: bool) -> str:
    given = label(attributes, "gen_ai.agent.name", "agent.name")
    if given or not is_agent:
        return given
    # The second is how OpenInference names the span of an AutoGen agent.
    name = span_name.removeprefix("invoke_agent").partition(".on_messages")[0].strip()
    return label(attributes, "traceloop.entity.name", "graph.node.id") or name


def _looks_like_call(attributes: Attributes) -> bool:
    names = (*_CONTENT, "gen_ai.request.model", "llm.model_name")
    return any(key.startswith(names) for key in attributes)


def _id(value: bytes, length: int, name: str) -> str:
    if len(value) != length or not any(value):
        raise ValueError(f"the {name} must be {length} bytes and not all zero")
    return value.hex()


def _own_or_resource(span: RawSpan, name: str) -> str:
    return label(span.attributes, name) or label(span.resource, name)
