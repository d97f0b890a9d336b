"""Reads batches as rules see them, without the cost of a model instance for each."""

from collections.abc import Iterator
from typing import Literal

from django.conf import settings
from django.db.models import QuerySet

from dashboard.alerts.conditions.base import Observation
from dashboard.batches.models import Batch, ceiling_of, normalise


def observe(
    batches: QuerySet[Batch], time: Literal["received_at", "timestamp"] = "received_at"
) -> Iterator[tuple[int, Observation]]:
    """Yield each batch's domain id and its observation."""
    pending = Batch.Meaning.PENDING.value if settings.MEANING_ENABLED else None
    rows = batches.values_list(
        "domain_id", "pk", time, "verdict", "vendi_score", "size", "failed", "meaning_state"
    )
    for domain, pk, moment, verdict, score, size, failed, meaning in rows:
        normalised = normalise(score, ceiling_of(score, size, len(failed)))
        at = moment.timestamp()
        yield domain, Observation(pk, at, verdict, normalised, bool(failed), meaning == pending)
