"""Taking text out of a run record before it is written anywhere."""

from collections.abc import Callable
from typing import Any

from diversity._records import Record, phases_of, usable_answers
from diversity.vendi import medoid, pairwise_similarity, vendi_score_from_similarity

# Names and numbers. Every other field, known or not, may hold text.
_LABELS = frozenset(
    {
        "agent",
        "batch_id",
        "collapsed",
        "difficulty",
        "diversity_threshold",
        "domain",
        "drop_rate",
        "failed_students",
        "id",
        "isolated_phases",
        "mode",
        "repeated_slices",
        "rerun_of",
        "selected_index",
        "selected_student",
        "status",
        "students",
        "tags",
        "timestamp",
        "type",
        "vendi_score",
    }
)
_PHASE_LABELS = frozenset({"student", "model"})
_DECISION_PARTS = ("context", "choice")


def without_text(record: Record) -> Record:
    """Keep only names and numbers, such that the dashboard still gives the right verdict."""
    kept = _labels(record)
    if _is_decision(record):
        kept |= {part: _labels(record.get(part)) for part in _DECISION_PARTS}
    phases = phases_of(record)
    return kept if phases is None else _measured(kept, phases)


def redacted(record: Record, redact: Callable[[str], str]) -> Record:
    """Pass every string but the names through `redact`, unknown fields included."""
    result = {key: _redact(value, redact) for key, value in record.items() if key not in _LABELS}
    result |= _labels(record)
    if isinstance(record.get("phase_responses"), list):
        for before, after in zip(record["phase_responses"], result["phase_responses"], strict=True):
            if isinstance(before, dict):
                _restore_phase(before, after)
    if _is_decision(record):
        for part in _DECISION_PARTS:
            if isinstance(record.get(part), dict):
                result[part] |= _labels(record[part])
    return result


def _is_decision(record: Record) -> bool:
    return isinstance(record.get("choice"), dict)


def _labels(fields: object) -> Record:
    if not isinstance(fields, dict):
        return {}
    return {key: value for key, value in fields.items() if key in _LABELS}


def _measured(record: Record, phases: list[Record]) -> Record:
    """Fill in what the dashboard would have worked out from the answers."""
    answers = usable_answers(phases)
    names = [phase["student"] for phase in phases]
    if any(record.get(key) is None for key in ("vendi_score", "selected_student")):
        matrix = pairwise_similarity(answers.values())
        if record.get("vendi_score") is None:
            record["vendi_score"] = vendi_score_from_similarity(matrix)
        if record.get("selected_student") is None and answers:
            record["selected_index"] = list(answers)[medoid(matrix)]
            record["selected_student"] = names[record["selected_index"]]
    # Without responses the dashboard counts `students` to tell a failure from a collapse.
    record["students"] = [names[index] for index in answers]
    if failed := [name for index, name in enumerate(names) if index not in answers]:
        record["failed_students"] = failed
    selected = record.pop("selected_index", None)
    if selected in answers:
        record["selected_index"] = list(answers).index(selected)
    if record.get("selected_student") not in record["students"]:
        record.pop("selected_student", None)
    return record


def _restore_phase(before: Record, after: Record) -> None:
    """Put back the phase's names, and keep a failure a failure whatever the hook returned."""
    after |= {key: before[key] for key in _PHASE_LABELS & before.keys()}
    if before.get("error") and not after["error"]:
        after["error"] = "failed"


def _redact(value: Any, redact: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _redact(item, redact) for key, item in value.items()}
    if isinstance(value, list):
        return [_redact(item, redact) for item in value]
    # A blank answer stays blank, or the hook could turn a failure into an answer.
    if not isinstance(value, str) or not value.strip():
        return value
    replacement = redact(value)
    if not isinstance(replacement, str):
        raise TypeError(f"the hook returned {type(replacement).__name__}, not text")
    return replacement
