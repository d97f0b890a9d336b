"""Reduces a span to what finding batches needs: its facts, and apart from them its texts."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from dashboard.batches.identity import hash64
from dashboard.batches.records import REDACTION_MARKERS
from dashboard.common.limits import LABEL_CHARACTERS, STUDENTS_A_BATCH
from dashboard.common.times import to_seconds
from dashboard.common.values import is_absent, read_integer, read_label, storable
from dashboard.ingest.fields import EARLIEST
from dashboard.traces import messages
from dashboard.traces.messages import Message
from dashboard.traces.otlp.raw import Attributes, RawSpan
from dashboard.traces.tasks import task_of

LLM_OPERATIONS = ("chat", "text_completion", "completion", "generate_content", "llm")
# How much of the input is kept to look for earlier answers in it.
CONTEXT_CHARACTERS = 8_000
HISTORY_MARKS = 64
ERROR_CHARACTERS = 1_000
_KINDS = ("openinference.span.kind", "gen_ai.operation.name", "llm.request.type")
_CONTENT = ("gen_ai.output.messages", "gen_ai.completion.", "llm.output_messages.", "llm.choices.")
_DAY_MICROSECONDS = 86_400 * 10**6


@dataclass(slots=True)
class Facts:
    """Holds nothing of a prompt or an answer but hashes. Stored by these names."""

    parent: str = ""
    # These three pass down to the span's descendants, and so does the agent.
    batch_id: str = ""
    student: str = ""
    domain: str = ""
    is_agent: bool = False
    agent: str = ""

    # The rest is for LLM calls.
    is_call: bool = False
    service: str = ""
    model: str = ""
    answering_model: str = ""
    seed: int | None = None
    # Epoch microseconds.
    start: int = 0
    end: int = 0
    task: int = 0
    # The number of messages in the input.
    turns: int = 0
    # Hashes of the assistant's texts and tool calls: those in the input, and those in the output.
    history: list[int] = field(default_factory=list)
    marks: list[int] = field(default_factory=list)
    choices: int = 0
    calls_tools: bool = False
    has_answer: bool = False
    failed: bool = False
    text_bytes: int = 0

    @property
    def lacks_content(self) -> bool:
        """Whether a call that went well lacks its answer, or the task that would place it."""
        hidden = not self.choices or (self.has_answer and not self.marks)
        placed = self.task or self.batch_id or self.choices > 1
        return self.is_call and not self.failed and (hidden or not placed)


@dataclass(slots=True)
class Texts:
    # The last user message.
    message: str = ""
    # The end of the rest of the input.
    context: str = ""
    answers: list[str | None] = field(default_factory=list)
    error: str = ""


@dataclass(slots=True)
class Reading:
    trace_id: str
    span_id: str
    facts: Facts
    texts: Texts | None


def read_span(span: RawSpan) -> Reading:
    """Raises ValueError with the cause when the span cannot be used."""
    trace_id, span_id = _id(span.trace_id, 16, "trace id"), _id(span.span_id, 8, "span id")
    facts = Facts(
        parent=_id(span.parent_id, 8, "parent id") if any(span.parent_id) else "",
        batch_id=_own_or_resource(span, "diversity.batch_id"),
        student=_own_or_resource(span, "diversity.student"),
        domain=_own_or_resource(span, "diversity.domain"),
    )
    attributes = span.attributes
    kind = _label(attributes, *_KINDS, "traceloop.span.kind").lower()
    facts.is_agent = kind in ("agent", "invoke_agent")
    facts.agent = _label(attributes, "gen_ai.agent.name", "agent.name")
    if facts.is_agent and not facts.agent:
        name = storable(span.name).removeprefix("invoke_agent").strip()[:LABEL_CHARACTERS]
        facts.agent = _label(attributes, "traceloop.entity.name") or name
    facts.is_call = kind in LLM_OPERATIONS if kind else _looks_like_call(attributes)
    return Reading(trace_id, span_id, facts, _read_call(span, facts) if facts.is_call else None)


def squeezed(text: str) -> str:
    """Even out spacing, which changes when an answer is quoted in a prompt."""
    return " ".join(text.split())


def _looks_like_call(attributes: Attributes) -> bool:
    names = (*_CONTENT, "gen_ai.request.model", "llm.model_name")
    return any(key.startswith(names) for key in attributes)


def _read_call(span: RawSpan, facts: Facts) -> Texts:
    attributes, request = span.attributes, _request(span.attributes)
    _read_times(span, facts)
    facts.service = _label(span.resource, "service.name")
    facts.answering_model = _label(attributes, "gen_ai.response.model", "llm.model_name")
    # A failed call has only the requested name, and must still be known for the same student.
    facts.model = _label(attributes, "gen_ai.request.model") or _label(request, "model")
    facts.model = facts.model or facts.answering_model
    facts.seed = _integer(attributes.get("gen_ai.request.seed", request.get("seed")))
    requested = _integer(attributes.get("gen_ai.request.choice.count", request.get("n")))
    texts = Texts()
    _read_input(messages.inputs(attributes), facts, texts)
    _read_output(messages.choices(attributes, requested or 0), facts, texts)
    if span.failed or attributes.get("error.type"):
        facts.failed = True
        error = span.status_message.strip() or str(attributes.get("error.type") or "failed")
        texts.error = storable(error[:ERROR_CHARACTERS])
    facts.text_bytes = sum(len(text.encode()) for text in (texts.message, *texts.answers) if text)
    return texts


def _read_times(span: RawSpan, facts: Facts) -> None:
    now = time.time_ns() // 1000
    facts.start = (span.start_ns or span.end_ns) // 1000 or now
    facts.end = max(span.end_ns // 1000, facts.start)
    if facts.start < to_seconds(EARLIEST) * 10**6:
        raise ValueError("the start time is before 2000; it must be in nanoseconds")
    if facts.end > now + _DAY_MICROSECONDS:
        raise ValueError("the time is over a day ahead")


def _read_input(sent: list[Message], facts: Facts, texts: Texts) -> None:
    asked = next((m for m in reversed(sent) if m.role == "user" and _is_asking(m)), None)
    if asked and asked.text.strip() not in REDACTION_MARKERS:
        texts.message = asked.text
        facts.task = hash64(squeezed(task_of(asked.text)), *asked.attachments)
    facts.turns = len(sent)
    facts.history = _marks([m for m in sent if m.role == "assistant"])[-HISTORY_MARKS:]
    rest = " ".join(f"{'' if m is asked else m.text} {m.tool_results}" for m in sent)
    texts.context = squeezed(rest[-CONTEXT_CHARACTERS:])


def _is_asking(message: Message) -> bool:
    return bool(message.text.strip() or message.attachments) and not message.tool_results


def _read_output(choices: list[Message], facts: Facts, texts: Texts) -> None:
    if len(choices) > STUDENTS_A_BATCH:
        raise ValueError(f"{len(choices):,} choices is past the limit of {STUDENTS_A_BATCH}")
    for choice in choices:
        pieces = [choice.text, *(call.text for call in choice.tool_calls)]
        texts.answers.append("\n".join(filter(None, pieces)) or None)
    facts.choices = len(choices)
    facts.marks = _marks(choices)[-STUDENTS_A_BATCH:]
    facts.calls_tools = bool(choices) and all(choice.tool_calls for choice in choices)
    facts.has_answer = not all(map(is_absent, texts.answers))


def _marks(said: list[Message]) -> list[int]:
    pieces = (
        squeezed(piece)
        for message in said
        for piece in (message.text, *(call.id or call.text for call in message.tool_calls))
    )
    return [hash64(piece) for piece in pieces if piece and piece not in REDACTION_MARKERS]


def _request(attributes: Attributes) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(found := messages.parsed(attributes.get("llm.invocation_parameters")), dict):
            return found
    return {}


def _id(value: bytes, length: int, name: str) -> str:
    if len(value) != length or not any(value):
        raise ValueError(f"the {name} must be {length} bytes and not all zero")
    return value.hex()


def _own_or_resource(span: RawSpan, name: str) -> str:
    return _label(span.attributes, name) or _label(span.resource, name)


def _label(attributes: Attributes, *names: str) -> str:
    for name in names:
        if not is_absent(value := attributes.get(name)):
            try:
                return storable(read_label(value))
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
    return ""


def _integer(value: object) -> int | None:
    try:
        return None if value is None else read_integer(value, -(2**63), 2**64)
    except (ValueError, OverflowError):
        return None
