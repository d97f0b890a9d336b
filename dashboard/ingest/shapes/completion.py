"""What a model's API returned, sent as a record. Its choices are the batch."""

from collections.abc import Set

from dashboard.batches.records import RunRecord
from dashboard.ingest.cleaning import Fields, names_in
from dashboard.ingest.fields import read_record
from dashboard.ingest.shapes import single_attempt
from diversity.formats.records import record_of_completion

_BODIES = ("choices", "candidates", "content", "output", "response", "promptfeedback")


def matches(names: Set[str]) -> bool:
    return not names.isdisjoint(_BODIES) and names.isdisjoint(["vendi_score", "phase_responses"])


def read(fields: Fields) -> RunRecord | None:
    record = record_of_completion(fields)
    if record is None and single_attempt.matches(names_in(fields)):
        return None
    return read_record(record or fields)
