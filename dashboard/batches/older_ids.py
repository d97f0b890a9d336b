"""Recognises a record whose stored batch was identified together with our scores.

Releases before 2.0 filled in the score, the flag and the selected student before they hashed a
record, and an export holds the same filled-in values. No migration can give such batches new ids:
a record's place in its file was never stored, nor which values it left to us, and retention drops
texts and whole batches. So it is the record that is hashed both ways, where such a batch may exist.

Stored ids depend on the values that this fills in, and so on `Phase.is_usable`, the wording score
and `drafts.select`. Run tests/release/test_duplicates.py after changing any of them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from dashboard.batches import drafts, identity
from dashboard.batches.identity import Arrival
from dashboard.batches.records import RunRecord
from dashboard.common.db import chunked
from dashboard.comparers.scoring import Scores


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


def identify(arrivals: Sequence[Arrival]) -> Iterator[Arrival]:
    """Yield each record under the identity that it has once it is filled in."""
    for part in chunked(arrivals, drafts.SCORED_TOGETHER):
        scored = drafts.score([_usable(a.record) if _needs_scores(a.record) else {} for a in part])
        for each, scores in zip(part, scored, strict=True):
            yield identity.identify(_filled_in(each.record, scores), each.time)


def as_exported(arrival: Arrival) -> Arrival | None:
    """An export does not say which fields we read of the calls, so they count in its identity."""
    record = arrival.record
    if not (record.volatile or any(phase.volatile for phase in record.phases or ())):
        return None
    phases = record.phases and [replace(phase, volatile=()) for phase in record.phases]
    return replace(arrival, record=replace(record, phases=phases, volatile=()))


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
