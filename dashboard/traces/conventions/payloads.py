"""`input.value` and `output.value`, which hold a call's request and answer as the program had them.

They are all that DSPy and streamed calls of the OpenAI Agents SDK record.
"""

from contextlib import suppress
from typing import Any

from dashboard.traces.conventions.values import bounded, parsed, parsed_repr
from dashboard.traces.otlp.raw import Attributes, RawSpan
from diversity.formats.messages import Message, is_message, read_message, read_turns
from diversity.formats.responses import is_completion, read_choices
from diversity.formats.settings import instructions_of
from diversity.formats.values import as_text, first, word
from diversity.records import REDACTION_MARKERS

# An object with one of these wraps an answer. Taken for the answer, it would differ each time.
_ENVELOPE = frozenset({"id", "usage", "model", "created", "generations", "ResponseMetadata"})


class Payloads:
    def __init__(self, span: RawSpan) -> None:
        self._span_name = span.name
        self.request = _payload(span.attributes, "input")
        if word(self.request, "prompt").startswith("Request(model="):
            self.request = _from_dspy(self.request["prompt"])
        self.answer = answer = _payload(span.attributes, "output")
        if isinstance(answer, str) and answer.startswith("Response(\n"):
            self.answer = _from_dspy(answer)
        elif isinstance(answer, list) and len(answer) == 1 and is_completion(answer[0]):
            self.answer = answer[0]
        # Whether the span holds the whole of what the API returned.
        self.is_completion = is_completion(self.answer)

    def inputs(self) -> list[Message]:
        sent = self.request
        if isinstance(sent, dict):
            sent = first(sent, "messages", "contents", "input", "prompt")
        system = instructions_of(self.request)
        before = [Message("system", [system])] if system else []
        if isinstance(sent, str):
            return [*before, Message("user", [sent])]
        items = bounded(sent)
        return [*before, *read_turns(items)] if any(map(is_message, items)) else []

    def choices(self, requested: int) -> list[Message]:
        answer = self.answer
        # DSPy's `LM` returns a list of choices. From others, a list of strings is one answer.
        is_listed = isinstance(answer, list) and all(map(_is_dspy_choice, answer))
        if is_listed and (len(answer) < 2 or requested > 1 or "LM." in self._span_name):
            return [_plain(choice) for choice in bounded(answer)]
        if answer is None:
            return []
        if (messages := read_choices(answer)) is not None:
            return messages
        if isinstance(answer, dict) and not _ENVELOPE.isdisjoint(answer):
            return [_plain(answer)] if word(answer, "text", "content") else []
        return [Message(texts=[as_text(answer)])]


def _from_dspy(text: str) -> Any:
    with suppress(ValueError):
        return parsed_repr(text)
    return None


def _payload(attributes: Attributes, side: str) -> Any:
    value = attributes.get(f"{side}.value")
    if not isinstance(value, str):
        return value
    if not value.strip() or value in REDACTION_MARKERS:
        return None
    media_type = attributes.get(f"{side}.mime_type")
    if media_type == "application/json" or (not media_type and value.startswith(("{", "[{", '["'))):
        try:
            return parsed(value)
        except ValueError:
            # JSON that a length limit has cut may be the same for different calls.
            return None
    return value


def _is_dspy_choice(value: object) -> bool:
    if isinstance(value, dict):
        return "text" in value and value.keys() <= {"text", "reasoning_content", "tool_calls"}
    return isinstance(value, str)


def _plain(choice: Any) -> Message:
    if isinstance(choice, str):
        return Message(texts=[choice])
    return read_message(choice | {"content": word(choice, "text", "content")})
