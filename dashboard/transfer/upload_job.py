"""The worker's part of an upload: import it, then clear its bytes away."""

import io
import logging
import secrets
from contextlib import suppress
from datetime import timedelta

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from dashboard.common.db import UNAVAILABLE, write_transaction
from dashboard.projects import heartbeats
from dashboard.projects.models import Project
from dashboard.transfer import importing, uploads
from dashboard.transfer.files import File
from dashboard.transfer.importing import Rejection, Tally
from dashboard.transfer.models import RejectedRecord, Slice, Upload

JOB = "imports"
CLAIM_LASTS = timedelta(seconds=30)
ABANDONED_AFTER = timedelta(hours=6)
SUMMARY_KEPT = timedelta(days=7)
REJECTIONS_KEPT = 100_000

logger = logging.getLogger(__name__)


def import_next() -> bool:
    """The worker's step. Returns whether more may be waiting."""
    if _clear_some():
        return True
    if (upload := _claim()) is None:
        return False
    with suppress(_Lost, Project.DoesNotExist):
        _Import(upload).run()
    return True


class _Lost(Exception):
    """The upload was stopped or deleted, or another worker has taken it over."""


class _Import:
    def __init__(self, upload: Upload) -> None:
        self._upload = upload
        self._tally = Tally()
        self._tally.counts.update(upload.counts)
        self._tally.skips.update(upload.skips)
        self._slice, self._offset = io.BytesIO(), 0
        self._renewed_at = timezone.now()

    def run(self) -> None:
        try:
            self._store_all()
        except (_Lost, Project.DoesNotExist, *UNAVAILABLE):
            raise
        except Exception:
            # Trying again would fail again, and hold up every later upload.
            logger.exception("The import of upload %d failed", self._upload.pk)
            self._save(state=Upload.State.FAILED)
        else:
            self._save(state=Upload.State.DONE, position=self._upload.size)

    def read(self, size: int, /) -> bytes:
        """Read the upload as one stream."""
        if self._slice.tell() == len(self._slice.getvalue()) and self._offset < self._upload.size:
            self._keep_claim()
            if (found := self._upload.slices.filter(offset=self._offset).first()) is None:
                raise _Lost
            self._slice, self._offset = io.BytesIO(found.data), self._offset + len(found.data)
        return self._slice.read(size)

    def _store_all(self) -> None:
        file = File(self)
        # After a restart, what was counted is read again only for its place in the file.
        counted = self._tally.counts.total()
        for step in importing.steps(importing.entries(file.items())):
            self._keep_claim()
            fresh, counted = step[counted:], max(counted - len(step), 0)
            if fresh:
                room = max(REJECTIONS_KEPT - self._tally.counts["rejected"], 0)
                rejections = importing.store(self._upload.project, fresh, self._tally)
                self._save(*rejections[:room], position=file.position)

    def _keep_claim(self) -> None:
        """An import is one long step, so it gives the signs of life that the worker cannot."""
        if timezone.now() - self._renewed_at >= CLAIM_LASTS / 6:
            self._save()
            heartbeats.beat(JOB, "")
            self._renewed_at = timezone.now()

    def _save(self, *rejections: Rejection, **changes: object) -> None:
        upload, tally = self._upload, self._tally
        changes |= {"counts": tally.counts, "skips": tally.skips, "touched_at": timezone.now()}
        ours = Upload.objects.filter(pk=upload.pk, claim=upload.claim)
        with upload.project.writing():
            # A stop may come between a step and its count, and the count must still be right.
            is_stopped = not ours.filter(state=Upload.State.IMPORTING).exists()
            if is_stopped:
                changes.pop("state", None)
            if ours.update(**changes):
                RejectedRecord.objects.bulk_create(
                    RejectedRecord(upload=upload, line=each.line, cause=each.cause)
                    for each in rejections
                )
        if is_stopped:
            raise _Lost


def _claim() -> Upload | None:
    now = timezone.now()
    lapsed = Q(state=Upload.State.IMPORTING, touched_at__lt=now - CLAIM_LASTS)
    free = Upload.objects.filter(Q(state=Upload.State.WAITING) | lapsed)
    if (upload := free.select_related("project").order_by("pk").first()) is None:
        return None
    claim = secrets.token_hex(16)
    with suppress(Project.DoesNotExist), upload.project.writing():
        free.filter(pk=upload.pk).update(state=Upload.State.IMPORTING, claim=claim, touched_at=now)
    return Upload.objects.filter(pk=upload.pk, claim=claim).select_related("project").first()


def _clear_some() -> bool:
    now = timezone.now()
    quiet = Upload.objects.filter(touched_at__lt=now - ABANDONED_AFTER)
    if abandoned := quiet.filter(state=Upload.State.RECEIVING).first():
        uploads.stop(abandoned)
    finished = Upload.objects.exclude(state__in=Upload.UNFINISHED)
    if spent := finished.filter(Exists(Slice.objects.filter(upload=OuterRef("pk")))).first():
        some = list(spent.slices.values_list("pk", flat=True)[:4])
        with write_transaction():
            Slice.objects.filter(pk__in=some).delete()
        return True
    if old := finished.filter(touched_at__lt=now - SUMMARY_KEPT).first():
        with write_transaction():
            old.delete()
    return bool(old)
