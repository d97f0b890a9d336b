"""Stores a request's spans, and reads them back for the worker."""

import time
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from django.conf import settings
from django.db.models import F, Max
from django.utils import timezone
from msgspec import json

from dashboard.common import processes
from dashboard.common.db import chunked, insert_rows, query
from dashboard.common.limits import NESTING_LEVELS, SPANS_A_TRACE
from dashboard.projects.models import Project
from dashboard.traces.grouping import Address
from dashboard.traces.models import Inbox, Span
from dashboard.traces.otlp.raw import RawSpan
from dashboard.traces.span_facts import Facts, Texts
from dashboard.traces.spans import Reading, read_span
from dashboard.work import queue
from dashboard.work.models import Job

# A trace that is never quiet is still looked at after this many quiet times.
PATIENCE = 5
IDS_A_QUERY = 500
TEXT_BYTES_A_TRANSACTION = 16 << 20
_WAKE = """ON CONFLICT (project_id, trace_id) DO UPDATE SET
    received_bytes = traces_trace.received_bytes + excluded.received_bytes,
    settle_at = CASE WHEN traces_trace.settle_by < excluded.settle_at
        THEN traces_trace.settle_by ELSE excluded.settle_at END,
    settle_by = COALESCE(traces_trace.settle_by, excluded.settle_by),
    expire_at = NULL, has_texts = excluded.has_texts"""


@dataclass(frozen=True)
class Receipt:
    rejected: int
    message: str


@processes.making_work()
def receive(project: Project, sent: Iterable[RawSpan | ValueError]) -> Receipt:
    """Store the usable spans durably. A span that is already stored changes nothing."""
    readings: dict[Address, Reading] = {}
    errors, size = [], 0
    for number, span in enumerate(sent, 1):
        if isinstance(reading := _read(span), Reading):
            readings.setdefault((reading.trace_id, reading.span_id), reading)
            size += reading.facts.text_bytes
        else:
            errors.append(f"span {number}: {reading}")
        if size >= TEXT_BYTES_A_TRANSACTION:
            _store(project, readings, "")
            readings, size = {}, 0
    more = f" (and {len(errors) - 1:,} more)" if len(errors) > 1 else ""
    receipt = Receipt(len(errors), f"rejected {errors[0]}{more}" if errors else "")
    if readings or errors:
        _store(project, readings, receipt.message)
    return receipt


def note(project: Project, problem: str = "", **added: int) -> None:
    """Add to the project's counts, inside `project.writing()`."""
    changes: dict[str, Any] = {name: F(name) + count for name, count in added.items()}
    if problem:
        changes |= {"problem": problem, "problem_at": timezone.now()}
    if added.get("spans"):
        changes["last_arrival"] = timezone.now()
    if not Inbox.objects.filter(pk=project.pk).update(**changes):
        Inbox.objects.create(project=project)
        Inbox.objects.filter(pk=project.pk).update(**changes)


def load_facts(project: Project, trace_ids: Collection[str]) -> dict[str, dict[str, Facts]]:
    """Return each trace's spans, from the first received to the last."""
    traces: dict[str, dict[str, Facts]] = {trace_id: {} for trace_id in trace_ids}
    for part in chunked(trace_ids, IDS_A_QUERY):
        rows = Span.objects.filter(project=project, trace_id__in=part).order_by("received_at")
        for trace_id, span_id, facts in rows.values_list("trace_id", "span_id", "facts"):
            traces[trace_id][span_id] = json.decode(facts, type=Facts)
    return traces


def last_arrivals(project: Project, trace_ids: Collection[str]) -> dict[str, float]:
    spans = Span.objects.filter(project=project, trace_id__in=trace_ids)
    return dict(spans.values_list("trace_id").annotate(last=Max("received_at")))


def load_texts(project: Project, addresses: Iterable[Address]) -> dict[Address, Texts]:
    found: dict[Address, Texts] = {}
    for part in chunked(addresses, IDS_A_QUERY):
        rows = query(
            f"SELECT trace_id, span_id, texts FROM (VALUES {','.join(['(%s,%s)'] * len(part))}) "
            "AS wanted CROSS JOIN traces_span WHERE project_id = %s AND trace_id = wanted.column1 "
            "AND span_id = wanted.column2 AND texts IS NOT NULL",
            [*chain.from_iterable(part), project.pk],
        )
        found |= {(trace, span): json.decode(texts, type=Texts) for trace, span, texts in rows}
    return found


def trim(project: Project, traces: Mapping[str, Mapping[str, Facts]], before: float) -> None:
    """Bound traces that never end, by dropping their oldest spans."""
    spans = Span.objects.filter(project=project)
    spans.filter(trace_id__in=traces, received_at__lt=before).delete()
    for trace_id, facts in traces.items():
        for surplus in chunked(list(facts)[:-SPANS_A_TRACE], IDS_A_QUERY):
            spans.filter(trace_id=trace_id, span_id__in=surplus).delete()


def _read(span: RawSpan | ValueError) -> Reading | ValueError:
    try:
        return read_span(span) if isinstance(span, RawSpan) else span
    except RecursionError:
        return ValueError(f"nesting is past the limit of {NESTING_LEVELS} levels")
    except ValueError as error:
        return error


def _store(project: Project, readings: Mapping[Address, Reading], problem: str) -> None:
    now = time.time()
    packed = {
        address: (_packed(reading.facts), reading.texts and _packed(reading.texts))
        for address, reading in readings.items()
    }
    with project.writing():
        new = insert_rows(
            "traces_span",
            ("project_id", "trace_id", "span_id", "received_at", "facts", "texts"),
            ((project.pk, *address, now, *columns) for address, columns in packed.items()),
            "ON CONFLICT DO NOTHING RETURNING trace_id, span_id",
        )
        sizes: Counter[str] = Counter()
        for trace_id, span_id in new:
            sizes[trace_id] += sum(len(column or "") for column in packed[trace_id, span_id])
        _wake(project, sizes)
        facts = [readings[trace_id, span_id].facts for trace_id, span_id in new]
        note(
            project,
            problem,
            spans=len(facts),
            calls=sum(span.is_call for span in facts),
            calls_without_content=sum(span.lacks_content for span in facts),
        )


def _wake(project: Project, sizes: Mapping[str, int]) -> None:
    now, quiet = time.time(), settings.SPAN_QUIET_SECONDS
    times = (now + quiet, now + quiet * PATIENCE)
    insert_rows(
        "traces_trace",
        ("project_id", "trace_id", "received_bytes", "settle_at", "settle_by", "has_texts"),
        ((project.pk, trace_id, size, *times, True) for trace_id, size in sizes.items()),
        _WAKE,
    )
    if sizes:
        first_look = datetime.fromtimestamp(now + quiet, UTC)
        queue.add_at(Job.SPANS, project, {queue.WHOLE_PROJECT: first_look})


def _packed(value: Facts | Texts) -> str:
    return json.encode(value).decode()
