"""Drops an alert's links to batches that retention has pruned. The alert and its count stay."""

from django.db.models import Exists, F, OuterRef

from dashboard.alerts.models import AlertBatch
from dashboard.batches.models import Batch
from dashboard.common.db import write_transaction

STEP = 1_000


def prune_next() -> bool:
    """The worker's job. Returns whether more may be waiting."""
    old = AlertBatch.objects.filter(alert__opened_at__lt=F("alert__project__pruned_before"))
    gone = old.exclude(Exists(Batch.objects.filter(pk=OuterRef("batch_id"))))
    if ids := list(gone.values_list("batch_id", flat=True)[:STEP]):
        with write_transaction():
            AlertBatch.objects.filter(batch_id__in=ids).delete()
    return bool(ids)
