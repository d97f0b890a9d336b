"""A stored batch as a run record again. Ingesting the result gives the same batch."""

from typing import Any

from dashboard.batches.models import Batch, Content
from dashboard.batches.records import Phase, RunRecord, Task


def content_of(batch: Batch) -> Content | None:
    """Return the batch's texts, or None once retention has dropped them."""
    try:
        return batch.content
    except Content.DoesNotExist:
        return None


def promoted_response(batch: Batch, content: Content) -> str | None:
    if content.response is None and content.phase_responses and batch.selected_index is not None:
        selected: str | None = content.phase_responses[batch.selected_index]["response"]
        return selected
    return content.response


def final_answers(content: Content | None) -> list[str | None]:
    """Return each response's final answer as its comparer read it, or else as it was sent."""
    return (content.finals or [phase.answer for phase in content.phases]) if content else []


def _graded_phases(batch: Batch, content: Content) -> list[dict[str, Any]]:
    """Return the phases as they were sent, with any grades that came later."""
    phases: list[dict[str, Any]] = content.phase_responses
    for name, late in (batch.late_grades or {}).items():
        pairs = zip(phases, late, strict=False)
        phases = [phase if value is None else phase | {name: value} for phase, value in pairs]
    return phases


def graded_extra(content: Content) -> dict[str, Any]:
    """Return the unknown fields as they were sent, with any `expected` that came later."""
    late = content.late_expected
    return {**content.extra, **({"expected": late if len(late) > 1 else late[0]} if late else {})}


def record_of(batch: Batch) -> RunRecord:
    """Return the batch's record, with what we worked out for it and any grades that came later."""
    record = RunRecord(
        dashboard_id=batch.uid,
        source_id=batch.source_id,
        timestamp=batch.timestamp,
        domain=batch.domain.name,
        difficulty=batch.difficulty,
        mode=batch.mode,
        drop_rate=batch.drop_rate,
        tags=batch.tags,
        rerun_of=batch.rerun_of,
        trace_id=batch.trace_id,
        students=None if batch.size is None else batch.students,
        vendi_score=batch.vendi_score,
        collapsed=batch.collapsed,
        diversity_threshold=batch.diversity_threshold,
        selected_student=batch.selected_student,
        selected_index=batch.selected_index,
    )
    if content := content_of(batch):
        record.prompt, record.response = content.prompt, promoted_response(batch, content)
        record.extra = graded_extra(content)
        record.task = Task.of(record.extra)
        if batch.has_responses:
            record.phases = [Phase.of(fields) for fields in _graded_phases(batch, content)]
    return record


def run_record(batch: Batch) -> dict[str, Any]:
    """Return the batch as an export has it."""
    exported = record_of(batch).as_json()
    if content_of(batch) is None and batch.failed and (batch.usable_count or 0) < 2:
        # A bare score with all its students named would be read back as measured.
        exported["phase_responses"] = [None] * len(batch.students)
    return exported
