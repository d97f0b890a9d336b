"""Respells the spans of frameworks that have attributes of their own, in a common convention."""

from contextlib import suppress

from dashboard.traces.conventions.values import parsed, parsed_repr
from dashboard.traces.otlp.raw import Attributes, RawSpan
from diversity.formats.responses import is_completion
from diversity.formats.values import as_text, first

LITELLM_RAW = "raw_gen_ai_request"
_VERCEL_METADATA = "ai.telemetry.metadata."
_LITELLM_REQUEST = ("messages", "contents")
_LITELLM_SETTINGS = ("generationConfig", "system_instruction", "system")
_LITELLM_ANSWER = ("choices", "candidates", "content", "output", "usage", "usageMetadata")


def translated(span: RawSpan) -> Attributes:
    if span.name == LITELLM_RAW:
        return _litellm_raw(span.attributes) | span.attributes
    if "ai.prompt.messages" in span.attributes:
        return _vercel(span.attributes) | span.attributes
    return span.attributes


def _vercel(attributes: Attributes) -> Attributes:
    answer = {
        "role": "assistant",
        "content": as_text(first(attributes, "ai.response.text", "ai.response.object")),
        "reasoning": attributes.get("ai.response.reasoning"),
        "finish_reason": attributes.get("ai.response.finishReason"),
    }
    with suppress(ValueError):
        answer["tool_calls"] = parsed(attributes.get("ai.response.toolCalls"))
    labels = {
        key.removeprefix(_VERCEL_METADATA): value
        for key, value in attributes.items()
        if key.startswith(f"{_VERCEL_METADATA}diversity.")
    }
    has_output = any(key.startswith("ai.response.") for key in attributes)
    return labels | {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": attributes.get("ai.model.id"),
        "gen_ai.request.seed": attributes.get("ai.settings.seed"),
        "gen_ai.input.messages": attributes["ai.prompt.messages"],
        "gen_ai.output.messages": [answer] if has_output else None,
    }


def _litellm_raw(attributes: Attributes) -> Attributes:
    """Under a parent span, LiteLLM gives a call only this span, with Python's spelling of it."""
    fields = {key.rpartition(".")[2]: v for key, v in attributes.items() if key.startswith("llm.")}
    try:
        for name in fields.keys() & {*_LITELLM_REQUEST, *_LITELLM_ANSWER}:
            fields[name] = parsed_repr(as_text(fields[name]))
    except ValueError:
        return {}
    for name in _LITELLM_SETTINGS:
        if as_text(fields.get(name)).startswith(("{", "[{")):
            with suppress(ValueError):
                fields[name] = parsed_repr(as_text(fields[name]))
    if not (first(fields, *_LITELLM_REQUEST) and is_completion(fields)):
        return {}
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": fields.get("model"),
        "gen_ai.request.seed": fields.get("seed"),
        "gen_ai.request.temperature": fields.get("temperature"),
        "gen_ai.request.top_p": fields.get("top_p"),
        "input.value": fields,
        "output.value": fields,
    }
