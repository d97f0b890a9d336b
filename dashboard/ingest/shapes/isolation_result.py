"""`dataclasses.asdict(IsolationResult)`."""

from collections.abc import Set

from dashboard.batches.records import RunRecord
from dashboard.common.errors import BadValue
from dashboard.ingest.cleaning import Fields, field_name, split
from dashboard.ingest.fields import read_record

_RENAMED = {"phases": "phase_responses", "selected_response": "response", "student_id": "student"}


def matches(names: Set[str]) -> bool:
    return "phases" in names and "phase_responses" not in names


def read(fields: Fields) -> RunRecord:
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
