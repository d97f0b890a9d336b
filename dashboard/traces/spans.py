"""Reduces a span to what finding batches needs: for an LLM call, its task, answers and cost."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass

from dashboard.batches.field_values import EARLIEST
from dashboard.batches.identity import hash64
from dashboard.common.limits import LABEL_CHARACTERS, STUDENTS_A_BATCH
from dashboard.common.times import to_seconds
from dashboard.common.values import is_absent, read_boolean, read_integer, storable
from dashboard.traces import graders_and_routers
from dashboard.traces.conventions import details, dialects, messages
from dashboard.traces.conventions.payloads import Payloads
from dashboard.traces.otlp.raw import Attributes, RawSpan, label
from dashboard.traces.span_facts import Facts, Texts
from diversity.formats.messages import Message
from diversity.formats.values import as_text
from diversity.reasoning import split_reasoning
from diversity.records import REDACTION_MARKERS

_OPERATIONS = ("chat", "text_completion", "completion", "generate_content", "llm", "responses")
# LiteLLM names an operation after its function, with an "a" before an async one.
LLM_OPERATIONS = frozenset(
    [*_OPERATIONS, *(f"a{name}" for name in _OPERATIONS), "anthropic_messages"]
)
_CHECKS = ("guardrail", "apply_guardrail", "evaluator", "reranker")
_KINDS = ("openinference.span.kind", "gen_ai.operation.name", "llm.request.type")
_CONTENT = ("gen_ai.output.messages", "gen_ai.completion.", "llm.output_messages.", "llm.choices.")
# How much of the input is kept to look for earlier answers in it.
CONTEXT_CHARACTERS = 8_000
HISTORY_MARKS = 64
ERROR_CHARACTERS = 1_000
_NO_TEXT = ("", *REDACTION_MARKERS)
_DAY_MICROSECONDS = 86_400 * 10**6
_ROLLOUT = re.compile(r'"rollout_id": (\[[^\]]{0,200}\]|\d{1,20})')
_TASK_HEADING = re.compile(r"^## Task:?[ \t]*\r?$", re.MULTILINE | re.IGNORECASE)
_FENCE_OR_HEADING = re.compile(r"^(?:```|~~~|## )", re.MULTILINE)
# school-core ends the task's section with this sentence, which differs for each student.
_CLOSING = re.compile(
    r"^Reason from the context above as student (.{1,200}?)\.(?: Do not assume|[ \t\r]*$)",
    re.MULTILINE,
)
# How `build_isolated_prompt` begins.
_OPENING = re.compile(r"# (.{1,200})\n\n## Your context\n")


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
    return Reading(trace_id, span_id, facts, _read_call(span, facts) if facts.is_call else None)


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


def _read_call(span: RawSpan, facts: Facts) -> Texts:
    """Fill in the facts of a call, and return its texts."""
    attributes, request = span.attributes, details.request_of(span.attributes)
    payloads = Payloads(span)
    _read_times(span, facts)
    facts.service = label(span.resource, "service.name")
    facts.agent = facts.agent or details.langgraph_node(attributes)
    facts.answering_model = label(attributes, "gen_ai.response.model", "llm.model_name")
    # A failed call has only the requested name, and must still be known for the same student.
    facts.model = label(attributes, "gen_ai.request.model") or label(request, "model")
    facts.model = facts.model or facts.answering_model
    facts.seed = _integer(attributes.get("gen_ai.request.seed", request.get("seed")))
    if rollout := _ROLLOUT.search(str(attributes.get("input.value", ""))):
        facts.rollout = hash64(ascii(rollout[1]))
    facts.usage = details.usage_of(attributes, payloads)
    facts.settings = details.settings_of(attributes, request, payloads)
    facts.response_id = details.response_id_of(attributes, payloads)
    requested = _integer(attributes.get("gen_ai.request.choice.count", request.get("n")))
    choices = messages.choices(span, payloads, requested or 0)
    facts.finish_reasons = details.finish_reasons(attributes, choices)
    texts = Texts()
    instructions = _read_input(messages.inputs(span, payloads), facts, texts)
    facts.lost_task = span.is_cut and not facts.task
    _read_output(choices, facts, texts)
    _read_purpose(instructions, facts, texts)
    if span.failed or attributes.get("error.type"):
        facts.failed = True
        error = span.status_message.strip() or str(attributes.get("error.type") or "failed")
        texts.error = storable(error[:ERROR_CHARACTERS])
    stored = (texts.message, texts.system_prompt, *texts.answers, *texts.reasonings)
    facts.text_bytes = sum(len(text.encode()) for text in stored if text)
    return texts


def squeezed(text: str) -> str:
    """Even out spacing, which changes when an answer is quoted in a prompt."""
    return " ".join(text.split())


def quotable(answer: str) -> str:
    """Return an answer as a later prompt would hold it, which is without its reasoning."""
    return squeezed(split_reasoning(answer).answer or answer)


def _read_times(span: RawSpan, facts: Facts) -> None:
    now = time.time_ns() // 1000
    facts.start = (span.start_ns or span.end_ns) // 1000 or now
    facts.end = max(span.end_ns // 1000, facts.start)
    if facts.start < to_seconds(EARLIEST) * 10**6:
        raise ValueError("the start time is before 2000; it must be in nanoseconds")
    if facts.end > now + _DAY_MICROSECONDS:
        raise ValueError("the time is over a day ahead")


def _read_input(sent: list[Message], facts: Facts, texts: Texts) -> str:
    """Return the instructions: what the system and the user said beside the task."""
    asked = next((m for m in reversed(sent) if m.role == "user" and _is_asking(m)), None)
    told = [m.text for m in sent if m.role in ("system", "user") and m is not asked]
    if asked and asked.text.strip() not in REDACTION_MARKERS:
        texts.message = storable(asked.text)
        task = task_of(texts.message)
        attached = (storable(as_text(each)) for each in (*asked.attachments, *asked.others))
        facts.task = hash64(squeezed(task), *attached)
        facts.addressee = _addressee_of(texts.message)
        told.append(texts.message.replace(task, "", 1))
    system = [m.shown for m in sent if m.role == "system" and m.shown.strip() not in _NO_TEXT]
    # An instrumentor may give it both by itself and among the messages.
    texts.system_prompt = storable("\n\n".join(dict.fromkeys(system)))
    facts.turns = len(sent)
    facts.history = _marks([m for m in sent if m.role == "assistant"][-HISTORY_MARKS:])
    facts.history = facts.history[-HISTORY_MARKS:]
    rest = " ".join(" ".join(["" if m is asked else m.text, *m.tool_results]) for m in sent)
    texts.context = storable(squeezed(rest[-CONTEXT_CHARACTERS:]))
    return storable(" ".join(filter(None, told)))


def _is_asking(message: Message) -> bool:
    has_content = message.text.strip() or message.attachments or message.others
    return bool(has_content) and not message.tool_results


def _read_output(choices: list[Message], facts: Facts, texts: Texts) -> None:
    if len(choices) > STUDENTS_A_BATCH:
        raise ValueError(f"{len(choices):,} choices is past the limit of {STUDENTS_A_BATCH}")
    texts.answers = [storable(choice.response or "") or None for choice in choices]
    reasonings = [storable(choice.reasoning) for choice in choices]
    texts.reasonings = reasonings if any(reasonings) else []
    facts.choices = len(choices)
    facts.marks = _marks(choices)[-STUDENTS_A_BATCH:]
    facts.calls_tools = bool(choices) and all(choice.tool_calls for choice in choices)
    facts.has_answer = not all(map(is_absent, texts.answers))


def _read_purpose(instructions: str, facts: Facts, texts: Texts) -> None:
    answer = quotable(next(filter(None, texts.answers), ""))
    facts.answer_length = len(answer)
    facts.instructions = hash64(instructions)
    facts.routes |= graders_and_routers.names_a_router(facts.agent)
    facts.routes |= graders_and_routers.asks_to_route(instructions, answer)
    facts.grades = graders_and_routers.is_grading(instructions, task_of(texts.message), answer)


def _marks(said: list[Message]) -> list[int]:
    pieces = (
        storable(quotable(piece))
        for message in said
        for piece in (message.shown, *(call.id or call.text for call in message.tool_calls))
    )
    return [hash64(piece) for piece in pieces if piece and piece not in REDACTION_MARKERS]


def _integer(value: object) -> int | None:
    try:
        return None if value is None else read_integer(value, -(2**63), 2**64)
    except (ValueError, OverflowError):
        return None


def task_of(message: str) -> str:
    """Return the `## Task` section, up to the next `##` heading; without one, the message."""
    if (heading := _TASK_HEADING.search(message)) is None:
        return message
    rest, fence = message[heading.end() :].strip(), ""
    if closing := _CLOSING.search(rest):
        return rest[: closing.start()].rstrip() or message
    for found in _FENCE_OR_HEADING.finditer(rest):
        if found[0] != "## ":
            fence = "" if fence == found[0] else fence or found[0]
        elif not fence and found.start():
            return rest[: found.start()].rstrip()
    return rest or message


def _addressee_of(message: str) -> str:
    """Return the student that a prompt for an isolated phase names."""
    if not _TASK_HEADING.search(message):
        return ""
    found = _CLOSING.search(message) or _OPENING.match(message)
    return found[1].strip() if found else ""
