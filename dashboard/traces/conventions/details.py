"""What a span says of a call beside its messages."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from dashboard.common.limits import LABEL_CHARACTERS
from dashboard.common.values import read_number, storable
from dashboard.traces.conventions.payloads import Payloads
from dashboard.traces.conventions.values import parsed
from dashboard.traces.otlp.raw import Attributes
from diversity.formats.messages import Message
from diversity.formats.responses import response_id
from diversity.formats.settings import read_sampling
from diversity.formats.usage import read_usage
from diversity.formats.values import as_list, as_text, first, word

_USAGE = {
    "input_tokens": (
        *("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
        *("ai.usage.inputTokens", "ai.usage.promptTokens"),
    ),
    "output_tokens": (
        *("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"),
        *("llm.token_count.completion", "ai.usage.outputTokens", "ai.usage.completionTokens"),
    ),
    "cost": ("gen_ai.usage.cost", "gen_ai.cost.total_cost", "llm.cost.total"),
}
_SAMPLING = {
    "temperature": ("gen_ai.request.temperature", "ai.settings.temperature"),
    "top_p": ("gen_ai.request.top_p", "ai.settings.topP"),
}
_LANGGRAPH_PROPERTY = "traceloop.association.properties."
# Every ready-made LangGraph agent has a node with one of these names.
_STOCK_NODES = ("agent", "model")
_NODE_ID = re.compile(r":[^|]*")


def request_of(attributes: Attributes) -> dict[str, Any]:
    return _object(attributes.get("llm.invocation_parameters"))


def usage_of(attributes: Attributes, payloads: Payloads) -> dict[str, float]:
    returned = first(payloads.answer, "usage", "usageMetadata", "usage_metadata")
    return read_usage(_numbers(attributes, _USAGE, 1e15) or returned)


def settings_of(
    attributes: Attributes, request: Attributes, payloads: Payloads
) -> dict[str, float]:
    # `llm.invocation_parameters` may hold only a client's defaults, which the request overrides.
    # OpenAI's Responses API repeats the settings in its answer.
    said = (request, payloads.is_completion and payloads.answer, payloads.request)
    found = {name: value for each in said if each for name, value in read_sampling(each).items()}
    found |= _numbers(attributes, _SAMPLING, 100)
    settings = {name: value for name, value in found.items() if 0 <= value <= 100}
    return settings | ({"cached": True} if attributes.get("litellm.cache_hit") is True else {})


def response_id_of(attributes: Attributes, payloads: Payloads) -> str:
    given = word(attributes, "gen_ai.response.id", "ai.response.id")
    return storable((given or response_id(payloads.answer))[:LABEL_CHARACTERS])


def finish_reasons(attributes: Attributes, choices: list[Message]) -> list[str]:
    """Return a reason for each choice, or nothing if the span gives none."""
    listed = first(attributes, "gen_ai.response.finish_reasons", "llm.finish_reason")
    with suppress(ValueError):
        listed = parsed(listed)
    reasons = [choice.finish_reason for choice in choices]
    if not any(reasons) and len(as_list(listed)) == len(choices):
        reasons = [as_text(reason) for reason in as_list(listed)]
    return [storable(reason[:LABEL_CHARACTERS]) for reason in reasons] if any(reasons) else []


def langgraph_node(attributes: Attributes) -> str:
    """Return the node's name, after those of the nodes that its graph is nested in."""
    metadata = _object(attributes.get("metadata"))

    def given(name: str) -> str:
        return word(metadata, name) or word(attributes, _LANGGRAPH_PROPERTY + name)

    path = _NODE_ID.sub("", given("langgraph_checkpoint_ns")) or given("langgraph_node")
    name = "/".join(node for node in path.split("|") if node not in _STOCK_NODES)
    return storable((given("lc_agent_name") or name).strip()[:LABEL_CHARACTERS])


def _numbers(
    attributes: Attributes, spellings: Mapping[str, tuple[str, ...]], most: float
) -> dict[str, float]:
    found = {}
    for name, keys in spellings.items():
        if (value := first(attributes, *keys)) is not None:
            with suppress(ValueError, OverflowError):
                found[name] = read_number(value, 0, most)
    return found


def _object(value: object) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(found := parsed(value), dict):
            return found
    return {}
