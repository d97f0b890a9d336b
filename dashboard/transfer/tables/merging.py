"""Makes one run record of the rows of its responses, or of one row with numbered columns."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection

from dashboard.common.errors import BadValue
from dashboard.common.limits import STUDENTS_A_BATCH
from dashboard.common.values import is_absent, shown
from dashboard.ingest.cleaning import Fields
from dashboard.ingest.fields import KNOWN
from dashboard.transfer import names


def merged(rows: list[Fields]) -> Fields:
    """A column goes to the batch where its rows agree, and else to each response."""
    if len(rows) > STUDENTS_A_BATCH:
        raise BadValue("id", f"the batch has more rows than the limit of {STUDENTS_A_BATCH}")
    record: Fields = {}
    phases: list[Fields] = [{"response": row.get("response")} for row in rows]
    for name in dict.fromkeys(name for row in rows for name in row if name != "response"):
        values = [row[name] for row in rows if not is_absent(row.get(name))]
        others = [v for v in values if v != values[0] and trimmed(v) != trimmed(values[0])]
        if name in names.PHASE_FIELDS or (others and (name == "prompt" or name not in KNOWN)):
            _give(phases, rows, [name])
        elif others and name != "timestamp":
            both = f"{shown(values[0])} and {shown(others[0])}"
            raise BadValue(name, f"the rows of this batch disagree: {both}")
        elif values:
            record[name] = values[0]
    return record | {"phase_responses": phases}


def with_facts(record: Fields, rows: list[Fields], facts: Collection[str]) -> Fields:
    """Give each response its grade and the like, also where all are equal."""
    _give(record["phase_responses"], rows, facts)
    return {name: value for name, value in record.items() if name not in facts}


def with_numbered(fields: Fields, columns: Collection[str]) -> Fields:
    """Make the record of a row that is a batch, from response_1, student_1 and so on."""
    if names.has_numbered_responses(columns) and is_absent(fields.get("phase_responses")):
        fields["phase_responses"] = _take_phases(fields) or None
    # An empty cell is absent; a null that an export's `extra` holds was sent as one.
    return {name: v for name, v in fields.items() if v is not None or name not in columns}


def trimmed(value: object) -> object:
    return unicodedata.normalize("NFC", value.strip()) if isinstance(value, str) else value


def as_key(value: object) -> str:
    # pandas writes the id 2 as 2.0 once its column has a gap.
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if is_absent(value) else str(trimmed(value))


def _give(phases: list[Fields], rows: list[Fields], columns: Collection[str]) -> None:
    for phase, row in zip(phases, rows, strict=True):
        phase.update({name: row[name] for name in columns if not is_absent(row.get(name))})


def _take_phases(fields: Fields) -> list[Fields]:
    by_number: defaultdict[int, Fields] = defaultdict(dict)
    for numbered in filter(None, map(names.NUMBERED.fullmatch, list(fields))):
        by_number[int(numbered[2])][numbered[1]] = fields.pop(numbered[0])
    phases = [by_number[number] for number in sorted(by_number)]
    students = fields.get("students")
    # Smaller batches leave the last columns empty; a named student's empty cell is a failure.
    named = len(students) if isinstance(students, list) else 0
    while len(phases) > named and all(map(is_absent, phases[-1].values())):
        phases.pop()
    return phases
