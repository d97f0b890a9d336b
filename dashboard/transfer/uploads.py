"""What the Import page does to an import. `upload_worker.py` is the worker's part."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from itertools import accumulate
from pathlib import PurePath

from django.utils import timezone

from dashboard.common.errors import BadValue
from dashboard.projects.models import Project
from dashboard.transfer.choices import Choices
from dashboard.transfer.models import Import, Slice
from dashboard.transfer.runner import Interrupted, new_import
from dashboard.transfer.sources import Source, stream_of
from dashboard.transfer.storing import Rejection
from dashboard.work import queue
from dashboard.work.models import Job

SLICE_BYTES = 2 << 20
State = Import.State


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
