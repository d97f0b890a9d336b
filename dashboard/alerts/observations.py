"""Reads batches as rules see them, without the cost of a model instance for each."""

from collections.abc import Iterator
from typing import Literal

from django.conf import settings
from django.db.models import QuerySet

from dashboard.alerts.conditions.base import Observation
from dashboard.batches.labels import is_retry, stopped_early
from dashboard.batches.models import Batch, Grade, agreed_grade_of, ceiling_of, normalise

_REPEAT_SHARE = "content__fingerprints__share"


def observe(
    batches: QuerySet[Batch], time: Literal["received_at", "timestamp"] = "received_at"
) -> Iterator[tuple[int, Observation]]:
    """Yield each batch's domain id and its observation. Rules never see a retry's batches."""
    pending = Batch.Meaning.PENDING.value if settings.MEANING_ENABLED else None
    columns = ("vendi_score", "size", "failed", "meaning_state", "tags", time, "domain_id")
    rows = batches.values_list(
        "pk", "verdict", "idea_grade", "grade", *columns, _REPEAT_SHARE, "timestamp"
    )
    for pk, verdict, idea_grade, grade, *rest in rows:
        score, size, failed, meaning, tags, moment, domain, share, own = rest
        agrees_wrongly = agreed_grade_of(verdict, idea_grade, grade) == Grade.ALL_WRONG
        if is_retry(tags):
            continue
        observation = Observation(
            batch=pk,
            at=moment.timestamp(),
            verdict=verdict,
            normalised=normalise(score, ceiling_of(score, size, len(failed))),
            has_failures=bool(failed),
            awaits_meaning=meaning == pending,
            # One graded response is enough to show that a shared answer is wrong.
            grade=grade or (idea_grade if agrees_wrongly else None),
            agrees_wrongly=agrees_wrongly,
            stopped_early=stopped_early(tags),
            repeat_share=share,
            delay=(moment - own).total_seconds(),
        )
        yield domain, observation
