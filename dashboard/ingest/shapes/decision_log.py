"""A Decision Log entry. Only one whose `choice` has a `vendi_score` is a batch."""

from collections.abc import Set

from dashboard.batches.records import OnConflict, RunRecord
from dashboard.common.errors import BadValue
from dashboard.common.values import read_label
from dashboard.ingest.cleaning import Fields, field_name, split
from dashboard.ingest.fields import read_record

_NESTED = (
    *("domain", "difficulty", "students", "mode", "drop_rate", "tags", "rerun_of"),
    *("vendi_score", "collapsed", "selected_student", "diversity_threshold"),
    *("isolated_phases", "batch_id"),
)
_FILLED_IN_LATER = ("outcome", "score_delta", "success")


def matches(names: Set[str]) -> bool:
    is_bare = "vendi_score" not in names or "dashboard_id" in names
    return "choice" in names and "phase_responses" not in names and is_bare


def read(fields: Fields) -> RunRecord | None:
    parts = split(fields, ["context", "choice"])[0]
    choice = _nested(parts["choice"])
    if "dashboard_id" in map(field_name, fields):
        return _read_export(fields, stands_in="batch_id" in choice)
    if "vendi_score" not in choice:
        return None
    lifted = _nested(parts.get("context")) | choice
    batch_id = lifted.pop("batch_id", None)
    record = read_record(fields | lifted)
    record.volatile += tuple(key for key in record.extra if field_name(key) in _FILLED_IN_LATER)
    if batch_id is not None:
        _stand_in_for(record, batch_id)
    elif record.source_id and record.timestamp:
        # An entry's id has only eight hex digits, so it repeats in a long log.
        record.key = f"decision {record.source_id} {record.timestamp.isoformat()}"
    return record


def _read_export(fields: Fields, *, stands_in: bool) -> RunRecord:
    """An exported entry is a canonical record, but must still give way to the full one."""
    record = read_record(fields)
    record.on_conflict = OnConflict.STAND_IN if stands_in else record.on_conflict
    return record


def _nested(part: object) -> Fields:
    return split(part, _NESTED)[0] if isinstance(part, dict) else {}


def _stand_in_for(record: RunRecord, batch_id: object) -> None:
    if record.source_id:
        record.extra["decision_id"] = record.source_id
    try:
        record.source_id = read_label(batch_id)
    except ValueError as error:
        raise BadValue("batch_id", str(error)) from None
    record.on_conflict = OnConflict.STAND_IN
