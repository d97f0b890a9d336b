"""Loads and stores what a rule knows of a domain."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from dashboard.alerts import decision
from dashboard.alerts.decision import State
from dashboard.alerts.models import Watch


def state_of(watch: Watch) -> State:
    return State.from_json(watch.state) if watch.state else State()


def store(states: Sequence[tuple[Watch, State]]) -> None:
    for watch, state in states:
        wake = decision.wake_time(watch.rule.condition, state)
        # Rounded up, so that the time has surely come when the worker looks.
        wake_at = None if wake is None else moment(wake) + timedelta(microseconds=1)
        Watch.objects.filter(pk=watch.pk).update(state=state, wake_at=wake_at)


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
