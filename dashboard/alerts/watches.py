"""Loads and stores what a rule knows of a domain."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import msgspec

from dashboard.alerts import decision
from dashboard.alerts.decision import State
from dashboard.alerts.models import Watch
from dashboard.common.db import query, sql_time, to_json


def state_of(watch: Watch) -> State:
    return State.from_json(watch.state) if watch.state else State()


def store(states: Sequence[tuple[Watch, State]]) -> None:
    for watch, state in states:
        wake = decision.wake_time(watch.rule.condition, state)
        # Rounded up, so that the time has surely come when the worker looks.
        wake_at = None if wake is None else sql_time(moment(wake) + timedelta(microseconds=1))
        # A step writes many watches while ingest waits, and the ORM takes ten times as long.
        values = [to_json(msgspec.to_builtins(state)), wake_at, watch.pk]
        query("UPDATE alerts_watch SET state = %s, wake_at = %s WHERE id = %s", values)


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
