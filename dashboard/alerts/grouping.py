"""Chooses what a channel is sent next: the most urgent message, and those that can go with it.

The messages about one rule and domain keep their order, so that the last word on a problem is
true. Between problems, what is new goes first.
"""

from collections.abc import Hashable
from datetime import datetime
from typing import NamedTuple

from django.db.models import QuerySet

from dashboard.alerts.channels import TRANSPORTS
from dashboard.alerts.models import Channel, Message

LARGEST_GROUP = 1_000


class _Waiting(NamedTuple):
    pk: int
    kind: str
    uid: str
    group: str | None
    created_at: datetime
    last_attempt_at: datetime | None


class _Line(NamedTuple):
    """The first of the messages that wait about one rule and domain."""

    head: _Waiting
    holds_up_news: bool = False

    @property
    def is_news(self) -> bool:
        return self.head.kind == Message.Kind.FIRING and self.head.last_attempt_at is None

    @property
    def turn(self) -> tuple[float, ...]:
        head = self.head
        if self.is_news:
            return 0, -head.created_at.timestamp(), head.pk
        if head.last_attempt_at is None:
            return 1 if self.holds_up_news else 2, 0, head.pk
        return 3, head.last_attempt_at.timestamp(), head.pk


def pending(channel: Channel) -> QuerySet[Message]:
    return channel.messages.filter(state=Message.State.PENDING).order_by("pk")


def has_news(channel: Channel) -> bool:
    """Whether an alert waits of which the channel has had no word."""
    return any(line.is_news for line in _lines(channel))


def take(channel: Channel) -> list[Message]:
    """Return the messages that go out next, as one, as they stood before this attempt.

    Their group is written first, so that a retry or another worker sends the same. The caller
    holds the project.
    """
    lines = _lines(channel)
    if not lines:
        return []
    first = min(lines, key=lambda line: line.turn).head
    waiting = pending(channel).select_related("alert")
    if not first.group:
        may_gather = TRANSPORTS[channel.kind].gathers and first.last_attempt_at is None
        others = [line.head.pk for line in lines if may_gather and _can_join(line.head, first)]
        waiting.filter(pk__in=[first.pk, *others[:LARGEST_GROUP]]).update(group=first.uid)
    group = waiting.filter(group=first.group or first.uid)
    messages = list(group)
    group.update(may_have_arrived=True)
    return messages


def _lines(channel: Channel) -> list[_Line]:
    lines: dict[Hashable, _Line] = {}
    by_alert = pending(channel).order_by("alert")
    for watch, domain, *row in by_alert.values_list(
        "alert__watch", "alert__domain", *_Waiting._fields
    ):
        message, problem = _Waiting._make(row), (watch, domain)
        if problem not in lines:
            lines[problem] = _Line(message)
        elif message.kind == Message.Kind.FIRING:
            lines[problem] = lines[problem]._replace(holds_up_news=True)
    return list(lines.values())


def _can_join(message: _Waiting, first: _Waiting) -> bool:
    return message.kind == first.kind and not message.group and not message.last_attempt_at
