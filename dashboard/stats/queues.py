"""How much background work waits, and for how long it has."""

from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.utils import timezone

from dashboard.batches import queueing
from dashboard.batches.models import Batch
from dashboard.batches.upkeep import recompare
from dashboard.projects.models import Project
from dashboard.stats import totals
from dashboard.work import queue
from dashboard.work.models import WALKS, Job

# These are due at their batch's own time, which may be long before it arrived.
_DUE_BY_BATCH = (Job.MEANING, Job.JUDGE)


@dataclass(frozen=True)
class Backlog:
    job: Job
    length: int
    since: datetime | None

    @property
    def age_seconds(self) -> float:
        return max((timezone.now() - self.since).total_seconds(), 0) if self.since else 0


def backlogs(project: Project) -> list[Backlog]:
    """Return one for each job. With meaning scores off, nothing counts as waiting for them."""
    jobs = [job for job in Job if settings.MEANING_ENABLED or job not in _DUE_BY_BATCH]
    return [_backlog(project, job) for job in jobs]


def _backlog(project: Project, job: Job) -> Backlog:
    waiting = queue.waiting(job, project)
    since: datetime | None
    if job in _DUE_BY_BATCH:
        first = waiting.order_by("subject").values("subject")[:1]
        since = Batch.objects.filter(pk__in=first).values_list("received_at", flat=True).first()
    else:
        since = waiting.order_by("due_at").values_list("due_at", flat=True).first()
    if job in WALKS and since:
        return Backlog(job, _batches_left(project, job), since)
    return Backlog(job, queueing.count(job, project), since)


def _batches_left(project: Project, job: Job) -> int:
    """Return about how many, and never none: the last step is work too."""
    reached = recompare.reached(project, job)
    until = reached.timestamp if reached else None
    return max(totals.total(project, project.pruned_before, until).batches, 1)
