"""What the Import page does to an import, and then the worker's part: preview, import or undo."""

import logging
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta
from functools import partial
from itertools import accumulate
from pathlib import PurePath

from django.db.models import Exists, OuterRef
from django.utils import timezone

from dashboard.batches.upkeep import scrubbing
from dashboard.common.db import UNAVAILABLE, write_transaction
from dashboard.common.errors import BadValue
from dashboard.projects import heartbeats
from dashboard.projects.models import Project
from dashboard.transfer import previews, retention
from dashboard.transfer.choices import Choices
from dashboard.transfer.models import Import, Slice
from dashboard.transfer.reading import Reading
from dashboard.transfer.runner import Interrupted, Runner, new_import
from dashboard.transfer.sources import Source, stream_of
from dashboard.transfer.storing import Rejection
from dashboard.work import queue
from dashboard.work.models import Job

SLICE_BYTES = 2 << 20
State = Import.State
JOB = "imports"
ABANDONED_AFTER = timedelta(hours=6)

logger = logging.getLogger(__name__)


def begin(project: Project, files: Sequence[tuple[str, int]], version: str = "") -> Import:
    """Start an upload, or return the interrupted one of the same version of these files."""
    job = new_import(project, files)
    with project.writing():
        interrupted = project.imports.filter(state=State.RECEIVING, name=job.name, version=version)
        for earlier in interrupted if version else ():
            if earlier.files == job.files:
                return earlier
        job.version, job.is_quiet = version, True
        job.save()
        _check_if_whole(job)
        return job


def receive(job: Import, offset: int, data: bytes) -> None:
    """Add a slice, if it is the next one; so one that is sent twice does no harm."""
    if len(data) > SLICE_BYTES or offset + len(data) > job.size:
        raise BadValue("offset", f"a slice must lie within the files, and {SLICE_BYTES:,} bytes")
    with job.project.writing():
        job.refresh_from_db(fields=["state", "received"])
        if job.state != State.RECEIVING or offset != job.received or not data:
            return
        Slice.objects.create(upload=job, offset=offset, data=data)
        job.received, job.touched_at = offset + len(data), timezone.now()
        job.save(update_fields=["received", "touched_at"])
        _check_if_whole(job)


def choose(job: Import, choices: Choices, *, is_quiet: bool) -> None:
    _hand_over(job, [State.READY], State.CHECKING, choices=asdict(choices), is_quiet=is_quiet)


def confirm(job: Import, *, is_quiet: bool) -> None:
    _hand_over(job, [State.READY], State.WAITING, preview={}, is_quiet=is_quiet)


def undo(job: Import) -> None:
    if job.is_interrupted:
        stop(job)
    _hand_over(job, Import.UNDOABLE, State.UNDOING)


def stop(job: Import) -> None:
    """End an upload or its import. The batches that are already stored stay."""
    with job.project.writing():
        unfinished = Import.objects.filter(pk=job.pk, state__in=Import.UNFINISHED)
        unfinished.update(state=State.STOPPED, preview={}, touched_at=timezone.now())


def sources(job: Import) -> list[Source]:
    slices, files = _Slices(job), job.files
    starts = accumulate((size for _, size in files), initial=0)
    return [
        Source(
            name,
            partial(stream_of, partial(slices.read, start, size), partial(int, size)),
            size,
            PurePath(name).parent,
        )
        for (name, size), start in zip(files, starts, strict=False)
    ]


def rejection_lines(job: Import) -> Iterator[str]:
    after = 0
    while found := list(job.rejections.filter(pk__gt=after).order_by("pk")[:1000]):
        yield "".join(f"{Rejection(0, r.line, r.cause).located(r.file_name)}\n" for r in found)
        after = found[-1].pk


def _check_if_whole(job: Import) -> None:
    if job.received == job.size:
        _hand_over(job, [State.RECEIVING], State.CHECKING)


def _hand_over(job: Import, before: Collection[str], after: str, **changes: object) -> None:
    """Give the worker its turn. In any other state, as after a double click, nothing happens."""
    changes |= {"state": after, "stage": "", "position": 0, "touched_at": timezone.now()}
    with job.project.writing():
        if Import.objects.filter(pk=job.pk, state__in=before).update(**changes):
            queue.add(Job.IMPORT, job.project, [job.pk])
            job.state = after


class _Slices:
    """Reads the upload at any offset, holding one slice at a time."""

    def __init__(self, job: Import) -> None:
        self._job, self._offset, self._data = job, 0, b""

    def read(self, start: int, size: int, offset: int) -> bytes:
        if offset >= size:
            return b""
        wanted = start + offset
        if not 0 <= wanted - self._offset < len(self._data):
            found = self._job.slices.filter(offset__lte=wanted).order_by("offset").last()
            if found is None or found.offset + len(found.data) <= wanted:
                raise Interrupted
            self._offset, self._data = found.offset, bytes(found.data)
        return self._data[wanted - self._offset : start + size - self._offset]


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
    files, choices = sources(job), Choices(**job.choices)
    found = previews.preview(job.project, files, choices, run.progress)
    columns_hash = found["columns_hash"]
    changes: dict[str, object] = {"state": State.READY, "columns_hash": columns_hash}
    alike = job.project.imports.filter(state=State.DONE, columns_hash=columns_hash)
    earlier = None if job.choices else alike.defer("preview").order_by("pk").last()
    if earlier and (recalled := Choices(**earlier.choices).of_columns()) != choices:
        found = previews.preview(job.project, files, recalled, run.progress)
        found["recalled"], changes["choices"] = earlier.name, asdict(recalled)
    return changes | {"preview": found}


def _store(run: Runner) -> dict[str, object]:
    with Reading(sources(run.job), Choices(**run.job.choices), run.progress) as reading:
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
        stop(abandoned)
    finished = Import.objects.exclude(state__in=Import.UNFINISHED)
    spent = finished.filter(Exists(Slice.objects.filter(upload=OuterRef("pk")))).first()
    if spent:
        some = list(spent.slices.values_list("pk", flat=True)[:4])
        with write_transaction():
            Slice.objects.filter(pk__in=some).delete()
            scrubbing.request_for_log(spent.project_id)
        return True
    return retention.expire_next()
