"""OpenTelemetry's own convention, in which one attribute holds a list of messages."""

from contextlib import suppress

from dashboard.common.values import is_absent, shown
from dashboard.traces.conventions.values import bounded, parsed
from dashboard.traces.otlp.raw import Attributes
from diversity.formats.messages import Message, read_message
from diversity.formats.values import as_text


def messages(attributes: Attributes, name: str) -> list[Message]:
    if is_absent(value := attributes.get(name)):
        return []
    try:
        return [_message(parsed(entry)) for entry in bounded(parsed(value))]
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def instructions(attributes: Attributes) -> list[Message]:
    value = attributes.get("gen_ai.system_instructions")
    if is_absent(value):
        return []
    with suppress(ValueError):
        message = _message({"role": "system", "parts": parsed(value)})
        if message.text:
            return [message]
    return [Message("system", [as_text(value)])]


def _message(entry: object) -> Message:
    if not isinstance(entry, dict):
        raise ValueError(f"{shown(entry)} is not a message")
    bounded(entry.get("parts") or entry.get("content"))
    return read_message(entry)
