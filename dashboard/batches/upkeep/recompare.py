"""Compares a project's stored batches again, a step at a time, from the newest back.

A walk is one row in the queue, which goes when it is done. Its job says why it was started:

- REJUDGE follows a new threshold or overrule. Only its new verdicts are shown to the alert rules.
- RESCORE was asked for, as after a change of model. It also has the meaning of prose scored again.
- UPGRADE does the same, but only to batches that an earlier version of the comparers read.
- REINDEX also has every batch's search terms and fingerprints completed.

Every walk brings the outdated batches that it passes up to date.
"""

import time
from itertools import takewhile

from django.conf import settings
from django.db.models import QuerySet

from dashboard.batches import queueing, rework, search
from dashboard.batches.models import Batch, comparers_version
from dashboard.batches.page_cursor import Cursor, beyond
from dashboard.common.db import write_transaction
from dashboard.projects.models import Project
from dashboard.work import queue
from dashboard.work.models import WALKS, Due, Job, Upgrade

STEP = 200
STEP_SECONDS = 0.5
# A request does this much of a walk itself, and leaves the rest to the worker.
REQUEST_SECONDS = 1.0
# Searches read the batches that wait to be indexed, and new batches wait behind them.
MOST_TO_INDEX = 1_000


def start(project: Project, job: Job) -> None:
    """Begin a walk, or begin it again. The worker carries it on."""
    with project.writing():
        queue.remove(job, project, [queue.WHOLE_PROJECT])
        queue.add(job, project)


def start_upgrade() -> bool:
    """The worker's first step: begin the walks that a new version of the comparers calls for."""
    version = comparers_version()
    if not Upgrade.objects.filter(version=version).exists():
        for project in Project.objects.filter(is_deleted=False):
            if project.batches.filter(comparers_version__lt=version).exists():
                start(project, Job.UPGRADE)
        with write_transaction():
            Upgrade.objects.get_or_create(version=version)
    return False


def running(project: Project) -> QuerySet[Due]:
    return Due.objects.filter(job__in=WALKS, project=project)


def current(project: Project) -> Job | None:
    """Return the walk whose turn it is."""
    jobs = set(running(project).values_list("job", flat=True))
    return next((job for job in WALKS if job in jobs), None)


def reached(project: Project, job: Job) -> Cursor | None:
    """Return the last batch that a walk under way has passed."""
    progress = queue.waiting(job, project).values_list("progress", flat=True).first()
    return Cursor.read(progress) if progress else None


def advance(project: Project, seconds: float = REQUEST_SECONDS) -> bool:
    """Work on the project's walks for about this long, and return whether they are finished."""
    deadline = time.monotonic() + seconds
    while step(project) and time.monotonic() < deadline:
        pass
    return not running(project).exists()


def advance_next() -> bool:
    """The worker's step. Returns whether more may be waiting."""
    projects = {project for job in WALKS for project in queue.projects_with(job)}
    steps = [step(project) for project in projects]
    return any(steps)


def step(project: Project) -> bool:
    """Do a step of the project's current walk, unless another worker has it or it must wait."""
    job = current(project)
    if job is None or (job == Job.REINDEX and _is_indexing_behind(project)):
        return False
    with queue.claim(job, project) as claim:
        if claim:
            _step(project, job, claim)
    return bool(claim)


def _step(project: Project, job: Job, claim: queue.Claim) -> None:
    deadline = time.monotonic() + STEP_SECONDS
    ahead = _next_batches(project, reached(project, job))
    is_for_all = job in (Job.REJUDGE, Job.RESCORE)
    wanted = [batch.pk for batch in ahead if is_for_all or batch.is_outdated]
    done = []
    for each in rework.begin(project, wanted):
        _compare_again(each, job)
        each.finish()
        done.append(each)
        if time.monotonic() >= deadline:
            break
    left = set(wanted).difference(each.batch.pk for each in done)
    with project.writing():
        left |= rework.commit(project, done)
        passed = list(takewhile(lambda batch: batch.pk not in left, ahead))
        if job == Job.REINDEX:
            passed = passed[: search.complete(project, [batch.pk for batch in passed])]
            queueing.add_again(Job.REPEATS, project, [batch.pk for batch in passed], quiet=True)
        if len(passed) == len(ahead) < STEP:
            claim.finish()
        elif passed:
            claim.held().update(progress=str(Cursor.at(passed[-1])))


def _next_batches(project: Project, after: Cursor | None) -> list[Batch]:
    batches = project.batches.order_by("-timestamp", "-pk")
    if after:
        batches = beyond(batches, "pk", after)
    return list(batches.only("project_id", "timestamp", "comparers_version")[:STEP])


def _compare_again(each: rework.Rework, job: Job) -> None:
    batch = each.batch
    each.is_quiet = job == Job.RESCORE or batch.is_outdated
    if each.is_quiet and each.content is not None:
        each.measure()
        if job == Job.RESCORE or settings.MEANING_ENABLED:
            # The old score stays until the new one replaces it, so verdicts do not flap.
            batch.meaning_state, batch.meaning_note = Batch.Meaning.NOT_POSSIBLE, None
    batch.comparers_version = comparers_version()
    each.settle()


def _is_indexing_behind(project: Project) -> bool:
    rows = (queue.waiting(job, project) for job in (Job.SEARCH, Job.REPEATS))
    return any(each[MOST_TO_INDEX:].exists() for each in rows)
