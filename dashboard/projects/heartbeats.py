"""Whether the background work is running."""

from datetime import datetime, timedelta

from django.db.models import Max, QuerySet
from django.utils import timezone

from dashboard.common.db import write_transaction
from dashboard.projects.models import Heartbeat

BEAT_INTERVAL = timedelta(seconds=10)
STOPPED_AFTER = timedelta(seconds=45)


def beat(job: str, error: str = "") -> None:
    with write_transaction():
        Heartbeat.objects.bulk_create(
            [Heartbeat(job=job, beat_at=timezone.now(), error=error)],
            update_conflicts=True,
            unique_fields=["job"],
            update_fields=["beat_at", "error"],
        )


def last_beat() -> datetime | None:
    latest: datetime | None = Heartbeat.objects.aggregate(latest=Max("beat_at"))["latest"]
    return latest


def failing_count() -> int:
    return _recent().exclude(error="").count()


def problems() -> list[str]:
    """Return what is wrong with the background work, in sentences for a page."""
    recent = list(_recent())
    if not recent:
        return ["The worker is not running, so no alert is raised or sent. Start it with “worker”."]
    return [f"The background job “{b.job}” is failing: {b.error}" for b in recent if b.error]


def _recent() -> QuerySet[Heartbeat]:
    return Heartbeat.objects.filter(beat_at__gte=timezone.now() - STOPPED_AFTER)
