"""Deletes what an import's summary quotes of its files. The rest stays, so it can be undone."""

from collections.abc import Collection, Iterable
from datetime import timedelta

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from dashboard.batches.models import Batch
from dashboard.batches.upkeep import scrubbing
from dashboard.projects.models import Project
from dashboard.transfer.models import Import, RejectedRecord, ReplacedBatch

REJECTIONS_KEPT_FOR = timedelta(days=7)


def forget(project: Project, import_ids: Collection[int]) -> None:
    """The caller holds the project."""
    RejectedRecord.objects.filter(upload__in=import_ids).delete()
    # Notes and choices name columns, and the first row of a file may be no header.
    finished = Import.objects.filter(pk__in=import_ids).exclude(state__in=Import.UNFINISHED)
    finished.update(notes=[], choices={})
    scrubbing.request_for_log(project.pk)


def forget_with_batches(project: Project, batches: Iterable[Batch], **_: object) -> None:
    """A rejected row has no time of its own, so it goes with the first text of its import."""
    batches = list(batches)
    earlier_versions = ReplacedBatch.objects.filter(upload__project=project)
    if earlier_versions.exists():
        earlier_versions.filter(uid__in=[batch.uid for batch in batches]).delete()
    if import_ids := {batch.import_id for batch in batches if batch.import_id}:
        forget(project, import_ids)


def expire_next() -> bool:
    """Clear one import that is undone or too old, and return whether there was one."""
    now = timezone.now()
    finished = Import.objects.exclude(state__in=Import.UNFINISHED)
    has_rejections = Exists(RejectedRecord.objects.filter(upload=OuterRef("pk")))
    is_due = Q(state=Import.State.UNDONE)
    for pk, *limits in Project.objects.values_list("pk", "keep_texts_days", "keep_batches_days"):
        if days := min(filter(None, limits), default=0):
            is_due |= Q(project=pk, started_at__lt=now - timedelta(days=days))
    if job := finished.filter(is_due, has_rejections | ~Q(notes=[]) | ~Q(choices={})).first():
        with job.project.writing():
            forget(job.project, [job.pk])
    elif job := finished.filter(has_rejections, touched_at__lt=now - REJECTIONS_KEPT_FOR).first():
        with job.project.writing():
            job.rejections.all().delete()
            scrubbing.request_for_log(job.project_id)
    return job is not None
