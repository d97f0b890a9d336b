"""Makes a would-be run record of the rows that belong together."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from dashboard.common.errors import BadValue
from dashboard.common.values import is_absent
from dashboard.ingest import shapes
from dashboard.ingest.cleaning import Fields
from dashboard.ingest.items import Item, Malformed
from dashboard.transfer import names
from dashboard.transfer.files import File
from dashboard.transfer.rows import Row
from dashboard.transfer.tables import cells, merging, responses, students
from dashboard.transfer.tables.layout import Shape
from dashboard.transfer.tables.spool import Part

_FACTS = frozenset(names.PHASE_FACTS)
_SEVERAL_EXPECTED = "A batch whose rows disagree on the right answer is not graded by it"


@dataclass(slots=True)
class Candidate(Item):
    """An item that knows its file, and the rows that it was made of."""

    file: int = 0
    parts: Sequence[Part] = ()


def of_row(row: Row, file: File) -> Candidate:
    """Make the record of a row that is a batch by itself."""
    if file.layout.shape in (Shape.COLUMNS, Shape.LISTS):
        return of_parts(parts_of(row, file), {file.number: file}, run=file.run_name)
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
        record = merging.with_facts(merging.merged(rows), rows, sorted(facts))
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
    record = merging.with_numbered(fields, named)
    if names.has_numbered_responses(named) and isinstance(record.get("phase_responses"), list):
        for number, phase in enumerate(record["phase_responses"], 1):
            for name, column in students.companions(str(number), list(beside)).items():
                if name in _FACTS and isinstance(phase, dict) and not is_absent(beside[column]):
                    phase[name] = beside[column]
    return record if file.dialect.is_export else _with_run(record, file.run_name)


def _check(rows: list[Fields], file: File, *, is_joined: bool) -> None:
    said = ("student", "model", "response", "error")
    if all(is_absent(row.get(name)) for row in rows for name in said):
        raise BadValue("response", "the row has neither a student nor a response")
    named = [str(row["student"]) for row in rows if not is_absent(row.get("student"))]
    has_id = any(not is_absent(row.get(name)) for row in rows for name in ("id", "dashboard_id"))
    is_sheet = file.dialect.is_text and file.layout.shape is Shape.RESPONSES
    is_plain = is_sheet and "student" not in file.choices.columns
    are_samples = any(row.keys() & {"seed", "run", "step", "row_id", "task_id"} for row in rows)
    if is_plain and not (has_id or are_samples or is_joined) and len(set(named)) < len(named):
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
