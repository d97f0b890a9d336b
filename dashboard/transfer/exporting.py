"""Writes batches, or their responses, as JSON Lines or CSV, in constant memory."""

import csv
import io
import re
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from django.http import HttpRequest, StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

from dashboard.batches import canonical, setup
from dashboard.batches.calls import Outcome, outcomes
from dashboard.batches.models import Batch
from dashboard.common.db import to_json
from dashboard.common.errors import Busy
from dashboard.common.parameters import one, one_of
from dashboard.common.times import iso
from dashboard.projects.models import Project
from diversity.formats.cells import guard

MEDIA_TYPES = {"jsonl": "application/x-ndjson", "csv": "text/csv"}
FORMATS = tuple(MEDIA_TYPES)
# What a row stands for, and its plural for the name of the file.
ROWS = {"batch": "batches", "response": "responses"}
# For the reader of a CSV export. Import works them out again.
DERIVED_COLUMNS = (
    *("verdict", "computed_vendi_score", "wording_similarity"),
    *("meaning_similarity", "meaning_vendi_score", "sure"),
)
_COLUMNS = (
    *("dashboard_id", "id", "timestamp", "domain", "difficulty", "mode", "drop_rate", "tags"),
    *("students", "vendi_score", "collapsed", "diversity_threshold", *DERIVED_COLUMNS),
    *("selected_student", "selected_index", "rerun_of", "trace_id"),
    *("prompt", "response", "phase_responses", "extra"),
)
_NEGATIVE = re.compile(r"-[0-9]+(?:\.[0-9]+)?")
_CHUNK_BYTES = 1 << 17
# A slow reader holds one of the server's threads, and ingest needs the others.
DOWNLOADS_AT_ONCE = 3
_places = threading.Semaphore(DOWNLOADS_AT_ONCE)
_FACTS = ("correct", "reward", "input_tokens", "output_tokens", "cost")
_RESPONSE_COLUMNS = (
    *("dashboard_id", "id", "timestamp", "domain", "difficulty", "mode", "task_id", "run", "step"),
    *("tags", "verdict", "sure", "ideas", "prompt", "expected"),
    *("student", "model", "response", "error", "idea", "final_answer", "outcome", *_FACTS),
)
_OUTCOMES = {each: each.name.lower() for each in Outcome} | {Outcome.NOT_COUNTED: None}


def export(batches: Iterable[Batch], format: str, per: str = "batch") -> Iterator[bytes]:
    """Yield the file in pieces. Between them no transaction or cursor is open."""
    chunk = bytearray()
    for line in _lines(batches, format, per):
        chunk += line.encode()
        if len(chunk) >= _CHUNK_BYTES:
            yield bytes(chunk)
            chunk.clear()
    if chunk:
        yield bytes(chunk)


def download(
    request: HttpRequest, project: Project, batches: Iterable[Batch]
) -> StreamingHttpResponse:
    format = one(request.GET, "format", one_of(FORMATS)) or "jsonl"
    per = one(request.GET, "per", one_of(list(ROWS))) or "batch"
    name = f"{project.slug}-{ROWS[per]}-{timezone.localdate()}.{format}"
    return StreamingHttpResponse(
        () if request.method == "HEAD" else _Download(export(batches, format, per)),
        content_type=f"{MEDIA_TYPES[format]}; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, name) or ""},
    )


class _Download:
    """Holds one of the places for a download until the response is closed or dropped."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        if not _places.acquire(blocking=False):
            raise Busy(f"{DOWNLOADS_AT_ONCE} exports are already running")
        self._chunks = chunks
        self.close = weakref.finalize(chunks, _places.release)

    def __iter__(self) -> Iterator[bytes]:
        return self._chunks


def _lines(batches: Iterable[Batch], format: str, per: str) -> Iterator[str]:
    if per == "response":
        rows = chain.from_iterable(map(_response_rows, batches))
        return _csv_lines(rows, _RESPONSE_COLUMNS) if format == "csv" else _json_lines(rows)
    if format == "csv":
        return _csv_lines(map(_values, batches), _COLUMNS)
    return _json_lines(map(canonical.run_record, batches))


def _json_lines(rows: Iterable[dict[str, Any]]) -> Iterator[str]:
    for row in rows:
        line = to_json(row)
        # JSON allows these in a string, but some readers of lines end a line at them.
        for character in "\x85\u2028\u2029":
            line = line.replace(character, f"\\u{ord(character):04x}")
        yield f"{line}\n"


def _csv_lines(rows: Iterable[dict[str, Any]], columns: Sequence[str]) -> Iterator[str]:
    # Without the byte order mark, Excel takes the file for Windows-1252.
    yield f"\ufeff{_csv_line(columns)}"
    for row in rows:
        yield _csv_line(_cell(row.get(name)) for name in columns)


def _values(batch: Batch) -> dict[str, Any]:
    content = canonical.content_of(batch)
    derived = {name: getattr(batch, name) for name in DERIVED_COLUMNS}
    extra = canonical.graded_extra(content) if content else {}
    own = {key: value for key, value in canonical.run_record(batch).items() if key not in extra}
    return own | derived | {"extra": extra or None}


def _cell(value: object) -> str:
    if isinstance(value, str):
        # A negative number is no formula, and with a guard it would load as another answer.
        return value if _NEGATIVE.fullmatch(value) else guard(value)
    return "" if value is None else to_json(value)


def _csv_line(cells: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue()


def _response_rows(batch: Batch) -> Iterator[dict[str, Any]]:
    """A batch that has lost its texts still has its rows. One that names no student has none."""
    record, content = canonical.record_of(batch), canonical.content_of(batch)
    phases, expected = record.phases or [], record.task.expected or [None]
    shared = {
        "dashboard_id": batch.uid,
        "id": batch.source_id or None,
        "timestamp": iso(batch.timestamp),
        "domain": batch.domain.name,
        "difficulty": batch.difficulty or None,
        "mode": batch.mode or None,
        **{name: getattr(batch, name) for name in ("task_id", "run", "step")},
        "tags": to_json(batch.tags),
        **{name: getattr(batch, name) for name in ("verdict", "sure", "ideas")},
        "prompt": record.prompt or None,
        "expected": _flat(expected if len(expected) > 1 else expected[0]),
    }
    by_position: dict[str, list[Any] | None] = {
        "student": batch.students,
        "model": setup.by_position(batch.setup, "model", len(batch.students)),
        "response": [phase.response for phase in phases],
        "error": [_flat(phase.error or None) for phase in phases],
        "idea": batch.idea_of,
        "final_answer": canonical.final_answers(content),
        "outcome": [_OUTCOMES[each] for each in outcomes(batch.facts or {}, batch.failed)],
        **{name: batch.fact(name) for name in _FACTS},
    }
    for at in range(len(batch.students)):
        yield shared | {name: each[at] if each else None for name, each in by_position.items()}


def _flat(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else to_json(value)
