"""Reads an LLM call's messages in the GenAI, OpenInference and OpenLLMetry conventions."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from dashboard.common.errors import TooLarge
from dashboard.common.limits import MESSAGES_A_SPAN
from dashboard.common.values import is_absent, shown, storable
from dashboard.traces.otlp.raw import Attributes, check_containers

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "function": "tool"}
_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
_REASONING_PARTS = ("reasoning", "thinking", "redacted_thinking")
_TOOL_CALL_PARTS = ("tool_call", "tool_use")
_TOOL_RESULT_PARTS = ("tool_call_response", "tool_result")
_INDEXED = re.compile(r"(\d{1,9})(?:\.(.*))?", re.ASCII | re.DOTALL)
_RESPONSES_API = re.compile(r'"object": ?"response"')


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    # As in `search({"query": "x"})`.
    text: str


@dataclass(slots=True)
class Message:
    role: str = ""
    text: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    # What tools returned. Some providers send it in a user's message, but no user wrote it.
    tool_results: str = ""
    # Images and files, which tell two tasks with the same words apart.
    attachments: list[str] = field(default_factory=list)
    has_reasoning: bool = False


def inputs(attributes: Attributes) -> list[Message]:
    """Return the messages sent. Unreadable ones count as absent, as the answers still serve."""
    try:
        messages = (
            _genai(attributes, "gen_ai.input.messages")
            or _flat(attributes, "llm.input_messages.", _openinference)
            or _flat(attributes, "gen_ai.prompt.", _openllmetry)
            or _flat(attributes, "llm.prompts.", _completion)
            or [Message(text=_text(prompt)) for prompt in _as_list(attributes.get("llm.prompts"))]
        )
    except TooLarge:
        raise
    except ValueError:
        return []
    for message in messages:
        message.role = message.role or "user"
    system = _text(attributes.get("gen_ai.system_instructions"))
    return [Message("system", system), *messages] if system else messages


def choices(attributes: Attributes, requested: int) -> list[Message]:
    """Return one message for each choice. `requested` is the request's `n`, or 0 if unknown."""
    messages = (
        _genai(attributes, "gen_ai.output.messages")
        or _flat(attributes, "llm.output_messages.", _openinference)
        or _flat(attributes, "gen_ai.completion.", _openllmetry)
        or _flat(attributes, "llm.choices.", _completion)
    )
    messages = [message for message in messages if message.role in ("", "assistant")]
    if len(messages) > 1 and requested < 2 and _are_one_answer(messages, attributes):
        text = "\n\n".join(message.text for message in messages if message.text)
        return [Message("assistant", text, [call for m in messages for call in m.tool_calls])]
    return messages


def parsed(value: object) -> Any:
    """Return a structured value, whether it came as one or as a JSON string."""
    if not isinstance(value, str):
        return value
    check_containers(value)
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        raise ValueError("it is not JSON; a limit on attribute length may have cut it") from None


def _are_one_answer(messages: list[Message], attributes: Attributes) -> bool:
    """OpenAI's Responses API lists the reasoning, text and tool calls of one answer apart."""
    texts = [m for m in messages if m.text or not (m.has_reasoning or m.tool_calls)]
    return (
        len(texts) < 2
        or attributes.get("openai.api.type") == "responses"
        or bool(_RESPONSES_API.search(_text(attributes.get("output.value"))))
    )


def _genai(attributes: Attributes, name: str) -> list[Message]:
    if is_absent(value := attributes.get(name)):
        return []
    try:
        return [_genai_message(parsed(entry)) for entry in _bounded(_as_list(parsed(value)))]
    except TooLarge:
        raise
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def _genai_message(entry: object) -> Message:
    if not isinstance(entry, dict):
        raise ValueError(f"{shown(entry)} is not a message")
    return _from_parts(entry.get("role"), _as_list(entry.get("parts") or entry.get("content")))


def _openinference(fields: Attributes) -> Message:
    prefix = "message_content."
    parts: list[Any] = [
        {name.removeprefix(prefix): value for name, value in part.items()}
        for part in _indexed(fields, "message.contents.")
    ]
    # Some instrumentors write the text both ways.
    if (content := fields.get("message.content")) and not any(map(_is_text, parts)):
        parts.insert(0, _text(content))
    message = _from_parts(fields.get("message.role"), parts)
    for call in _indexed(fields, "message.tool_calls."):
        names = ("tool_call.id", "tool_call.function.name", "tool_call.function.arguments")
        message.tool_calls.append(_tool_call(*map(call.get, names)))
    return message


def _openllmetry(fields: Attributes) -> Message:
    content = _text(fields.get("content") or fields.get("refusal") or fields.get("user"))
    message = _from_parts(fields.get("role"), _provider_parts(content) or [content])
    for call in _indexed(fields, "tool_calls."):
        message.tool_calls.append(_tool_call(*map(call.get, ("id", "name", "arguments"))))
    message.has_reasoning |= "reasoning" in fields
    return message


def _completion(fields: Attributes) -> Message:
    return Message(text=_text(fields.get("completion.text") or fields.get("prompt.text")))


def _provider_parts(content: str) -> list[Any]:
    """OpenLLMetry writes content that has several parts as the provider's own JSON."""
    known = (*_TEXT_PARTS, *_REASONING_PARTS, *_TOOL_CALL_PARTS, *_TOOL_RESULT_PARTS, "image_url")
    if content.startswith("[{"):
        with suppress(ValueError):
            parts: list[Any] = parsed(content)
            if all(isinstance(part, dict) and part.get("type") in known for part in parts):
                return parts
    return []


def _from_parts(role: object, parts: list[Any]) -> Message:
    name = _text(role).strip().lower()
    message, texts, results = Message(_ROLES.get(name, name)), [], []
    for part in _bounded(parts):
        if not isinstance(part, dict):
            texts.append(_text(part))
        elif _is_text(part):
            texts.append(_text(part.get("content", part.get("text"))))
        elif (kind := part.get("type")) in _REASONING_PARTS:
            message.has_reasoning = True
        elif kind in _TOOL_CALL_PARTS:
            arguments = part.get("arguments", part.get("input"))
            message.tool_calls.append(_tool_call(part.get("id"), part.get("name"), arguments))
        elif kind in _TOOL_RESULT_PARTS:
            results.append(_text(part.get("response", part.get("result", part.get("content")))))
        else:
            message.attachments.append(_text(part))
    message.text, message.tool_results = "".join(texts), "\n".join(results)
    return message


def _is_text(part: dict[str, Any]) -> bool:
    return part.get("type", "text" if "text" in part or "content" in part else "") in _TEXT_PARTS


def _tool_call(identifier: object, name: object, arguments: object) -> ToolCall:
    with suppress(ValueError):
        arguments = parsed(arguments)
    return ToolCall(_text(identifier), f"{_text(name)}({_text(arguments)})")


def _flat(
    attributes: Attributes, prefix: str, read: Callable[[Attributes], Message]
) -> list[Message]:
    return [read(fields) for fields in _indexed(attributes, prefix)]


def _indexed(attributes: Attributes, prefix: str) -> list[Attributes]:
    """Gather the attributes named PREFIX.N.FIELD, in the order of N."""
    entries: dict[int, Attributes] = defaultdict(dict)
    for key, value in attributes.items():
        if key.startswith(prefix) and (found := _INDEXED.fullmatch(key, len(prefix))):
            entries[int(found[1])][found[2] or ""] = value
    return [entries[index] for index in _bounded(sorted(entries))]


def _bounded(entries: list[Any]) -> Iterable[Any]:
    if len(entries) > MESSAGES_A_SPAN:
        raise ValueError(f"there are over {MESSAGES_A_SPAN:,} messages or parts, the limit")
    return entries


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _text(value: object) -> str:
    if value is None or isinstance(value, str):
        return storable(value or "")
    return storable(json.dumps(value, ensure_ascii=False, sort_keys=True))
