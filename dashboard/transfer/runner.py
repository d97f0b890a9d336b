"""Carries out an import, or undoes one, and keeps its row up to date for the Import page."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from functools import partial
from typing import NamedTuple
from urllib.parse import urlencode

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from dashboard.batches import labels, search, store
from dashboard.batches.field_values import UNNAMED_RUN
from dashboard.batches.models import Batch, BatchLabel
from dashboard.batches.records import Origin
from dashboard.batches.upkeep.empty_domains import forget_unused
from dashboard.common import processes
from dashboard.common.limits import LABEL_CHARACTERS
from dashboard.projects import heartbeats
from dashboard.projects.models import Project
from dashboard.transfer import retention, storing
from dashboard.transfer.duplicates import versions
from dashboard.transfer.duplicates.positions import steps
from dashboard.transfer.models import Import, RejectedRecord
from dashboard.transfer.reading import Reading, listed
from dashboard.transfer.storing import Entries, Rejection, Tally, printable

REJECTIONS_KEPT = 100_000
SAVED_EVERY = heartbeats.BEAT_INTERVAL / 4


class Interrupted(Exception):
    """The import was stopped or deleted, or another worker has taken it over."""


def new_import(project: Project, files: Sequence[tuple[str, int]]) -> Import:
    """Return the unsaved row for files of these names and sizes."""
    named = [[printable(name)[-LABEL_CHARACTERS:], size] for name, size in files]
    name = listed([str(name) for name, _ in named])[:LABEL_CHARACTERS]
    return Import(project=project, name=name, files=named, size=sum(size for _, size in files))


class Runner:
    """Works on an import for as long as it stays in the state in which it is now."""

    def __init__(self, job: Import, on_save: Callable[[], None] = lambda: None) -> None:
        """`on_save` is called within each change to the row, and may raise Interrupted."""
        self.job, self._state, self._on_save = job, job.state, on_save
        self.tally = Tally()
        self.tally.counts.update(job.counts)
        self.tally.skips.update(job.skips)
        self._saved_at = timezone.now()

    def progress(self, stage: str, share: float) -> None:
        self.job.stage, self.job.position = stage, int(share * self.job.size)
        if timezone.now() - self._saved_at >= SAVED_EVERY:
            self.save()

    def store(self, reading: Reading) -> Iterator[Rejection]:
        job = self.job
        origin = Origin(job.pk, job.is_quiet)
        self.save(notes=reading.notes)
        # After a restart, what was counted is read again only for its place in the file.
        counted = self.tally.counts.total()
        with Entries(job.project, reading) as entries, _Indexer(1) as indexer:
            for step in steps(entries):
                fresh, counted = step[counted:], max(counted - len(step), 0)
                if fresh:
                    room = max(REJECTIONS_KEPT - self.tally.counts["rejected"], 0)
                    rejections = storing.store(job.project, fresh, self.tally, origin, entries)
                    yield from rejections
                    self.save(*rejections[:room])
                    indexer.keep_up(job.project, len(fresh))
        if self.tally.counts["created"]:
            _warn_if_imported_before(job, reading)
        self.save(notes=reading.notes)

    def undo(self) -> tuple[int, int]:
        """Delete the batches that the import added and restore those it replaced. Counts both."""
        restored = versions.restore_replaced(self.job)
        total, gone = max(self.job.counts.get("created", 0), 1), 0
        domains: set[int] = set()
        oldest = batches_of(self.job).values_list("batch_id", "batch__domain_id")
        while found := dict(oldest[: store.STEP]):
            store.delete(self.job.project, found)
            gone += len(found)
            domains.update(found.values())
            self.progress("Undoing", min(gone / total, 1))
        versions.forget(self.job.project, self.job.pk)
        forget_unused(self.job.project, domains)
        with self.job.project.writing():
            retention.forget(self.job.project, [self.job.pk])
        return gone, restored

    def save(self, *rejections: Rejection, **changes: object) -> None:
        job, self._saved_at = self.job, timezone.now()
        tally = self.tally
        counted = {"counts": tally.counts if tally.counts.total() else {}, "skips": tally.skips}
        changes |= {"stage": job.stage, "position": job.position, "touched_at": self._saved_at}
        ours = Import.objects.filter(pk=job.pk)
        with job.project.writing():
            self._on_save()
            is_stopped = not ours.filter(state=self._state).update(**changes)
            # A stop may come between a step and its count, and the count must still be right.
            if ours.update(**counted):
                RejectedRecord.objects.bulk_create(
                    RejectedRecord(upload=job, file=each.file, line=each.line, cause=each.cause)
                    for each in rejections
                )
        if is_stopped:
            raise Interrupted


class _Indexer(ThreadPoolExecutor):
    """Where no worker keeps the search index near, indexes while the next step is stored."""

    _last: Future[None] | None = None

    def keep_up(self, project: Project, added: int) -> None:
        if self._last:
            self._last.result()
        if search.is_far_behind(project):
            self._last = self.submit(processes.apart, partial(_index, project), added)


def _index(project: Project, added: int) -> None:
    try:
        search.keep_up(project, added)
    finally:
        connection.close()


def _warn_if_imported_before(job: Import, reading: Reading) -> None:
    """The same file gives new batches if it is read in another way, as in another encoding."""
    for earlier in job.project.imports.filter(size=job.size, pk__lt=job.pk).defer("preview"):
        if job.size and earlier.files == job.files and can_be_undone(earlier):
            for file in reading.files:
                file.warnings["imported before"] = (
                    f"Import {earlier.pk} had the same file names and sizes. If these are the "
                    "same files, read in another way, undo one of the two imports."
                )


def batches_of(job: Import) -> QuerySet[BatchLabel]:
    label = labels.label_id(job.project_id, labels.IMPORT, str(job.pk))
    return BatchLabel.objects.filter(label=label).order_by("timestamp")


def can_be_undone(job: Import) -> bool:
    return job.has_ended and has_changed(job)


def has_changed(job: Import) -> bool:
    return batches_of(job).exists() or job.replaced.exists()


def dates_of(job: Import) -> tuple[datetime, datetime] | None:
    """Return the times of the oldest and the newest of the import's batches, if it has any."""
    times = batches_of(job).values_list("timestamp", flat=True)
    first, last = times.first(), times.last()
    return (first, last) if first and last else None


class NextPage(NamedTuple):
    purpose: str
    route: str
    query: str


def next_page(job: Import) -> NextPage | None:
    """Return the page that answers what such a file is imported for, going by its first batch."""
    first = Batch.objects.filter(pk__in=batches_of(job).values("batch_id")[:1]).first()
    if first is None:
        return None
    if first.step is not None:
        query = urlencode({"run": first.run or UNNAMED_RUN})
        return NextPage("How the run changed over its steps", "runs", query)
    if first.has_responses and len(first.students) > 1:
        # Without a start, the page would show the last month, and an old log would be missing.
        query = urlencode({"import_id": job.pk, "since": f"{first.timestamp:%Y-%m-%dT%H:%MZ}"})
        return NextPage("Whom to ask, and how often", "students", query)
    return None
