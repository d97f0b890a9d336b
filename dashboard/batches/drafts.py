"""Scores run records and turns them into unsaved rows. Nothing is written here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from dashboard.batches import identity, responses, verdicts
from dashboard.batches.models import Batch, Content, Domain
from dashboard.batches.records import OnConflict, RunRecord, is_usable
from dashboard.batches.responses import Responses
from dashboard.common.db import chunked, placeholders
from dashboard.common.rows import attach, new, select_objects
from dashboard.comparers import scoring
from dashboard.comparers.scoring import Scores
from dashboard.projects.models import Project

EXCERPT_CHARACTERS = 140
SCORED_TOGETHER = 50
_NEW_DOMAIN = Domain()


@dataclass(slots=True)
class Draft:
    batch: Batch
    domain: str
    on_conflict: OnConflict


def draft(project: Project, record: RunRecord, arrival: datetime) -> Draft:
    return draft_all(project, [(record, arrival)])[0]


def draft_all(project: Project, arrivals: Iterable[tuple[RunRecord, datetime]]) -> list[Draft]:
    drafts = []
    for part in chunked(arrivals, SCORED_TOGETHER):
        for each, found in identify(project, part):
            compare(each, found)
            drafts.append(each)
    return drafts


def identify(
    project: Project, arrivals: Iterable[tuple[RunRecord, datetime]]
) -> list[tuple[Draft, Responses]]:
    """Do enough to know each batch's id and digest. It cannot be stored before `compare`."""
    drafts = []
    for part in chunked(arrivals, SCORED_TOGETHER):
        domains = _domains(project, list({record.domain for record, _ in part}))
        read = [
            responses.read(record.phases or [], domains.get(record.domain, _NEW_DOMAIN).marker)
            for record, _ in part
        ]
        scored = _score([found.answers for found in read])
        # Each step is taken for the whole part, which keeps its code in the processor's cache.
        batches = [_labelled(record, arrival) for record, arrival in part]
        for batch, (record, _), found, scores in zip(batches, part, read, scored, strict=True):
            attach(batch, domain=domains.get(record.domain, _NEW_DOMAIN))
            _fill(batch, record, found, scores)
            repeat = OnConflict.IGNORE if record.dashboard_id else record.on_conflict
            drafts.append((Draft(batch, record.domain, repeat), found))
    return drafts


def compare(draft: Draft, found: Responses) -> None:
    verdicts.settle(draft.batch, draft.batch.content, found)


def _domains(project: Project, names: Sequence[str]) -> dict[str, Domain]:
    where = f"project_id = %s AND name IN {placeholders(len(names))}"
    return {domain.name: domain for domain in select_objects(Domain, where, [project.pk, *names])}


def _score(batches: Sequence[dict[int, str]]) -> list[Scores | None]:
    matrices = [scoring.wording_matrix([*each.values()]) for each in batches if len(each) > 1]
    scores = iter(scoring.score_all(matrices))
    return [next(scores) if len(each) > 1 else None for each in batches]


def _fill(batch: Batch, record: RunRecord, found: Responses, scores: Scores | None) -> None:
    # Identity is that of release 1.0, which scored whole responses and had only the score to go by.
    whole = _with_reasoning(record) if found.is_trimmed and _leaves_us_a_say(record) else found
    content = _measure(
        batch, record, whole, scores if whole is found else _score([whole.answers])[0]
    )
    batch.digest = identity.digest_of(record, batch, content)
    batch.uid = identity.uid_of(record, batch.digest)
    if whole is not found:
        content = _measure(batch, record, found, scores)
    first_answer = next(iter(found.answers.values()), "")
    batch.excerpt = excerpt_of(record.prompt or record.response or first_answer)
    attach(batch, content=content)


def _with_reasoning(record: RunRecord) -> Responses:
    phases = enumerate(record.phases or [])
    return Responses({at: phase["response"] for at, phase in phases if is_usable(phase)}, [], True)


def _leaves_us_a_say(record: RunRecord) -> bool:
    return record.vendi_score is None or record.selected_index is None


def _measure(batch: Batch, record: RunRecord, found: Responses, scores: Scores | None) -> Content:
    verdicts.note_wording(batch, found, scores)
    if batch.is_collapsed_ours:
        batch.collapsed = verdicts.is_below_threshold(batch)
    usable = list(found.answers)
    _select(batch, record, usable[scores.medoid if scores else 0] if usable else None)
    return _content(record, batch.selected_index)


def _labelled(record: RunRecord, arrival: datetime) -> Batch:
    return new(
        Batch,
        source_id=record.source_id,
        is_stand_in=record.on_conflict is OnConflict.STAND_IN,
        timestamp=record.timestamp or arrival,
        received_at=arrival,
        vendi_score=record.vendi_score or 0.0,
        collapsed=bool(record.collapsed),
        is_score_ours=record.vendi_score is None,
        is_collapsed_ours=record.collapsed is None,
        diversity_threshold=record.diversity_threshold,
        difficulty=record.difficulty,
        mode=record.mode,
        drop_rate=record.drop_rate,
        size=None if record.students is None else len(record.students),
        has_responses=record.phases is not None,
        prompt_hash=identity.hash64(record.prompt.strip()) if record.prompt else None,
        rerun_of=record.rerun_of,
        trace_id=record.trace_id,
        import_id=record.origin.import_id,
        is_quiet=record.origin.is_quiet or None,
        students=record.students or [],
        tags=record.tags,
    )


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
    return new(
        Content, prompt=record.prompt, response=response, extra=record.extra, phase_responses=phases
    )


def excerpt_of(text: str) -> str:
    start = " ".join(text.lstrip()[: EXCERPT_CHARACTERS + 1].split())
    cut = len(text.strip()) > EXCERPT_CHARACTERS
    return f"{start[:EXCERPT_CHARACTERS].rstrip()}…" if cut else start
