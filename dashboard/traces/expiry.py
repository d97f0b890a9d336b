"""The worker's job that keeps the span tables from growing."""

import time
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime

from django.conf import settings
from django.db.models import F, Q

from dashboard.batches.models import Batch
from dashboard.batches.upkeep import scrubbing
from dashboard.projects.models import Project
from dashboard.traces.models import Inbox, Link, Span, Trace

TRACES_A_STEP = 500
# Without an LLM call, a span matters only as the parent of one that is about to arrive.
WITHOUT_CALLS_SECONDS = 600


def remembered_seconds() -> float:
    """How long spans are kept without their texts, so that a late one can join their batch."""
    return max(86_400.0, float(settings.SPAN_KEEP_SECONDS))


def expire_next() -> bool:
    """Drop what has been kept long enough, and say whether more may be waiting."""
    now = time.time()
    due = Trace.objects.filter(expire_at__lte=now).order_by("expire_at")
    rows = list(due.values_list("project", "trace_id")[:TRACES_A_STEP])
    projects = defaultdict(list)
    for project_id, trace_id in rows:
        projects[project_id].append(trace_id)
    for project_id, trace_ids in projects.items():
        with Project.locked(project_id):
            _expire(project_id, trace_ids, now)
    # A problem may quote a span.
    noted_before = datetime.fromtimestamp(now - remembered_seconds(), UTC)
    stale = Inbox.objects.filter(problem_at__lt=noted_before)
    for project_id in list(stale.values_list("pk", flat=True)):
        with Project.locked(project_id):
            stale.filter(pk=project_id).update(problem="", problem_at=None)
            scrubbing.request_for_log(project_id)
    return len(rows) == TRACES_A_STEP


def expire_with_batches(project: Project, batches: Iterable[Batch], **_: object) -> None:
    """Drop the texts of the batches' whole traces, since other calls may quote the answers."""
    if not (trace_ids := {batch.trace_id for batch in batches if batch.trace_id}):
        return
    now, links = time.time(), Link.objects.filter(project=project)
    linked = links.filter(key__in=links.filter(trace_id__in=trace_ids).values("key"))
    # A trace that is still arriving needs its texts for other batches.
    traces = Trace.objects.filter(
        Q(trace_id__in=trace_ids) | Q(trace_id__in=linked.values("trace_id")),
        project=project,
        settle_at=None,
        has_texts=True,
    )
    due = list(traces.values_list("trace_id", flat=True))
    traces.update(expire_at=now)
    _expire(project.pk, due, now)
    Inbox.objects.filter(pk=project.pk).update(problem="", problem_at=None)


def _expire(project_id: int, trace_ids: list[str], now: float) -> None:
    traces = Trace.objects.filter(project=project_id)
    links = Link.objects.filter(project=project_id)
    spans = Span.objects.filter(project=project_id)
    # A span may have come since the traces were listed.
    rows = traces.filter(trace_id__in=trace_ids).values_list("trace_id", "expire_at", "has_texts")
    due = {trace_id: has_texts for trace_id, at, has_texts in rows if at is not None and at <= now}
    in_batches = links.filter(trace_id__in=due, signature__isnull=False)
    remembered = {t for t in in_batches.values_list("trace_id", flat=True) if due[t]}
    spans.filter(trace_id__in=remembered, texts__isnull=False).update(texts=None)
    traces.filter(trace_id__in=remembered).update(
        has_texts=False, expire_at=now + remembered_seconds()
    )
    forgotten = due.keys() - remembered
    # Only a linked trace can be part of what a worker is planning for another.
    if links.filter(trace_id__in=forgotten).delete()[0] or remembered:
        Inbox.objects.filter(pk=project_id).update(turn=F("turn") + 1)
    spans.filter(trace_id__in=forgotten).delete()
    traces.filter(trace_id__in=forgotten).delete()
