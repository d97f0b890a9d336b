"""Reads an LLM call's messages, in whichever convention its span was written."""

import re

from dashboard.common.errors import TooLarge
from dashboard.traces.conventions import genai, indexed, payloads
from dashboard.traces.otlp.raw import RawSpan
from diversity.formats.messages import Message, extend
from diversity.formats.values import word
from diversity.records import REDACTION_MARKERS

_RESPONSES_API = re.compile(r'"object": ?"response"')


def inputs(span: RawSpan) -> list[Message]:
    """Return the messages sent. Unreadable ones count as absent, as the answers still serve."""
    attributes = span.attributes
    try:
        messages = genai.messages(attributes, "gen_ai.input.messages") or _other_inputs(span)
    except TooLarge:
        raise
    except ValueError:
        return []
    for message in messages:
        message.role = message.role or "user"
    return [*genai.instructions(attributes), *messages]


def _other_inputs(span: RawSpan) -> list[Message]:
    listed = indexed.inputs(span.attributes)
    # Past the limit on attributes, the last message that is left may be any of them.
    if listed and not span.is_cut:
        return listed
    return [] if _is_hidden(listed) else payloads.inputs(span.attributes)


def _is_hidden(messages: list[Message]) -> bool:
    return any(text in REDACTION_MARKERS for message in messages for text in message.texts)


def choices(span: RawSpan, requested: int) -> list[Message]:
    """Return one message for each choice. `requested` is the request's `n`, or 0 if unknown."""
    attributes = span.attributes
    messages = genai.messages(attributes, "gen_ai.output.messages") or indexed.choices(attributes)
    messages = [message for message in messages if message.role in ("", "assistant")]
    if not messages:
        return payloads.choices(span, requested)
    # The API's own answer says more, but must not bring back text that the sender has hidden.
    if not _is_hidden(messages) and (whole := payloads.completion(attributes)):
        return whole
    if len(messages) > 1 and requested < 2 and _are_one_answer(messages, span):
        for piece in messages[1:]:
            extend(messages[0], piece)
        return messages[:1]
    return messages


def _are_one_answer(messages: list[Message], span: RawSpan) -> bool:
    """OpenAI's Responses API lists the reasoning, text and tool calls of one answer apart."""
    if (
        span.name.lower() == "response"
        or span.attributes.get("openai.api.type") == "responses"
        or _RESPONSES_API.search(word(span.attributes, "output.value"))
    ):
        return True
    if all(m.tool_calls for m in messages) or all(m.finish_reason for m in messages):
        return False
    return sum(bool(m.text or not (m.thoughts or m.tool_calls)) for m in messages) < 2
