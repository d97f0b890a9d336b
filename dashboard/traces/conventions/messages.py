"""Reads an LLM call's messages, in whichever convention its span was written.

In OpenTelemetry's own, GenAI, one attribute holds a list of messages. OpenInference and OpenLLMetry
give each field of each message an attribute.
"""

import re
from collections import defaultdict
from contextlib import suppress
from typing import Any

from dashboard.common.errors import TooLarge
from dashboard.common.values import is_absent, shown
from dashboard.traces.conventions.payloads import Payloads
from dashboard.traces.conventions.values import bounded, parsed
from dashboard.traces.otlp.raw import Attributes, RawSpan
from diversity.formats.messages import Message, extend, read_message
from diversity.formats.values import as_text, first, word
from diversity.records import REDACTION_MARKERS

_RESPONSES_API = re.compile(r'"object": ?"response"')
_INDEXED = re.compile(r"(\d{1,9})(?:\.(.*))?", re.ASCII | re.DOTALL)


def inputs(span: RawSpan, payloads: Payloads) -> list[Message]:
    """Return the messages sent. Unreadable ones count as absent, as the answers still serve."""
    attributes = span.attributes
    try:
        messages = _genai_messages(attributes, "gen_ai.input.messages") or _other_inputs(
            span, payloads
        )
    except TooLarge:
        raise
    except ValueError:
        return []
    for message in messages:
        message.role = message.role or "user"
    return [*_genai_instructions(attributes), *messages]


def _other_inputs(span: RawSpan, payloads: Payloads) -> list[Message]:
    listed = _indexed_inputs(span.attributes)
    # Past the limit on attributes, the last message that is left may be any of them.
    if listed and not span.is_cut:
        return listed
    return [] if _is_hidden(listed) else payloads.inputs()


def _is_hidden(messages: list[Message]) -> bool:
    return any(text in REDACTION_MARKERS for message in messages for text in message.texts)


def choices(span: RawSpan, payloads: Payloads, requested: int) -> list[Message]:
    """Return one message for each choice. `requested` is the request's `n`, or 0 if unknown."""
    attributes = span.attributes
    messages = _genai_messages(attributes, "gen_ai.output.messages") or _indexed_choices(attributes)
    messages = [message for message in messages if message.role in ("", "assistant")]
    if not messages:
        return payloads.choices(requested)
    # The API's own answer says more, but must not bring back text that the sender has hidden.
    whole = payloads.is_completion and not _is_hidden(messages) and payloads.choices(requested)
    if whole:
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


def _genai_messages(attributes: Attributes, name: str) -> list[Message]:
    if is_absent(value := attributes.get(name)):
        return []
    try:
        return [_genai_message(parsed(entry)) for entry in bounded(parsed(value))]
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def _genai_instructions(attributes: Attributes) -> list[Message]:
    value = attributes.get("gen_ai.system_instructions")
    if is_absent(value):
        return []
    with suppress(ValueError):
        message = _genai_message({"role": "system", "parts": parsed(value)})
        if message.text:
            return [message]
    return [Message("system", [as_text(value)])]


def _genai_message(entry: object) -> Message:
    if not isinstance(entry, dict):
        raise ValueError(f"{shown(entry)} is not a message")
    bounded(entry.get("parts") or entry.get("content"))
    return read_message(entry)


def _indexed_inputs(attributes: Attributes) -> list[Message]:
    return (
        [_openinference(fields) for fields in _numbered(attributes, "llm.input_messages.")]
        or [_openllmetry(fields) for fields in _numbered(attributes, "gen_ai.prompt.")]
        or [_text(fields.get("prompt.text")) for fields in _numbered(attributes, "llm.prompts.")]
        or [_text(prompt) for prompt in bounded(attributes.get("llm.prompts"))]
    )


def _indexed_choices(attributes: Attributes) -> list[Message]:
    return (
        [_openinference(fields) for fields in _numbered(attributes, "llm.output_messages.")]
        or [_openllmetry(fields) for fields in _numbered(attributes, "gen_ai.completion.")]
        or [_text(f.get("completion.text")) for f in _numbered(attributes, "llm.choices.")]
    )


def _openinference(fields: Attributes) -> Message:
    parts = [
        {name.removeprefix("message_content."): value for name, value in part.items()}
        for part in _numbered(fields, "message.contents.")
    ]
    names = {"id": "id", "name": "function.name", "arguments": "function.arguments"}
    calls = [
        {name: call.get(f"tool_call.{key}") for name, key in names.items()}
        for call in _numbered(fields, "message.tool_calls.")
    ]
    # A part that holds only hidden reasoning has a type and no text.
    parts = [{"type": "text", "text": ""} | part for part in parts]
    role = fields.get("message.role")
    message = read_message({"role": as_text(role), "parts": parts, "tool_calls": calls})
    # Some instrumentors write the text both ways.
    if not message.text:
        message.texts = [as_text(fields.get("message.content"))]
    return message


def _openllmetry(fields: Attributes) -> Message:
    content = as_text(fields.get("content") or first(fields, "refusal", "user"))
    calls = _numbered(fields, "tool_calls.")
    message = read_message(fields | {"content": _parts(content) or content, "tool_calls": calls})
    if "reasoning" in fields and not message.thoughts:
        message.thoughts.append("")
    return message


def _parts(content: str) -> list[Any]:
    """OpenLLMetry writes content that has several parts as the provider's own JSON."""
    if content.startswith("[{"):
        with suppress(ValueError):
            parts = bounded(parsed(content))
            are_typed = all(word(part, "type") for part in parts)
            if are_typed and not read_message({"parts": parts}).others:
                return parts
    return []


def _text(value: object) -> Message:
    return Message(texts=[as_text(value)])


def _numbered(attributes: Attributes, prefix: str) -> list[Attributes]:
    """Gather the attributes named PREFIX.N.FIELD, in the order of N."""
    entries: dict[int, Attributes] = defaultdict(dict)
    for key, value in attributes.items():
        if key.startswith(prefix) and (found := _INDEXED.fullmatch(key, len(prefix))):
            entries[int(found[1])][found[2] or ""] = value
    return [entries[index] for index in bounded(sorted(entries))]
