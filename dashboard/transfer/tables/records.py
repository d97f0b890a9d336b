"""Takes rows apart into responses, and makes a run record of those that belong together."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from dashboard.common.errors import BadValue
from dashboard.common.limits import STUDENTS_A_BATCH
from dashboard.common.values import is_absent, read_number, shown
from dashboard.ingest import shapes
from dashboard.ingest.cleaning import Fields
from dashboard.ingest.fields import KNOWN
from dashboard.ingest.items import Malformed
from dashboard.transfer import column_names
from dashboard.transfer.duplicates.positions import Entry
from dashboard.transfer.files import File
from dashboard.transfer.rows import Row, dig
from dashboard.transfer.tables import cells, list_cells, student_columns
from dashboard.transfer.tables.cells import as_key
from dashboard.transfer.tables.layout import Layout, Shape
from dashboard.transfer.tables.list_cells import unpacked
from dashboard.transfer.tables.row_store import Part

_FACTS = frozenset(column_names.PHASE_FACTS)
_NO_FAN_OUT = "A list of one response is no fan-out, so its diversity cannot be measured"
_SEVERAL_EXPECTED = "A batch whose rows disagree on the right answer is not graded by it"


def of_row(row: Row, file: File) -> Entry:
    """Make the record of a row that is a batch by itself."""
    if file.layout.shape in (Shape.COLUMNS, Shape.LISTS):
        parts = parts_of(row, file)
        if len(parts) == 1 and not parts[0].error:
            file.warn(_NO_FAN_OUT, f"line {row.line}")
        return of_parts(parts, {file.number: file}, run=file.run_name)
    found = Entry(row.values, row.error, row.line, file=file.number, sheet=row.sheet)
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
    try:
        found = [] if error else _responses(values, file.layout, is_text=file.dialect.is_text)
    except BadValue as fault:
        error = f"{fault.field}: {fault}"
    return [
        Part(file.number, row.line, each | file.choices.constants, error, row.sheet)
        for each in ([file.layout.named(values)] if error else found)
    ]


def of_parts(
    parts: Sequence[Part], files: dict[int, File], run: str, facts: Collection[str] = _FACTS
) -> Entry:
    first = parts[0]
    rows = []
    for part in parts:
        try:
            if part.error:
                raise Malformed(part.error + (" (its whole batch is left out)" * (len(parts) > 1)))
            rows.append(_read(part.cells, files[part.file], part.line))
        except BadValue as error:
            return Entry(
                error=error, line=part.line, file=part.file, parts=parts[:1], sheet=part.sheet
            )
    found = Entry(line=first.line, file=first.file, parts=parts, sheet=first.sheet)
    try:
        _check(rows, files[first.file], is_joined=parts[-1].file != first.file)
        _name_students(rows, [files[part.file] for part in parts])
        record = _merged(rows, facts)
        found.value = _with_run(record, run)
        if any("expected" in phase for phase in record["phase_responses"]):
            files[first.file].warn(_SEVERAL_EXPECTED, f"line {first.line}")
    except BadValue as error:
        found.error = error
    return found


def blamed(found: Entry) -> tuple[Part, str] | None:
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
    fields = cells.read(named, file.dialect)
    typed, misfits = cells.typed(fields)
    for misfit in misfits:
        file.warn("A value that does not fit is kept but not used", f"line {line}, {misfit}")
    # An export holds each value as it was sent.
    return fields if file.dialect.is_export else typed


def _batch(named: Fields, file: File, line: int) -> Fields:
    """Make the record of a row that is a batch, also from response_1, student_1 and so on."""
    fields = _read(named, file, line)
    if column_names.has_numbered_responses(named):
        beside = dict(fields)
        if is_absent(fields.get("phase_responses")):
            fields["phase_responses"] = _take_phases(fields) or None
        phases = fields["phase_responses"]
        for number, phase in enumerate(phases if isinstance(phases, list) else (), 1):
            for name, column in student_columns.companions(str(number), list(beside)).items():
                if name in _FACTS and isinstance(phase, dict) and not is_absent(beside[column]):
                    phase[name] = beside[column]
    # An empty cell is absent; a null that an export's `extra` holds was sent as one.
    record = {name: v for name, v in fields.items() if v is not None or name not in named}
    return record if file.dialect.is_export else _with_run(record, file.run_name)


def _check(rows: list[Fields], file: File, *, is_joined: bool) -> None:
    # Where a column is a student, every row names its students.
    who = ("prompt", "id", "task_id") if file.layout.students else ("student", "model")
    # A line of a sheet that has only a prompt may be somebody's remark. Any other is a failed call.
    signs = (*who, "response", "error", "expected", "correct" if file.dialect.is_text else "prompt")
    if all(is_absent(row.get(name)) for row in rows for name in signs):
        lacking = "task" if file.layout.students else "student"
        raise BadValue("response", f"the row has neither a {lacking} nor a response")
    named = [str(row["student"]) for row in rows if not is_absent(row.get("student"))]
    has_id = any(not is_absent(row.get(name)) for row in rows for name in ("id", "dashboard_id"))
    is_sheet = file.dialect.is_text and file.layout.shape is Shape.RESPONSES
    is_plain = is_sheet and "student" not in file.choices.columns
    are_samples = any(row.keys() & {"seed", "run", "step", "row_id", "task_id"} for row in rows)
    are_samples |= "run" in file.layout.refused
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


def _merged(rows: list[Fields], facts: Collection[str]) -> Fields:
    """A column goes to the batch where its rows agree, and else to each response.

    `facts`, such as a grade, are each response's own even where all are equal.
    """
    if len(rows) > STUDENTS_A_BATCH:
        raise BadValue("id", f"the batch has more rows than the limit of {STUDENTS_A_BATCH}")
    record: Fields = {}
    phases: list[Fields] = [{"response": row.get("response")} for row in rows]
    for name in dict.fromkeys(name for row in rows for name in row if name != "response"):
        filled = {at: row[name] for at, row in enumerate(rows) if not is_absent(row.get(name))}
        if not filled:
            continue
        first, *rest = filled.values()
        is_own = name in column_names.PHASE_FIELDS or name in facts
        others = [] if is_own else [v for v in rest if v != first and as_key(v) != as_key(first)]
        if is_own or (others and (name == "prompt" or name not in KNOWN)):
            for at, value in filled.items():
                phases[at][name] = value
        elif others and name != "timestamp":
            both = f"{shown(first)} and {shown(others[0])}"
            raise BadValue(name, f"the rows of this batch disagree: {both}")
        else:
            record[name] = first
    return record | {"phase_responses": phases}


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


def _responses(values: Fields, layout: Layout, *, is_text: bool) -> list[Fields]:
    """Return a row for each response, with its columns named. Raises BadValue."""
    fields = layout.named(values)
    _add_input(fields, layout)
    _split_conversation(fields, layout)
    if layout.shape is Shape.COLUMNS:
        return _from_columns(values, fields, layout)
    if layout.shape is Shape.LISTS:
        return _from_list(fields, is_text, layout)
    return [fields]


def _add_input(fields: Fields, layout: Layout) -> None:
    """In the layout that Alpaca made usual, the task is the instruction and its input."""
    if layout.fields.get("prompt") == "instruction" and "input" in layout.also_asked:
        parts = [fields["prompt"], fields.pop("input", None)]
        fields["prompt"] = "\n\n".join(str(part) for part in parts if not is_absent(part))


def _split_conversation(fields: Fields, layout: Layout) -> None:
    """Where one column is both, its last message is the response and the others the prompt."""
    messages = list_cells.structure(fields.get("prompt"))
    if not list_cells.are_messages(messages):
        return
    *before, last = messages
    if layout.fields.get("prompt", "") == layout.fields.get("response"):
        # A script may have put the text into an object of its own.
        wrapped = unpacked(last.get("content"))
        is_bare = len(wrapped) == 1 and isinstance(wrapped.get("response"), str)
        fields |= {"prompt": before, "response": wrapped["response"] if is_bare else last}
    elif before and last["role"] == "assistant" and last.get("content") == fields.get("response"):
        # A log may keep the whole conversation beside the response.
        fields["prompt"] = before


def _from_columns(values: Fields, common: Fields, layout: Layout) -> list[Fields]:
    rows = []
    for student in layout.students:
        own = {name: dig(values, path) for name, path in student.fields.items()}
        own |= unpacked(own["response"])
        with suppress(ValueError):
            own["latency_ms"] = round(1000 * read_number(own.get("latency_s"), 0, 1e9), 3)
            del own["latency_s"]
        name = own.get("student") or ("model" in student.fields and own["model"]) or student.name
        rows.append(common | own | {"student": name})
    return rows


def _from_list(fields: Fields, is_text: bool, layout: Layout) -> list[Fields]:
    cell = fields.pop("response")
    value = list_cells.structure(cell)
    if is_text and isinstance(value, str) and not is_absent(value):
        # A damaged list must not pass for one response.
        is_plural = column_names.among([layout.fields["response"]], column_names.RESPONSE_LISTS)
        if is_plural or value.lstrip().startswith("["):
            value = list_cells.parsed("response", value)
    if isinstance(value, dict) and not unpacked(value):
        own = [_response(item) | {"student": name} for name, item in value.items()]
    else:
        is_one = not isinstance(value, list) or list_cells.are_messages(value)
        own = [_response(item) for item in ([value] if is_one else value)]
    if not 0 < len(own) <= STUDENTS_A_BATCH:
        raise BadValue(
            "response", f"the list has {len(own):,} responses, not 1 to {STUDENTS_A_BATCH}"
        )
    common = {}
    for column, cell in fields.items():
        name = column_names.PLURALS.get(column, column)
        is_of_each = name in column_names.PHASE_FACTS or name in column_names.PHASE_FIELDS
        items = list_cells.structure(cell) if is_of_each and name != "context_blocks" else None
        if isinstance(items, list):
            if len(items) != len(own):
                raise BadValue(column, f"there are {len(own)} responses but {len(items)} of these")
            for row, item in zip(own, items, strict=True):
                row[name] = item
        else:
            # One grade for the whole list says nothing of each response.
            is_of_row = name in _FACTS and len(own) > 1
            common[f"{name}_of_row" if is_of_row else column] = cell
    return [common | row for row in own]


def _response(item: Any) -> Fields:
    return unpacked(item) or {"response": item}
