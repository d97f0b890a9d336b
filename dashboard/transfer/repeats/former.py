"""Finds the rows of a CSV file that release 1.0 has stored.

It knew fewer columns, so the batches that it made of a sheet may differ from today's. This reads
the sheet by its rules, only to look those batches up. Never change the rules.
"""

from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import repeat

from dashboard.batches.store import Status
from dashboard.common.db import chunked
from dashboard.common.errors import BadValue, Unreadable
from dashboard.common.values import is_absent
from dashboard.ingest import pipeline
from dashboard.ingest.cleaning import Fields
from dashboard.ingest.items import Malformed
from dashboard.projects.models import Project
from dashboard.transfer import formats, names
from dashboard.transfer.files import File, Progress
from dashboard.transfer.models import FormerProject
from dashboard.transfer.repeats.places import Places
from dashboard.transfer.rows import Table
from dashboard.transfer.tables import cells, merging
from dashboard.transfer.tables.records import Candidate
from dashboard.transfer.tables.spool import Part, Spool

_ALIASES = {
    **dict.fromkeys(["batch", "batch_id", "run_id"], "id"),
    "student_id": "student",
    "selected_response": "response",
    "responses": "phase_responses",
}
_IDS = ("dashboard_id", "id")
_TASK = ("timestamp", "prompt", "domain")


def stored_lines(project: Project, file: File, progress: Progress) -> bytearray:
    """Return 1 at the line of each such row."""
    lines = bytearray()
    was_readable = file.kind == "CSV" and file.layout.is_former
    if not (was_readable and FormerProject.objects.filter(project_id=project.pk).exists()):
        return lines
    places = Places()
    with file.source.open() as stream, suppress(Unreadable):
        for step in chunked(_candidates(formats.read(stream), file.dialect), 50):
            outcomes = pipeline.dry_run(project, [places.entry(each).item for each in step])
            for found, outcome in zip(step, outcomes, strict=True):
                for part in found.parts if outcome.status is Status.DUPLICATE else ():
                    lines.extend(repeat(0, part.line + 1 - len(lines)))
                    lines[part.line] = 1
            progress("Checking", file.span[0])
    return lines


def _candidates(table: Table, dialect: cells.Dialect) -> Iterator[Candidate]:
    columns = list(table.header)
    if {"id", "batch_id", "student"} <= set(columns):
        columns[columns.index("id")] = "response_id"
    for alias, name in _ALIASES.items():
        if alias in columns and name not in columns:
            columns[columns.index(alias)] = name
    parts = (
        Part(
            0, row.line, dict(zip(columns, row.values.values(), strict=True)), str(row.error or "")
        )
        for row in table.rows
    )
    is_gathered = _is_a_row_a_response(set(columns))
    for group in _gathered(parts) if is_gathered else ([part] for part in parts):
        found = Candidate(line=group[0].line, parts=group)
        try:
            if any(part.error for part in group):
                raise Malformed("")
            rows = [cells.read(part.cells, dialect) for part in group]
            found.value = _record(rows) if is_gathered else merging.with_numbered(rows[0], columns)
        except BadValue as error:
            found.error = error
        yield found


def _is_a_row_a_response(columns: set[str]) -> bool:
    if names.has_numbered_responses(columns) or columns & {"phase_responses", "phases", "students"}:
        return False
    return "response" in columns and ("student" in columns or "vendi_score" not in columns)


def _gathered(parts: Iterator[Part]) -> Iterator[list[Part]]:
    with closing(Spool(["batch"])) as spool:
        key, above = None, [""] * len(_TASK)
        for part in parts:
            named = next(filter(None, (part.cells.get(name, "").strip() for name in _IDS)), "")
            task = [part.cells.get(name, "").strip() for name in _TASK]
            goes_on = all(new in ("", old) for new, old in zip(task, above, strict=True))
            if named or key is None or not goes_on:
                key, above = hash(named or tuple(task)), task
            spool.add(part, {"batch": key})
        spool.group(["batch"])
        yield from spool.batches(0)


def _record(rows: list[Fields]) -> Fields:
    if all(is_absent(row.get(name)) for row in rows for name in ("student", "response", "error")):
        raise Malformed("")
    record = merging.merged(rows)
    students = [phase["student"] for phase in record["phase_responses"] if "student" in phase]
    if record.keys().isdisjoint(_IDS) and len(set(students)) < len(students):
        raise Malformed("")
    return record
