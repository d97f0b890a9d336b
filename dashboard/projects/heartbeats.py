"""Whether the background work is running."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from django.db.models import Max
from django.utils import timezone

from dashboard.common.db import write_transaction
from dashboard.projects.models import Heartbeat

BEAT_INTERVAL = timedelta(seconds=10)
STOPPED_AFTER = timedelta(seconds=45)
# The steps of other jobs may take minutes, as when a model is downloaded.
MUST_RUN = ("alerts", "delivery")


def beat(job: str, error: str = "") -> None:
    beat_all({job: error})


def beat_all(errors: Mapping[str, str]) -> None:
    """Note that these jobs go round, each with what made its last step fail, if anything did."""
    now = timezone.now()
    with write_transaction():
        Heartbeat.objects.bulk_create(
            [Heartbeat(job=job, beat_at=now, error=error) for job, error in errors.items()],
            update_conflicts=True,
            unique_fields=["job"],
            update_fields=["beat_at", "error"],
        )


def last_beat() -> datetime | None:
    latest: datetime | None = Heartbeat.objects.aggregate(latest=Max("beat_at"))["latest"]
    return latest


def is_running() -> bool:
    return bool(_recent())


def failing_count() -> int:
    return len(_failing(_recent()))


def problems() -> list[str]:
    """Return what is wrong with the background work, in sentences for a page."""
    if not (recent := _recent()):
        command = "diversity-dashboard worker"
        return [f"The worker is not running, so no alert is raised or sent. Run “{command}”."]
    return [
        f"The background job “{job}” is failing: {why}" for job, why in _failing(recent).items()
    ]


def _recent() -> list[Heartbeat]:
    """Return the beats of the running jobs, and of any that is stuck while others run."""
    beats = list(Heartbeat.objects.order_by("job"))
    running = [beat for beat in beats if not _is_silent(beat)]
    return running and [beat for beat in beats if beat in running or beat.job in MUST_RUN]


def _failing(beats: list[Heartbeat]) -> dict[str, str]:
    causes = {
        beat.job: "It has stopped going round." if _is_silent(beat) else beat.error
        for beat in beats
    }
    return {job: cause for job, cause in causes.items() if cause}


def _is_silent(beat: Heartbeat) -> bool:
    return beat.beat_at < timezone.now() - STOPPED_AFTER
