"""The shapes in which harnesses send records, each told by the fields that have a value."""

from dashboard.batches.records import OnConflict, RunRecord
from dashboard.common.errors import BadValue
from dashboard.common.values import read_label, shown
from dashboard.ingest.cleaning import Fields, clean, field_name, names_in, split
from dashboard.ingest.fields import read_record
from diversity.formats.records import record_of_completion

_OF_A_COMPLETION = ("choices", "candidates", "content", "output", "response", "promptfeedback")
# `IsolationResult`'s names, and ours.
_RENAMED = {"phases": "phase_responses", "selected_response": "response", "student_id": "student"}
# What a Decision Log entry has in its `context` and its `choice`.
_NESTED = (
    *("domain", "difficulty", "students", "mode", "drop_rate", "tags", "rerun_of"),
    *("vendi_score", "collapsed", "selected_student", "diversity_threshold"),
    *("isolated_phases", "batch_id"),
)
_FILLED_IN_LATER = ("outcome", "score_delta", "success")


def read(value: object) -> RunRecord | None:
    """Return None for an entry that is no fan-out. Raises BadValue naming the field at fault."""
    if not isinstance(value, dict):
        raise BadValue(None, f"a record must be an object, not {shown(value)}")
    fields = clean(value)
    names = names_in(fields)
    if "phase_responses" in names:
        return read_record(fields)
    if "phases" in names:
        return _isolation_result(fields)
    if "choice" in names and ("vendi_score" not in names or "dashboard_id" in names):
        return _decision_log_entry(fields)
    if "vendi_score" not in names:
        # What a model's API returned. Its choices are the batch.
        if not names.isdisjoint(_OF_A_COMPLETION) and (record := record_of_completion(fields)):
            return read_record(record)
        if "status" in names:  # A `run_task` result of a single attempt.
            return None
    return read_record(fields)


def _isolation_result(fields: Fields) -> RunRecord:
    """Read `dataclasses.asdict(IsolationResult)`."""
    phases = split(fields, ["phases"])[0]["phases"]
    if not isinstance(phases, list):
        # Some other use of the name, which is kept like any unknown field.
        return read_record(fields)
    renamed = [_renamed(phase) if isinstance(phase, dict) else phase for phase in phases]
    try:
        record = read_record(_renamed(fields) | {"phase_responses": renamed})
    except BadValue as error:
        sent_as = {new: old for old, new in _RENAMED.items()}
        raise BadValue(sent_as.get(error.field or "", error.field), str(error)) from None
    record.mode = record.mode or "isolated"
    return record


def _renamed(fields: Fields) -> Fields:
    return {_RENAMED.get(field_name(key), key): value for key, value in fields.items()}


def _decision_log_entry(fields: Fields) -> RunRecord | None:
    """Only one whose `choice` has a `vendi_score` is a batch."""
    parts = split(fields, ["context", "choice"])[0]
    choice = _nested(parts["choice"])
    if "dashboard_id" in map(field_name, fields):
        # An exported entry is a canonical record, but must still give way to the full one.
        record = read_record(fields)
        if "batch_id" in choice:
            record.on_conflict = OnConflict.STAND_IN
        return record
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
