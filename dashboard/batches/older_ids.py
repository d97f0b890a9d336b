"""Recognises a record whose stored batch was identified together with our scores.

Releases before 2.0 filled in the score, the flag and the selected student before they hashed a
record, and an export holds the same filled-in values. No migration can give such batches new ids:
a record's place in its file was never stored, nor which values it left to us, and retention drops
texts and whole batches. So it is the record that is hashed both ways, where such a batch may exist.

Stored ids depend on the values that this fills in, and so on `Phase.is_usable`, the wording score
and `drafts.select`. Run tests/release/test_duplicates.py after changing any of them.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from dashboard.batches import drafts, identity
from dashboard.batches.identity import Arrival
from dashboard.batches.records import STRICT_PHASE_FIELDS, Phase, RunRecord
from dashboard.common import json_size
from dashboard.common.db import chunked
from dashboard.common.values import is_absent
from dashboard.comparers.scoring import Scores
from diversity.formats.records import OF_A_PHASE
from diversity.formats.values import as_json, field_name


def newest_export(arrivals: Sequence[Arrival], until: datetime | None) -> datetime | None:
    """Return `Project.scored_ids_until` as it must be once these records are stored."""
    exports = [a for a in arrivals if a.record.dashboard_id and not a.record.source_id]
    times = [each.record.timestamp or each.time for each in exports]
    return max(filter(None, [until, *times]), default=None)


def may_have_scored_id(record: RunRecord, until: datetime | None) -> bool:
    """Tell whether the record's id comes from its content, and may be among the scored ones."""
    if until is None or record.uid or record.dashboard_id or record.key or record.source_id:
        return False
    return record.timestamp <= until if record.timestamp else bool(record.place)


def identify(arrivals: Sequence[Arrival]) -> Iterator[tuple[Arrival, Arrival]]:
    """Yield each arrival with each identity that its record may have had once it was filled in."""
    readings = [(each, record) for each in arrivals for record in _readings(each.record)]
    for part in chunked(readings, drafts.SCORED_TOGETHER):
        scored = drafts.score([_usable(one) if _needs_scores(one) else {} for _, one in part])
        for (each, record), scores in zip(part, scored, strict=True):
            yield each, identity.identify(_filled_in(record, scores), each.time)


def _readings(record: RunRecord) -> Iterator[RunRecord]:
    yield record
    if record.volatile or any(phase.volatile for phase in record.phases or ()):
        # An export does not say which fields we read of the calls, so they count in its identity.
        exported = record.phases and [Phase.of(phase.fields) for phase in record.phases]
        yield replace(record, phases=exported, volatile=())
    phases = [_student_lifted(phase) for phase in record.phases or []]
    if phases and phases != record.phases:
        yield replace(record, phases=phases, students=[phase.student for phase in phases])


def _student_lifted(phase: Phase) -> Phase:
    """Release 1.1 read `{"student": "Ann", "mark": "B"}` as Ann's answer `{"mark": "B"}`."""
    sent = {key: value for key, value in phase.fields.items() if key != "response"}
    with suppress(ValueError, RecursionError):
        if phase.answer is None:
            text = phase.response or ""
            sent = json_size.loads(text) if text.startswith("{") else {}
        lifted = {key: value for key, value in sent.items() if field_name(key) in OF_A_PHASE}
        rest = {key: value for key, value in sent.items() if key not in lifted}
        fields = {"response": as_json(rest)} | {k: sent[k] for k in sent.keys() & {"answer"}}
        for key, value in lifted.items():
            if not (strict := STRICT_PHASE_FIELDS.get(field_name(key))):
                fields[key] = value
            elif not is_absent(value):
                fields[field_name(key)] = strict.read(value)
        if "student" in fields and rest.keys() - {"answer"}:
            return Phase.of(fields)
    return phase


def _usable(record: RunRecord) -> dict[int, str]:
    """Whole responses were scored, with their reasoning."""
    phases = enumerate(record.phases or [])
    return {position: phase.response or "" for position, phase in phases if phase.is_usable}


def _needs_scores(record: RunRecord) -> bool:
    return record.vendi_score is None or len(drafts.candidates(record, _usable(record))) != 1


def _filled_in(record: RunRecord, scores: Scores | None) -> RunRecord:
    usable, score, collapsed = _usable(record), record.vendi_score, record.collapsed
    if score is None:
        score = scores.vendi if scores else float(len(usable))
    position, student = drafts.select(record, usable, scores)
    return replace(
        record,
        vendi_score=score,
        collapsed=score < record.diversity_threshold if collapsed is None else collapsed,
        selected_index=position,
        selected_student=student,
    )
