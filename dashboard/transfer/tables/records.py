"""Makes a would-be run record of the rows that belong together."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from dashboard.common.errors import BadValue
from dashboard.common.limits import STUDENTS_A_BATCH
from dashboard.common.values import is_absent, shown
from dashboard.ingest import shapes
from dashboard.ingest.cleaning import Fields
from dashboard.ingest.fields import KNOWN
from dashboard.ingest.items import Item, Malformed
from dashboard.transfer import column_names
from dashboard.transfer.files import File
from dashboard.transfer.rows import Row
from dashboard.transfer.tables import cells, responses, student_columns
from dashboard.transfer.tables.layout import Shape
from dashboard.transfer.tables.row_store import Part

_FACTS = frozenset(column_names.PHASE_FACTS)
_NO_FAN_OUT = "A list of one response is no fan-out, so its diversity cannot be measured"
_SEVERAL_EXPECTED = "A batch whose rows disagree on the right answer is not graded by it"


@dataclass(slots=True)
class Candidate(Item):
    """An item that knows its file, and the rows that it was made of."""

    file: int = 0
    parts: Sequence[Part] = ()


def of_row(row: Row, file: File) -> Candidate:
    """Make the record of a row that is a batch by itself."""
    if file.layout.shape in (Shape.COLUMNS, Shape.LISTS):
        parts = parts_of(row, file)
        if len(parts) == 1 and not parts[0].error:
            file.warn(_NO_FAN_OUT, f"line {row.line}")
        return of_parts(parts, {file.number: file}, run=file.run_name)
    found = Candidate(row.values, row.error, row.line, file=file.number)
    if row.is_sound and file.layout.shape is Shape.BATCHES:
        found.parts = [Part(file.number, row.line, file.layout.named(row.values))]
        try:
            found.value = _batch(found.parts[0].cells, file, row.line)
        except BadValue as error:
            found.error = error
    if row.is_sound and not found.error and file.choices.constants:
        found.value = file.choices.applied(found.value)  # type: ignore[arg-type]
    return found


def parts_of(row: Row, file: File) -> list[Part]:
    """Return a part for each of the row's responses, or one that says what is wrong with it."""
    values = row.values if isinstance(row.values, dict) else {}
    error = str(row.error or "") or file.fault_of(row)
    if not error:
        try:
            found = responses.of_row(values, file.layout, is_text=file.dialect.is_text)
            return [Part(file.number, row.line, each | file.choices.constants) for each in found]
        except BadValue as fault:
            error = f"{fault.field}: {fault}"
    return [Part(file.number, row.line, file.layout.named(values) | file.choices.constants, error)]


def of_parts(
    parts: Sequence[Part], files: dict[int, File], run: str, facts: Collection[str] = _FACTS
) -> Candidate:
    first = parts[0]
    rows = []
    for part in parts:
        try:
            if part.error:
                raise Malformed(part.error + (" (its whole batch is left out)" * (len(parts) > 1)))
            rows.append(_read(part.cells, files[part.file], part.line))
        except BadValue as error:
            return Candidate(error=error, line=part.line, file=part.file, parts=parts[:1])
    found = Candidate(line=first.line, file=first.file, parts=parts)
    try:
        _check(rows, files[first.file], is_joined=parts[-1].file != first.file)
        _name_students(rows, [files[part.file] for part in parts])
        record = with_facts(merged(rows), rows, sorted(facts))
        found.value = _with_run(record, run)
        if any("expected" in phase for phase in record["phase_responses"]):
            files[first.file].warn(_SEVERAL_EXPECTED, f"line {first.line}")
    except BadValue as error:
        found.error = error
    return found


def blamed(found: Candidate) -> tuple[Part, str] | None:
    """Find the row that a rejected batch owes its fault to, if that is in one response."""
    if len(found.parts) < 2 or not isinstance(found.value, dict):
        return None
    for part, phase in zip(found.parts, found.value["phase_responses"], strict=True):
        try:
            shapes.read({"phase_responses": [phase]})
        except BadValue as error:
            return part, str(error).removeprefix("response 1, ")
    return None


def _read(named: Fields, file: File, line: int) -> Fields:
    fields = cells.without_stand_ins(cells.read(named, file.dialect))
    for misfit in cells.misfits(fields):
        file.warn("A value that does not fit is kept but not used", f"line {line}, {misfit}")
    # An export holds each value as it was sent.
    return fields if file.dialect.is_export else cells.typed(fields)


def _batch(named: Fields, file: File, line: int) -> Fields:
    fields = _read(named, file, line)
    beside = dict(fields)
    record = with_numbered(fields, named)
    if column_names.has_numbered_responses(named) and isinstance(
        record.get("phase_responses"), list
    ):
        for number, phase in enumerate(record["phase_responses"], 1):
            for name, column in student_columns.companions(str(number), list(beside)).items():
                if name in _FACTS and isinstance(phase, dict) and not is_absent(beside[column]):
                    phase[name] = beside[column]
    return record if file.dialect.is_export else _with_run(record, file.run_name)


def _check(rows: list[Fields], file: File, *, is_joined: bool) -> None:
    # Where a column is a student, every row names its students.
    who = ("prompt", "id", "task_id") if file.layout.students else ("student", "model")
    if all(is_absent(row.get(name)) for row in rows for name in (*who, "response", "error")):
        lacking = "task" if file.layout.students else "student"
        raise BadValue("response", f"the row has neither a {lacking} nor a response")
    named = [str(row["student"]) for row in rows if not is_absent(row.get("student"))]
    has_id = any(not is_absent(row.get(name)) for row in rows for name in ("id", "dashboard_id"))
    is_sheet = file.dialect.is_text and file.layout.shape is Shape.RESPONSES
    is_plain = is_sheet and "student" not in file.choices.columns
    are_samples = any(row.keys() & {"seed", "run", "step", "row_id", "task_id"} for row in rows)
    if (
        is_plain
        and not (file.layout.group_by or has_id or are_samples or is_joined)
        and len(set(named)) < len(named)
    ):
        raise BadValue("id", "a student answers this task twice; give each batch an id")


def _name_students(rows: list[Fields], files: list[File]) -> None:
    are_several = any(file is not files[0] for file in files)
    for row, file in zip(rows, files, strict=True):
        if is_absent(row.get("student")):
            row["student"] = row.get("model") or (file.label if are_several else None)


def _with_run(record: Fields, run: str) -> Fields:
    """Steps mean nothing without the run that they are steps of."""
    if is_absent(record.get("step")) or not is_absent(record.get("run")):
        return record
    return record | {"run": run}


def merged(rows: list[Fields]) -> Fields:
    """A column goes to the batch where its rows agree, and else to each response."""
    if len(rows) > STUDENTS_A_BATCH:
        raise BadValue("id", f"the batch has more rows than the limit of {STUDENTS_A_BATCH}")
    record: Fields = {}
    phases: list[Fields] = [{"response": row.get("response")} for row in rows]
    for name in dict.fromkeys(name for row in rows for name in row if name != "response"):
        values = [row[name] for row in rows if not is_absent(row.get(name))]
        others = [v for v in values if v != values[0] and trimmed(v) != trimmed(values[0])]
        if name in column_names.PHASE_FIELDS or (
            others and (name == "prompt" or name not in KNOWN)
        ):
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
    if column_names.has_numbered_responses(columns) and is_absent(fields.get("phase_responses")):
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
    for numbered in filter(None, map(column_names.NUMBERED.fullmatch, list(fields))):
        by_number[int(numbered[2])][numbered[1]] = fields.pop(numbered[0])
    phases = [by_number[number] for number in sorted(by_number)]
    students = fields.get("students")
    # Smaller batches leave the last columns empty; a named student's empty cell is a failure.
    named = len(students) if isinstance(students, list) else 0
    while len(phases) > named and all(map(is_absent, phases[-1].values())):
        phases.pop()
    return phases
