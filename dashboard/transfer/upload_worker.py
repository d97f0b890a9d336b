"""The worker's part of an upload: preview it, import it or undo it, and clear its bytes away."""

import logging
from collections import deque
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta

from django.db.models import Exists, OuterRef
from django.utils import timezone

from dashboard.batches.upkeep import scrubbing
from dashboard.common.db import UNAVAILABLE, write_transaction
from dashboard.projects import heartbeats
from dashboard.projects.models import Project
from dashboard.transfer import previews, retention, uploads
from dashboard.transfer.choices import Choices
from dashboard.transfer.models import Import, Slice
from dashboard.transfer.reading import Reading
from dashboard.transfer.runner import Interrupted, Runner
from dashboard.work import queue
from dashboard.work.models import Job

JOB = "imports"
ABANDONED_AFTER = timedelta(hours=6)
State = Import.State

logger = logging.getLogger(__name__)


def import_next() -> bool:
    """The worker's step. Returns whether more may be waiting."""
    projects = queue.projects_with(Job.IMPORT)
    for project in projects:
        with suppress(Interrupted, Project.DoesNotExist), queue.claim(Job.IMPORT, project) as claim:
            _work(project, claim)
    return bool(projects)


def _work(project: Project, claim: queue.Claim) -> None:
    def hold_on() -> None:
        if not claim.held().exists():
            raise Interrupted
        # An import is one long step, so it gives the signs of life that the worker cannot.
        heartbeats.beat(JOB, "")

    claimed = project.imports.filter(pk__in=claim.subjects)
    with project.writing():
        claimed.filter(state=State.WAITING).update(state=State.IMPORTING)
        job = claimed.filter(state__in=list(_TASKS)).first()
        if job is None:
            claim.finish()
            return
    run = Runner(job, hold_on)
    try:
        changes = _TASKS[job.state](run)
    except (Interrupted, Project.DoesNotExist, *UNAVAILABLE):
        raise
    except Exception:
        # Trying again would fail again, and hold up every later upload.
        logger.exception("Import %d failed", job.pk)
        changes = {"state": State.FAILED, "preview": {}}
    # Together, or what the user asks for next could be taken for this finished work.
    with project.writing():
        run.save(**changes)
        claim.finish()


def _check(run: Runner) -> dict[str, object]:
    job = run.job
    sources, choices = uploads.sources(job), Choices(**job.choices)
    found = previews.preview(job.project, sources, choices, run.progress)
    columns_hash = found["columns_hash"]
    changes: dict[str, object] = {"state": State.READY, "columns_hash": columns_hash}
    alike = job.project.imports.filter(state=State.DONE, columns_hash=columns_hash)
    earlier = None if job.choices else alike.defer("preview").order_by("pk").last()
    if earlier and (recalled := Choices(**earlier.choices).of_columns()) != choices:
        found = previews.preview(job.project, sources, recalled, run.progress)
        found["recalled"], changes["choices"] = earlier.name, asdict(recalled)
    return changes | {"preview": found}


def _store(run: Runner) -> dict[str, object]:
    with Reading(uploads.sources(run.job), Choices(**run.job.choices), run.progress) as reading:
        deque(run.store(reading), maxlen=0)
    return {"state": State.DONE}


def _undo(run: Runner) -> dict[str, object]:
    run.undo()
    return {"state": State.UNDONE}


_TASKS = {State.CHECKING.value: _check, State.IMPORTING.value: _store, State.UNDOING.value: _undo}


def tidy_next() -> bool:
    """The worker's step that removes what imports leave behind."""
    now = timezone.now()
    quiet = Import.objects.filter(touched_at__lt=now - ABANDONED_AFTER)
    left_by_user = quiet.filter(state__in=[State.RECEIVING, State.READY])
    abandoned = (left_by_user | quiet.filter(state=State.IMPORTING, is_from_command=True)).first()
    if abandoned:
        uploads.stop(abandoned)
    finished = Import.objects.exclude(state__in=Import.UNFINISHED)
    spent = finished.filter(Exists(Slice.objects.filter(upload=OuterRef("pk")))).first()
    if spent:
        some = list(spent.slices.values_list("pk", flat=True)[:4])
        with write_transaction():
            Slice.objects.filter(pk__in=some).delete()
            scrubbing.request_for_log(spent.project_id)
        return True
    return retention.expire_next()
