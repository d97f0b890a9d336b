"""A flat row for each response, for a data frame or a spreadsheet."""

from collections.abc import Iterator
from typing import Any

from dashboard.batches import canonical, setup
from dashboard.batches.calls import Outcome, outcomes
from dashboard.batches.models import Batch
from dashboard.common.db import to_json
from dashboard.common.times import iso

_FACTS = ("correct", "reward", "input_tokens", "output_tokens", "cost")
COLUMNS = (
    *("dashboard_id", "id", "timestamp", "domain", "difficulty", "mode", "task_id", "run", "step"),
    *("tags", "verdict", "sure", "ideas", "prompt", "expected"),
    *("student", "model", "response", "error", "idea", "final_answer", "outcome", *_FACTS),
)
_OUTCOMES = {each: each.name.lower() for each in Outcome} | {Outcome.NOT_COUNTED: None}


def rows(batch: Batch) -> Iterator[dict[str, Any]]:
    """A batch that has lost its texts still has its rows. One that names no student has none."""
    record, content = canonical.record_of(batch), canonical.content_of(batch)
    phases, expected = record.phases or [], record.task.expected or [None]
    shared = {
        "dashboard_id": batch.uid,
        "id": batch.source_id or None,
        "timestamp": iso(batch.timestamp),
        "domain": batch.domain.name,
        "difficulty": batch.difficulty or None,
        "mode": batch.mode or None,
        **{name: getattr(batch, name) for name in ("task_id", "run", "step")},
        "tags": to_json(batch.tags),
        **{name: getattr(batch, name) for name in ("verdict", "sure", "ideas")},
        "prompt": record.prompt or None,
        "expected": _flat(expected if len(expected) > 1 else expected[0]),
    }
    by_position: dict[str, list[Any] | None] = {
        "student": batch.students,
        "model": setup.by_position(batch.setup, "model", len(batch.students)),
        "response": [phase.response for phase in phases],
        "error": [_flat(phase.error or None) for phase in phases],
        "idea": batch.idea_of,
        "final_answer": canonical.final_answers(content),
        "outcome": [_OUTCOMES[each] for each in outcomes(batch.facts or {}, batch.failed)],
        **{name: batch.fact(name) for name in _FACTS},
    }
    for at in range(len(batch.students)):
        yield shared | {name: each[at] if each else None for name, each in by_position.items()}


def _flat(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else to_json(value)
