"""Passing all the text of a run record through a function, wherever in the record it is."""

import json
import re
from collections.abc import Callable
from typing import Any

from diversity.formats.settings import READ_FROM_CALL
from diversity.formats.usage import FIELDS as USAGE_FIELDS
from diversity.formats.values import field_name
from diversity.records import DECISION_PARTS, Record, is_decision
from diversity.reporting.labels import OF_A_DECISION, OF_A_PHASE, OF_A_RECORD, Forms, labels_in

Redact = Callable[[str], str]

# The keys by which the dashboard reads a record. Any other key may be text.
_FIELDS = frozenset(
    {*OF_A_DECISION, *OF_A_PHASE, *DECISION_PARTS, *map(field_name, USAGE_FIELDS)}
    | {"phase_responses", "prompt", "system_prompt", "context_blocks", "expected", "trace_id"}
    | {"response", "reasoning", "answer", "error", "correct", "reward", "usage"}
    | {"seed", "latency_ms", "temperature", "top_p", "outcome", "score_delta", "success"}
    | {"unseen_blocks", "response_id", "cached", "max_tokens", READ_FROM_CALL}
)
# A final answer is often a number, and is no less private for that.
_ANSWERS = ("answer", "expected")
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')


def redacted(record: Record, redact: Redact) -> Record:
    """Pass every string but the labels through `redact`, unknown fields and keys included."""
    parts = DECISION_PARTS if is_decision(record) else ()
    done = {
        part: _with_labels(record[part], OF_A_DECISION, redact) for part in record.keys() & parts
    }
    phases = record.get("phase_responses")
    if isinstance(phases, list):
        done["phase_responses"] = [_phase(phase, redact) for phase in phases]
    elif isinstance(phases, dict):  # Its keys are the students' names.
        done["phase_responses"] = {name: _phase(phase, redact) for name, phase in phases.items()}
    return _object(record, labels_in(record, OF_A_RECORD) | done, redact)


def _phase(phase: Any, redact: Redact) -> Any:
    result = _with_labels(phase, OF_A_PHASE, redact)
    # A failure stays a failure, whatever the hook returned.
    if isinstance(phase, dict) and phase.get("error") and not result["error"]:
        result["error"] = "failed"
    return result


def _with_labels(value: Any, forms: Forms, redact: Redact) -> Any:
    if isinstance(value, dict):
        return _object(value, labels_in(value, forms), redact)
    return _value(value, redact)


def _object(fields: Record, done: Record, redact: Redact) -> Record:
    """`done` holds the values that are ready to leave."""
    result = {}
    for number, (key, value) in enumerate(fields.items(), 1):
        name = key if field_name(key) in _FIELDS else _text(key, redact)
        # A changed key must neither replace another, nor be read as one of our fields.
        while name != key and (name in result or name in fields or field_name(name) in _FIELDS):
            name = f"{name} ({number})"
        result[name] = done[key] if key in done else _value(value, redact, field_name(key))
    return result


def _value(value: Any, redact: Redact, field: str = "") -> Any:
    if isinstance(value, dict):
        return _object(value, {}, redact)
    if isinstance(value, list):
        return [_value(item, redact, field) for item in value]
    if field in _ANSWERS and isinstance(value, int | float) and not isinstance(value, bool):
        hidden = _text(str(value), redact)
        return value if hidden == str(value) else hidden
    return _text(value, redact) if isinstance(value, str) else value


def _text(text: str, redact: Redact) -> str:
    # A blank answer stays blank, or the hook could turn a failure into an answer.
    if not text.strip():
        return text
    if "\\" in text and _is_json(text):
        text = _JSON_STRING.sub(lambda found: _json_string(found[0], redact), text)
    replacement = redact(text)
    if not isinstance(replacement, str):
        raise TypeError(f"the hook returned {type(replacement).__name__}, not text")
    return replacement


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _json_string(written: str, redact: Redact) -> str:
    """Structured answers and tool calls are JSON by now, whose escapes hide text from a pattern."""
    if "\\" not in written:
        return written
    text = json.loads(written)
    hidden = _text(text, redact)
    return written if hidden == text else json.dumps(hidden, ensure_ascii=False)
