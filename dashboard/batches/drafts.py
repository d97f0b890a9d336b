"""Scores and compares run records, and turns them into unsaved rows. Nothing is written here."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain

from dashboard.batches import identity, responses, verdicts
from dashboard.batches.identity import Arrival
from dashboard.batches.models import Batch, Content, Domain
from dashboard.batches.records import RunRecord
from dashboard.batches.responses import Responses
from dashboard.common import processes
from dashboard.common.db import chunked_by_size, new_model, placeholders, select_models
from dashboard.comparers import scoring
from dashboard.comparers.scoring import Scores
from dashboard.projects.models import Project

EXCERPT_CHARACTERS = 140
# A part, which one process takes at a time, ends at the first of these limits.
SCORED_TOGETHER, PART_CHARACTERS = 50, 150_000


@dataclass(slots=True)
class Draft:
    arrival: Arrival
    batch: Batch


def draft(project: Project, record: RunRecord, time: datetime) -> Draft:
    return draft_all(project, [identity.identify(record, time)])[0]


def draft_all(project: Project, arrivals: Iterable[Arrival]) -> list[Draft]:
    """Return a draft for each arrival, in order. Under load, this uses the other cores too."""
    parts = list(chunked_by_size(arrivals, _weight, PART_CHARACTERS))
    jobs = [(part, _domains(project, {each.record.domain for each in part})) for part in parts]
    batches = chain.from_iterable(processes.spread(_batches, jobs))
    return list(map(Draft, chain.from_iterable(parts), batches))


def _weight(arrival: Arrival) -> int:
    """A response takes time however short it is."""
    characters = sum(len(phase.response or "") + 50 for phase in arrival.record.phases or ())
    return max(characters, PART_CHARACTERS // SCORED_TOGETHER)


def _batches(job: tuple[list[Arrival], dict[str, Domain]]) -> list[Batch]:
    """Each step is taken for the whole part, which keeps its code in the processor's cache."""
    part, domains = job
    batches = [_labelled(each, domains[each.record.domain]) for each in part]
    read = [
        responses.read(record.phases or [], domains[record.domain].marker, record.prompt or "")
        for record in (each.record for each in part)
    ]
    scored = score([found.answers for found in read])
    for each, batch, found, scores in zip(part, batches, read, scored, strict=True):
        _fill(batch, each.record, found, scores)
    for batch, found in zip(batches, read, strict=True):
        verdicts.settle(batch, batch.content, found)
        del batch.content.phases, batch.content.task  # They would only weigh down a pickle.
    return batches


def score(batches: Sequence[dict[int, str]]) -> list[Scores | None]:
    matrices = [scoring.wording_matrix([*each.values()]) for each in batches if len(each) > 1]
    scores = iter(scoring.score_all(matrices))
    return [next(scores) if len(each) > 1 else None for each in batches]


def select(
    record: RunRecord, usable: Collection[int], scores: Scores | None
) -> tuple[int | None, str]:
    """Return the selected position and student: what the sender said, else the medoid."""
    positions, name = candidates(record, usable), record.selected_student
    central = list(usable)[scores.medoid if scores else 0] if usable else None
    if central is not None and (central in positions or not (positions or name)):
        # Equal texts tie, and the medoid is the first of them.
        positions = [central]
    if not positions:
        return None, name
    return positions[0], name or (record.students or [])[positions[0]]


def candidates(record: RunRecord, usable: Collection[int]) -> list[int]:
    """Return the positions that fit what the sender said of the selected response."""
    if record.selected_index is not None:
        return [record.selected_index]
    promoted = [
        position
        for position, phase in enumerate(record.phases or [])
        if record.response is not None and phase.response == record.response
    ]
    if not (name := record.selected_student):
        return promoted
    named = [position for position, student in enumerate(record.students or []) if student == name]
    both = [position for position in named if position in promoted]
    return both or [position for position in named if position in usable] or named


def _domains(project: Project, names: Collection[str]) -> dict[str, Domain]:
    """A domain that the project does not have yet is left unsaved."""
    where = f"project_id = %s AND name IN {placeholders(len(names))}"
    stored = {each.name: each for each in select_models(Domain, where, [project.pk, *names])}
    return {name: stored.get(name) or Domain(name=name) for name in names}


def _fill(batch: Batch, record: RunRecord, found: Responses, scores: Scores | None) -> None:
    verdicts.note_wording(batch, found, scores)
    batch.selected_index, batch.selected_student = select(record, found.answers, scores)
    first_answer = next(iter(found.answers.values()), "")
    batch.excerpt = excerpt_of(record.prompt or record.response or first_answer)
    phases = record.phases or []
    batch.content = content = new_model(
        Content,
        prompt=record.prompt,
        response=record.response_apart_from(batch.selected_index),
        extra=record.extra,
        phase_responses=[phase.fields for phase in phases],
    )
    content.phases, content.task = phases, record.task  # They need not be parsed again.


def _labelled(arrival: Arrival, domain: Domain) -> Batch:
    record = arrival.record
    batch = new_model(
        Batch,
        uid=arrival.uid,
        digest=arrival.digest,
        source_id=record.source_id,
        is_stand_in=arrival.is_stand_in,
        timestamp=record.timestamp or arrival.time,
        received_at=arrival.time,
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
        prompt_hash=identity.hash_of_prompt(record.prompt),
        rerun_of=record.rerun_of,
        trace_id=record.trace_id,
        import_id=record.origin.import_id,
        is_quiet=record.origin.is_quiet or None,
        students=record.students or [],
        tags=record.tags,
    )
    batch.domain = domain
    return batch


def excerpt_of(text: str) -> str:
    start = " ".join(text.lstrip()[: EXCERPT_CHARACTERS + 1].split())
    cut = len(text.strip()) > EXCERPT_CHARACTERS
    return f"{start[:EXCERPT_CHARACTERS].rstrip()}…" if cut else start
