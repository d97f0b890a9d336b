"""What people do to an alert, from its page or through the API."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.utils import timezone

from dashboard.alerts import decision, outbox
from dashboard.alerts.models import Action, Alert

NOTE_CHARACTERS = 2_000
LONGEST_MUTE_MINUTES = 30 * 24 * 60
_DOUBLE_CLICK = timedelta(seconds=10)


def add_note(alert: Alert, actor: str, note: str) -> None:
    if note:
        with _changing(alert) as now:
            latest = alert.actions.filter(at__gte=now - _DOUBLE_CLICK).order_by("-pk")
            noted = Action.Kind.NOTED, actor, note
            if latest.values_list("kind", "actor", "note").first() != noted:
                _record(alert, *noted, now)


def acknowledge(alert: Alert, actor: str, note: str = "") -> None:
    """Say that someone has it in hand, which stops the reminders."""
    with _changing(alert) as now:
        if alert.acknowledged_at:
            add_note(alert, actor, note)
            return
        _record(alert, Action.Kind.ACKNOWLEDGED, actor, note, now)
        alert.acknowledged_at = alert.review_at = now
        alert.save()
        outbox.reconcile(alert.project, now)


def resolve(alert: Alert, actor: str, note: str = "") -> None:
    """Close the alert. Its rule starts afresh in the domain, so only new batches raise another."""
    with _changing(alert) as now:
        if alert.resolved_at:
            add_note(alert, actor, note)
            return
        _record(alert, Action.Kind.RESOLVED, actor, note, now)
        close(alert, f"Resolved by {actor}", now)


def close(alert: Alert, resolution: str, now: datetime) -> None:
    """Resolve an alert that its rule has not. The caller holds the project."""
    alert.resolved_at, alert.review_at = max(now, alert.opened_at), now
    alert.resolution = resolution
    alert.save()
    if watch := alert.watch:
        watch.store_state(
            decision.closed(watch.rule.condition, watch.load_state(), now.timestamp())
        )
    outbox.reconcile(alert.project, now)


def mute(alert: Alert, actor: str, minutes: int, note: str = "") -> None:
    """Announce nothing new for this rule and domain for a time. Zero minutes ends a mute."""
    with _changing(alert) as now:
        until = now + timedelta(minutes=minutes) if minutes else None
        _record(alert, Action.Kind.MUTED if until else Action.Kind.UNMUTED, actor, note, now, until)
        if watch := alert.watch:
            watch.muted_until = until
            watch.save(update_fields=["muted_until"])
            outbox.review(alert.project)


@contextmanager
def _changing(alert: Alert) -> Iterator[datetime]:
    with alert.project.writing():
        alert.refresh_from_db()
        yield timezone.now()


def _record(
    alert: Alert, kind: str, actor: str, note: str, at: datetime, until: datetime | None = None
) -> None:
    alert.actions.create(kind=kind, actor=actor, note=note, at=at, until=until)
