"""OpenInference and OpenLLMetry, which give each field of each message an attribute."""

import re
from collections import defaultdict
from contextlib import suppress
from typing import Any

from dashboard.traces.conventions.values import bounded, parsed
from dashboard.traces.otlp.raw import Attributes
from diversity.formats.messages import Message, read_message
from diversity.formats.values import as_text, first, word

_INDEXED = re.compile(r"(\d{1,9})(?:\.(.*))?", re.ASCII | re.DOTALL)


def inputs(attributes: Attributes) -> list[Message]:
    return (
        [_openinference(fields) for fields in _numbered(attributes, "llm.input_messages.")]
        or [_openllmetry(fields) for fields in _numbered(attributes, "gen_ai.prompt.")]
        or [_text(fields.get("prompt.text")) for fields in _numbered(attributes, "llm.prompts.")]
        or [_text(prompt) for prompt in bounded(attributes.get("llm.prompts"))]
    )


def choices(attributes: Attributes) -> list[Message]:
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
