"""Reads batches as rules see them, without the cost of a model instance for each."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

from django.conf import settings
from django.db.models import QuerySet

from dashboard.alerts.conditions.base import Observation
from dashboard.batches import verdicts
from dashboard.batches.labels import stopped_early
from dashboard.batches.models import AGREED, Batch, Grade, ceiling_of, normalise
from dashboard.common.db import chunked

_REPEAT_SHARE = "content__fingerprints__share"


def observe(
    batches: QuerySet[Batch], time: Literal["received_at", "timestamp"] = "received_at"
) -> Iterator[tuple[int, Observation]]:
    """Yield each batch's domain id and its observation."""
    pending = Batch.Meaning.PENDING.value if settings.MEANING_ENABLED else None
    columns = ("vendi_score", "size", "failed", "meaning_state", "tags", time, "domain_id")
    rows = list(batches.values_list("pk", "verdict", "grade", *columns, _REPEAT_SHARE, "timestamp"))
    doubtful = (Grade.MIXED.value, Grade.ALL_WRONG.value)
    wrong = _wrong_agreements([row[0] for row in rows if row[1] in AGREED and row[2] in doubtful])
    for pk, verdict, grade, score, size, failed, meaning, tags, moment, domain, share, own in rows:
        observation = Observation(
            batch=pk,
            at=moment.timestamp(),
            verdict=verdict,
            normalised=normalise(score, ceiling_of(score, size, len(failed))),
            has_failures=bool(failed),
            awaits_meaning=meaning == pending,
            grade=grade,
            agrees_wrongly=pk in wrong,
            stopped_early=stopped_early(tags),
            repeat_share=share,
            delay=(moment - own).total_seconds(),
        )
        yield domain, observation


def _wrong_agreements(ids: list[int]) -> set[int]:
    needed = Batch.objects.only("agreement", "agreement_needed", "grade", "idea_of", "facts")
    batches = (batch for part in chunked(ids, 500) for batch in needed.filter(pk__in=part))
    # A sender may flag as collapsed a batch whose answers are wrong in different ways.
    return {batch.pk for batch in batches if verdicts.answers_agree(batch) and _is_wrong(batch)}


def _is_wrong(batch: Batch) -> bool:
    """Whether the shared answer is wrong, as it is when nine of ten give it and one is right."""
    if batch.grade == Grade.ALL_WRONG:
        return True
    sizes = Counter(idea for idea in batch.idea_of if idea is not None)
    ((largest, size),) = sizes.most_common(1)
    pairs = zip(batch.idea_of, batch.facts["correct"], strict=True)
    grades = {correct for idea, correct in pairs if idea == largest and correct is not None}
    return grades == {False} and 2 * size > sizes.total()
