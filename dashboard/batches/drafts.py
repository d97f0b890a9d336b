"""Scores a run record and turns it into unsaved rows. No database is involved."""

from dataclasses import dataclass
from datetime import datetime

from dashboard.batches import identity, scoring
from dashboard.batches.models import Batch, Content
from dashboard.batches.records import Repeat, RunRecord, is_usable
from dashboard.batches.verdicts import judge
from dashboard.common.rows import new
from diversity.vendi import medoid

EXCERPT_CHARACTERS = 140


@dataclass(slots=True)
class Draft:
    batch: Batch
    domain: str
    repeat: Repeat


def draft(record: RunRecord, arrival: datetime) -> Draft:
    phases = record.phases or []
    usable = [position for position, phase in enumerate(phases) if is_usable(phase)]
    texts = [phases[position]["response"] for position in usable]
    batch = _labelled(record, arrival)
    batch.failed = sorted(set(range(len(phases))).difference(usable))
    batch.excerpt = _excerpt(record.prompt or record.response or (texts[0] if texts else ""))
    central = _score(batch, texts) if batch.has_responses else None
    if record.vendi_score is None:
        batch.vendi_score = batch.computed_vendi_score or 0.0
    if record.collapsed is None:
        batch.collapsed = batch.vendi_score < batch.diversity_threshold
    _select(batch, record, None if central is None else usable[central])
    batch.verdict = judge(batch).value
    batch.content = _content(record, batch.selected_index)
    batch.digest = identity.digest_of(record, batch)
    batch.uid = identity.uid_of(record, batch.digest)
    return Draft(batch, record.domain, Repeat.IGNORE if record.dashboard_id else record.repeat)


def _labelled(record: RunRecord, arrival: datetime) -> Batch:
    return new(
        Batch,
        source_id=record.source_id,
        is_stand_in=record.repeat is Repeat.STAND_IN,
        timestamp=record.timestamp or arrival,
        received_at=arrival,
        vendi_score=record.vendi_score or 0.0,
        collapsed=bool(record.collapsed),
        diversity_threshold=record.diversity_threshold,
        difficulty=record.difficulty,
        mode=record.mode,
        drop_rate=record.drop_rate,
        size=None if record.students is None else len(record.students),
        has_responses=record.phases is not None,
        prompt_hash=identity.hash64(record.prompt.strip()) if record.prompt else None,
        rerun_of=record.rerun_of,
        trace_id=record.trace_id,
        students=record.students or [],
        tags=record.tags,
    )


def _score(batch: Batch, texts: list[str]) -> int | None:
    """Fill in our own scores, and return which of the texts is the medoid."""
    if len(texts) < 2:
        batch.computed_vendi_score = float(len(texts))
        return 0 if texts else None
    matrix = scoring.wording_matrix(texts)
    batch.computed_vendi_score = scoring.vendi(matrix)
    batch.wording_similarity = scoring.mean_similarity(matrix)
    batch.wording_pairs = scoring.pack(matrix)
    batch.meaning_state = Batch.Meaning.PENDING.value
    return medoid(matrix.tolist())


def _select(batch: Batch, record: RunRecord, central: int | None) -> None:
    """Find the selected position from what the sender said, else take the medoid."""
    students, name = batch.students, record.selected_student
    named = [position for position, student in enumerate(students) if student == name]
    promoted = [
        position
        for position, phase in enumerate(record.phases or [])
        if record.response is not None and phase["response"] == record.response
    ]
    if record.selected_index is not None:
        candidates = [record.selected_index]
    else:
        answered = [position for position in named if position not in batch.failed]
        both = [position for position in named if position in promoted]
        candidates = (both or answered or named) if name else promoted
        if central is not None and (central in candidates or not (candidates or name)):
            # Equal texts tie, and the medoid is the first of them.
            candidates = [central]
    batch.selected_index = candidates[0] if candidates else None
    batch.selected_student = name or (students[candidates[0]] if candidates else "")


def _content(record: RunRecord, selected: int | None) -> Content:
    phases, response = record.phases or [], record.response
    if phases and selected is not None and phases[selected]["response"] == response:
        response = None
    return Content(
        prompt=record.prompt, response=response, extra=record.extra, phase_responses=phases
    )


def _excerpt(text: str) -> str:
    start = " ".join(text.lstrip()[: EXCERPT_CHARACTERS + 1].split())
    cut = len(text.strip()) > EXCERPT_CHARACTERS
    return f"{start[:EXCERPT_CHARACTERS].rstrip()}…" if cut else start
