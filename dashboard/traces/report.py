"""Says what became of a project's spans, and what to change when they gave no batch."""

from dataclasses import dataclass

from dashboard.projects.models import Project
from dashboard.traces.models import Inbox, Trace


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
