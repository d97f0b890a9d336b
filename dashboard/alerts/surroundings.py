"""Reads the batches around the start of an alert, at the same cost whatever its size."""

from collections import Counter
from datetime import datetime
from itertools import takewhile
from typing import Any

from django.db.models import Q

from dashboard.alerts.models import Alert, AlertBatch
from dashboard.alerts.observations import observe
from dashboard.batches import setup
from dashboard.batches.models import Batch
from dashboard.stats.causes import traits
from dashboard.stats.causes.contrast import Case

BEFORE, FROM_THE_START = 600, 400
# So many healthy batches in a row end a trouble. An alert before them may have another cause.
HEALTHY_RUN = 20

Row = dict[str, Any]


def read(alert: Alert, as_of: datetime | None = None) -> tuple[list[Case], dict[int, Row]]:
    """Return the batches that had arrived, in order of time, and the columns of each by its id."""
    ids, condition = _ids_around(alert, as_of), alert.condition
    # A re-run follows a collapse, so it would look healthier by luck alone.
    batches = Batch.objects.filter(pk__in=ids, rerun_of="").order_by("timestamp", "pk")
    # One that stopped early lacks the students who are asked last, which would look like a cause.
    values = {o.batch: condition.value(o) for _, o in observe(batches) if not o.stopped_early}
    rows = {row["pk"]: row for row in batches.values("pk", "timestamp", *traits.COLUMNS)}
    marks = {pk: value for pk, value in values.items() if value is not None and pk in rows}
    links = AlertBatch.objects.filter(batch__in=ids, alert__kind=alert.kind)
    members = list(links.values_list("batch", "alert"))
    own = {pk for pk, alert_id in members if alert_id == alert.pk}
    bad = condition.bad_among(marks, own)
    if not own & bad:
        return [], {}
    kept = _without_other_troubles(list(marks), bad, own, {pk for pk, _ in members} - own)
    healthy = [rows[pk] for pk in kept if pk not in bad]
    seen = Counter(name for row in healthy for name in setup.blocks_of(row["setup"]))
    usual = {name for name, count in seen.items() if 2 * count >= len(healthy)}

    def case(pk: int) -> Case:
        having = traits.of(rows[pk], about_agreement=condition.is_about_agreement)
        having |= traits.missing_blocks(rows[pk], usual)
        return Case(pk, pk in bad, pk in bad and pk in own, traits.task_of(rows[pk]) or pk, having)

    return [case(pk) for pk in kept], rows


def _ids_around(alert: Alert, as_of: datetime | None) -> list[int]:
    members = alert.members.order_by("batch_id")
    first = members.values_list("batch", "batch__domain", "batch__timestamp").first()
    if first is None:
        return []
    pk, domain, moment = first
    arrived = Q(received_at__lte=as_of) | Q(pk=pk) if as_of else Q()
    batches = Batch.objects.filter(domain=domain).values_list("pk", flat=True)
    earlier = batches.filter(timestamp__lte=moment).exclude(timestamp=moment, pk__gte=pk)
    later = batches.filter(timestamp__gte=moment).exclude(timestamp=moment, pk__lt=pk)
    ids = [
        *earlier.order_by("-timestamp", "-pk")[:BEFORE],
        *later.order_by("timestamp", "pk")[:FROM_THE_START],
    ]
    return list(Batch.objects.filter(arrived, pk__in=ids).values_list("pk", flat=True))


def _without_other_troubles(
    ids: list[int], bad: set[int], own: set[int], others: set[int]
) -> list[int]:
    start = next(place for place, pk in enumerate(ids) if pk in own)
    earlier, healthy = [], 0
    for pk in reversed(ids[:start]):
        if healthy < HEALTHY_RUN:
            healthy = 0 if pk in bad else healthy + 1
        elif pk in others:
            continue
        earlier.append(pk)
    end = max(place for place, pk in enumerate(ids) if pk in own)
    return [*earlier[::-1], *ids[start:end], *takewhile(lambda pk: pk not in others, ids[end:])]
