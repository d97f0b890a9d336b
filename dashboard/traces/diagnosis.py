"""Says what became of a project's spans, and notices set-ups under which they give no batch."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from django.utils import timezone

from dashboard.projects.models import Project
from dashboard.traces.grouping import Call
from dashboard.traces.models import Inbox, Trace
from dashboard.traces.span_facts import Facts

# A loop over students starts each call as soon as the last has ended.
_GAP_MICROSECONDS = 2 * 10**6
_REMEMBERED_CALLS = 64

LITELLM = (
    "LiteLLM wrote several calls onto one parent span, where each replaces the last; "
    "set USE_OTEL_LITELLM_REQUEST_SPAN=true"
)
CUT = (
    "a call's question is not known, so it was not matched with others: its span had more "
    "attributes than the sender keeps; raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"
)


def asked_again(calls: Sequence[Call]) -> str:
    who = calls[0].student or "one model"
    return (
        f"in trace {calls[0].address[0]}, {who} was asked the same again after it had answered, "
        f"as in a retry, so its earlier answers were left out ({len(calls)} in all). If they are "
        "samples, give each call a seed of its own, or all the same diversity.batch_id"
    )


def problem_of(traces: Collection[Mapping[str, Facts]]) -> str:
    """Say what the sender has lost of these traces, if anything."""
    if any(facts.lost_task for spans in traces for facts in spans.values()):
        return CUT
    return LITELLM if _litellm_lost_calls(traces) else ""


def _litellm_lost_calls(traces: Iterable[Mapping[str, Facts]]) -> bool:
    parents = Counter(
        facts.parent
        for spans in traces
        for facts in spans.values()
        if facts.is_raw and not facts.is_call
    )
    return any(count > 1 for count in parents.values())


def note_lone_calls(project: Project, calls: Sequence[Call]) -> None:
    """Note when calls that are alone in their traces had one task at about the same time.

    They are not made a batch, because two users who ask the same look just like that.
    """
    if not calls:
        return
    inbox = Inbox.objects.get(pk=project.pk)
    new = {(call.task, call.facts.start, call.facts.end, call.address[0]) for call in calls}
    known = sorted(new.union(map(tuple, inbox.lone_calls)))
    for earlier, later in pairwise(known):
        (task, _, end, _), (later_task, start, _, _) = earlier, later
        if task == later_task and start < end + _GAP_MICROSECONDS and new & {earlier, later}:
            inbox.scattered_at = timezone.now()
    inbox.lone_calls = sorted(known, key=lambda call: call[1])[-_REMEMBERED_CALLS:]
    inbox.save(update_fields=["lone_calls", "scattered_at"])


@dataclass(frozen=True)
class Report:
    inbox: Inbox
    # Names the step at which the spans stop short of a batch; empty when batches form.
    obstacle: str


def report(project: Project) -> Report:
    inbox = Inbox.objects.filter(pk=project.pk).first() or Inbox()
    return Report(inbox, _obstacle(project, inbox))


def _obstacle(project: Project, inbox: Inbox) -> str:
    if inbox.batches > 0:
        return ""
    if not inbox.spans:
        return "no spans"
    if not inbox.calls:
        return "no calls"
    if inbox.calls_without_content == inbox.calls:
        return "no content"
    waiting = Trace.objects.filter(project=project, settle_at__isnull=False)
    return "waiting" if waiting.exists() else "no fan-out"
