"""Run records: bringing any result to plain JSON data in the canonical shape."""

import dataclasses
import json
import math
import uuid
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from enum import Enum
from itertools import zip_longest
from typing import Any

from diversity.formats.records import (
    as_phase,
    promoted_text,
    record_of_completion,
    tags_of,
    with_text_phases,
    with_text_prompt,
)
from diversity.vendi import medoid, pairwise_similarity, vendi_score_from_similarity

Record = dict[str, Any]

DEFAULT_DOMAIN = "_default"
# The tag of a harness that may stop asking once its answers agree.
STOPPED_EARLY = "stopped_early"
REDACTION_MARKERS = ("__REDACTED__", "FILTERED")
# The objects in which a Decision Log entry has a record's fields.
DECISION_PARTS = ("context", "choice")


def new_identity() -> Record:
    return {"id": uuid.uuid4().hex, "timestamp": datetime.now(UTC).isoformat()}


def why_unusable(response: object) -> str | None:
    """Say why the dashboard would leave this answer out of a score, or None if it would not."""
    if response is None:
        return "no answer"
    if not isinstance(response, str):
        return f"the answer is a {type(response).__name__}, not text"
    if not response.strip():
        return "blank answer"
    if response.strip() in REDACTION_MARKERS:
        return "withheld answer"
    return None


def snapshot(result: object) -> Record:
    """Copy a dict, a dataclass or an SDK's completion as a run record with an id and a time."""
    record = plain(result)
    if not isinstance(record, dict):
        raise TypeError(f"a record must be a dict or a dataclass, not {type(result).__name__}")
    if isinstance(record.get("phases"), list) and "phase_responses" not in record:
        # What was noted of a phase's call is no field of its dataclass.
        noted = [plain(getattr(phase, "usage", {})) for phase in getattr(result, "phases", ())]
        phases = [_renamed(phase) for phase in record.pop("phases")]
        record["phase_responses"] = [
            phase | more if more and "usage" not in phase else phase
            for phase, more in zip_longest(phases, noted)
        ]
        record.setdefault("response", record.pop("selected_response", None))
        record.setdefault("mode", "isolated")
    record = _as_text(record)
    for key, value in new_identity().items():
        if record.get(key) in (None, ""):
            record[key] = value
    return record


def is_decision(record: Record) -> bool:
    return isinstance(record.get("choice"), dict)


def phases_of(record: Record) -> list[Record] | None:
    """Return the phases as objects, whichever way they are written; None if there are none."""
    responses = record.get("phase_responses")
    if isinstance(responses, dict):
        return [{"student": name} | as_phase(phase) for name, phase in responses.items()]
    if not isinstance(responses, list):
        return None
    names = record.get("students")
    names = names if isinstance(names, list) else []
    return [
        {"student": names[index] if index < len(names) else f"student-{index + 1}"}
        | as_phase(phase)
        for index, phase in enumerate(responses)
    ]


def usable_answers(phases: list[Record]) -> dict[int, str]:
    """Return the answers that count towards the score, by position."""
    return {
        index: phase["response"]
        for index, phase in enumerate(phases)
        if not phase.get("error") and not why_unusable(phase.get("response"))
    }


def score_and_medoid(answers: dict[int, str], ngram_size: int = 3) -> tuple[float, int | None]:
    """Return the Vendi score of the usable answers, and the position of the most typical one."""
    matrix = pairwise_similarity(answers.values(), ngram_size)
    return vendi_score_from_similarity(matrix), list(answers)[medoid(matrix)] if answers else None


def json_line(record: Record) -> bytes:
    # ASCII escapes carry lone surrogates, which UTF-8 cannot.
    return json.dumps(record, separators=(",", ":"), allow_nan=False).encode("ascii") + b"\n"


def plain(value: Any, parents: tuple[int, ...] = ()) -> Any:
    """Copy a value as data that strict JSON can hold, so no odd field costs a whole record."""
    if isinstance(value, Enum):
        return plain(value.value, parents)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        # As null, a broken score would pass for an absent one.
        return value if math.isfinite(value) else str(value)
    if id(value) in parents:
        return "(circular reference)"
    parents = (*parents, id(value))
    if isinstance(value, Mapping):
        return {str(key): plain(item, parents) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item, parents) for item in value]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {f.name: plain(getattr(value, f.name), parents) for f in dataclasses.fields(value)}
    if hasattr(value, "model_dump"):  # Pydantic's models, which the providers' SDKs return
        with suppress(TypeError, ValueError):
            return plain(value.model_dump(mode="json", warnings=False), parents)
    if hasattr(value, "tolist"):  # NumPy's scalars and arrays
        return plain(value.tolist(), parents)
    return value.isoformat() if isinstance(value, date) else str(value)


def _as_text(record: Record) -> Record:
    """Read API objects here, so that the privacy options see their text."""
    if all(record.get(key) is None for key in ("phase_responses", "vendi_score", "choice")):
        record = record_of_completion(record) or record
    if "phase_responses" in record:
        sent = record["phase_responses"], record.get("students")
        record["phase_responses"], students = with_text_phases(*sent)
        if "students" in record:
            record["students"] = students
    if "response" in record:
        record["response"] = promoted_text(record["response"])
    if isinstance(record.get("tags"), list):
        record["tags"] = tags_of(record["tags"])
    return with_text_prompt(record)


def _renamed(phase: Any) -> Any:
    if isinstance(phase, dict) and "student_id" in phase:
        return {"student": phase.pop("student_id"), **phase}
    return phase
