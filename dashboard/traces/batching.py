"""The worker's job: turn quiet traces into batches.

A worker claims a project and plans outside a transaction. It writes its plan only if the spans that
it read have not expired meanwhile.
"""

import logging
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from django.conf import settings
from django.db.models import F, Min

from dashboard.batches import store
from dashboard.batches.outcomes import Status
from dashboard.common.db import UNAVAILABLE, chunked, insert_rows
from dashboard.common.limits import TRACES_A_BATCH
from dashboard.projects.models import Project
from dashboard.traces import diagnosis, expiry, inbox, planning
from dashboard.traces.grouping import batch_id_of
from dashboard.traces.models import Inbox, Link, Trace
from dashboard.traces.planning import Group, Plan
from dashboard.work import queue
from dashboard.work.models import Job

logger = logging.getLogger(__name__)

TRACES_A_STEP = 400
BYTES_A_STEP = 2 << 20

# Each trace with the `received_bytes` that it had before its spans were read.
Seen = Mapping[str, int]


def settle_next() -> bool:
    """Settle each project's traces that have waited longest, and say whether any had some."""
    projects = queue.projects_with(Job.SPANS)
    for project in projects:
        with queue.claim(Job.SPANS, project) as claim:
            if claim:
                _settle_some(project, claim)
    return bool(projects)


def _settle_some(project: Project, claim: queue.Claim) -> None:
    unsettled = Trace.objects.filter(project=project, settle_at__isnull=False)
    quiet = unsettled.filter(settle_at__lte=time.time()).order_by("settle_at")
    seen, room = {}, BYTES_A_STEP
    for trace_id, size in quiet.values_list("trace_id", "received_bytes")[:TRACES_A_STEP]:
        if room > 0:
            seen[trace_id] = size
            room -= size
    if seen:
        _settle_or_split(project, seen)
    with Project.locked(project.pk):
        next_time = unsettled.aggregate(first=Min("settle_at"))["first"]
        if next_time is None:
            claim.finish()
        else:
            claim.release(until=datetime.fromtimestamp(next_time, UTC))


def _settle_or_split(project: Project, seen: Seen) -> None:
    """Halve a step that fails until the trace at fault is alone, so that it holds up no other."""
    try:
        first_turn = Inbox.objects.get(pk=project.pk).turn
        for turn, plan in enumerate(planning.plans(project, seen), first_turn):
            if not _write(project, seen, plan, turn):
                return
    except UNAVAILABLE:
        raise
    except (Project.DoesNotExist, Inbox.DoesNotExist):
        return
    except Exception:
        if len(seen) > 1:
            for half in chunked(seen.items(), (len(seen) + 1) // 2):
                _settle_or_split(project, dict(half))
            return
        (trace_id,) = seen
        logger.exception("The trace %s could not be turned into batches", trace_id)
        with project.writing():
            inbox.note(project, f"trace {trace_id} was set aside; the server's log says why")
            _mark_settled(project, seen, settings.SPAN_KEEP_SECONDS)


def _write(project: Project, seen: Seen, plan: Plan, turn: int) -> bool:
    """Returns False if the plan is out of date, and so was dropped."""
    with project.writing():
        if not Inbox.objects.filter(pk=project.pk, turn=turn).update(turn=F("turn") + 1):
            return False
        changing = [g for g in plan.groups if not g.is_final and (g.draft or g.stored)]
        if _were_changed_by_others(project, changing):
            return False
        _write_batches(project, changing, plan.problem)
        _write_links(project, plan.groups)
        if plan.is_last:
            _finish(project, seen, plan)
    return True


def _finish(project: Project, seen: Seen, plan: Plan) -> None:
    diagnosis.note_lone_calls(project, plan.lone_calls)
    inbox.trim(project, plan.traces, before=time.time() - expiry.remembered_seconds())
    with_calls = {t for t, spans in plan.traces.items() if any(s.is_call for s in spans.values())}
    keep = settings.SPAN_KEEP_SECONDS
    _mark_settled(project, {t: seen[t] for t in with_calls}, keep)
    others = {t: seen[t] for t in seen.keys() - with_calls}
    _mark_settled(project, others, min(keep, expiry.WITHOUT_CALLS_SECONDS))


def _were_changed_by_others(project: Project, groups: Sequence[Group]) -> bool:
    """The API, retention or an owner may have got to a batch while it was being scored."""
    now = planning.find_batches(project, (group.key for group in groups))
    states = [
        [
            batch and (batch.digest, hasattr(batch, "content"))
            for batch in (g.stored, now.get(g.key))
        ]
        for g in groups
    ]
    return any(before != after for before, after in states)


def _write_batches(project: Project, groups: Sequence[Group], problem: str) -> None:
    gone = [group for group in groups if group.stored_texts and not group.draft]
    store.delete(project, [group.stored.pk for group in gone if group.stored])
    batches, calls = -len(gone), -sum(len(group.stored_texts) for group in gone)
    drafted = [(group, group.draft) for group in groups if group.draft]
    outcomes = store.save(project, [draft for _, draft in drafted])
    for (group, draft), outcome in zip(drafted, outcomes, strict=True):
        if outcome.status in (Status.REJECTED, Status.SKIPPED):
            problem = f"a batch in trace {draft.batch.trace_id} was not stored: {outcome.reason}"
            group.is_final = True
        else:
            batches += not group.stored_texts
            calls += group.students - len(group.stored_texts)
    inbox.note(project, problem, batches=batches, calls_in_batches=calls)


def _write_links(project: Project, groups: Sequence[Group]) -> None:
    rows = []
    for group in groups:
        is_batch = group.recorded is not None if group.is_final else group.draft is not None
        if is_batch or batch_id_of(group.key):
            trace_ids = list(dict.fromkeys(call.address[0] for call in group.calls))
            signature = group.signature if is_batch else None
            rows += [(project.pk, t, group.key, signature) for t in trace_ids[:TRACES_A_BATCH]]
    for keys in chunked((group.key for group in groups), inbox.IDS_A_QUERY):
        Link.objects.filter(project=project, key__in=keys).delete()
    insert_rows("traces_link", ("project_id", "trace_id", "key", "signature"), rows)


def _mark_settled(project: Project, seen: Seen, keep_seconds: float) -> None:
    """Take traces off the queue, except those that got a span after they were read."""
    traces = Trace.objects.filter(project=project)
    sizes = traces.filter(trace_id__in=seen).values_list("trace_id", "received_bytes")
    unchanged = [trace_id for trace_id, size in sizes if size == seen[trace_id]]
    traces.filter(trace_id__in=unchanged).update(
        settle_at=None, settle_by=None, expire_at=time.time() + keep_seconds
    )
