"""Keeps the batches that an import replaces, so that undoing it brings them back."""

from collections.abc import Sequence

from dashboard.batches import canonical, lookup
from dashboard.batches.models import Batch
from dashboard.batches.records import Origin
from dashboard.ingest import pipeline
from dashboard.ingest.cleaning import Fields
from dashboard.ingest.items import Item
from dashboard.projects.models import Project
from dashboard.transfer.models import Import, ImportedBatch, ImportedFile, ReplacedBatch


def keep(project: Project, items: Sequence[Item], import_id: int) -> None:
    """Call it before the items are stored."""
    uids = [each.uid for each in pipeline.dry_run(project, [i for i in items if i.replaces])]
    kept = ReplacedBatch.objects.filter(upload=import_id)
    files = ImportedFile.objects.filter(project=project)
    for uid, batch in lookup.by_uids(project, uids, related="content").items():
        # After a restart, the batch may be this import's own version already.
        if canonical.content_of(batch) and not kept.filter(uid=uid).exists():
            marks = ImportedBatch.objects.filter(file__in=files, uid=uid)
            with project.writing():
                kept.create(
                    upload_id=import_id,
                    uid=uid,
                    record=_as_sent(batch),
                    digest=batch.digest,
                    marks=list(marks.values_list("pk", "digest", "task")),
                )


def restore(job: Import) -> int:
    """Returns how many batches are as they were before the import."""
    project, count = job.project, 0
    while old := job.replaced.first():
        later = ReplacedBatch.objects.filter(upload__project=project, uid=old.uid, pk__gt=old.pk)
        with project.writing():
            if newer := later.first():
                # A later import's version stays, and undoing that now goes further back.
                newer.record, newer.digest, newer.marks = old.record, old.digest, old.marks
                newer.save()
            elif batch := lookup.by_uid(project, old.uid):
                item = Item(old.record, uid=old.uid, replaces=True)
                pipeline.ingest(project, [item], Origin(job.pk, is_quiet=True))
                Batch.objects.filter(pk=batch.pk).update(digest=old.digest)
                for pk, digest, task in old.marks:
                    ImportedBatch.objects.filter(pk=pk).update(digest=digest, task=task)
                count += 1
            old.delete()
    return count


def _as_sent(batch: Batch) -> Fields:
    """Leave out what we worked out, which would otherwise count as the sender's word."""
    ours = {
        "vendi_score": batch.is_score_ours,
        "collapsed": batch.is_collapsed_ours,
        "timestamp": not batch.has_own_time,
    }
    return {key: value for key, value in canonical.run_record(batch).items() if not ours.get(key)}
