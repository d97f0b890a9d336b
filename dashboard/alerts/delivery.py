"""Sends the queued messages: at least once, in order, each channel in a thread of its own.

A worker takes a lease on a channel, so no two send to it at once. If the worker dies, the lease
runs out and another sends the same message with the same id.
"""

import logging
import random
import threading
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.core.exceptions import ObjectDoesNotExist
from django.db import connection
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from dashboard.alerts import letters
from dashboard.alerts.channels import TRANSPORTS
from dashboard.alerts.channels.base import Failure, Gone, Refused
from dashboard.alerts.channels.deadline import ATTEMPT_SECONDS
from dashboard.alerts.models import Channel, Ledger, Message
from dashboard.common.db import query, sql_time, write_transaction
from dashboard.common.limits import DATABASE_WAIT_SECONDS

logger = logging.getLogger(__name__)

# Long enough for one attempt, and for the wait to write down how it went.
LEASE = timedelta(seconds=ATTEMPT_SECONDS + DATABASE_WAIT_SECONDS)
GIVE_UP_AFTER = timedelta(hours=24)
LONGEST_BACK_OFF_SECONDS = 300
# Each holds a connection to the database.
MOST_SENDERS = 40

_READY_CHANNELS = """
    SELECT id FROM alerts_channel c
    WHERE (retry_at IS NULL OR retry_at <= %s) AND (leased_until IS NULL OR leased_until <= %s)
    AND EXISTS (SELECT 1 FROM alerts_message WHERE channel_id = c.id AND state = 'pending')
    AND NOT (SELECT is_deleted FROM projects_project WHERE id = c.project_id)
    ORDER BY is_failing, id
"""
_senders: dict[int, threading.Thread] = {}


class Attempt(NamedTuple):
    text: str
    failure: Failure | None = None

    def as_last_result(self, now: datetime) -> dict[str, Any]:
        return {"last_attempt_at": now, "last_result": self.text, "is_failing": bool(self.failure)}


def dispatch() -> bool:
    """The worker's job: start a sender for each channel with a message that may go now."""
    for pk in [pk for pk, thread in _senders.items() if not thread.is_alive()]:
        del _senders[pk]
    for (pk,) in query(_READY_CHANNELS, [sql_time(timezone.now())] * 2):
        if pk not in _senders and len(_senders) < MOST_SENDERS:
            # Not a daemon: an orderly exit lets the attempt finish, and so repeats no message.
            _senders[pk] = threading.Thread(target=_run, args=[pk], name="sender", daemon=False)
            _senders[pk].start()
    return False


def drain(channel_id: int) -> None:
    """Send a channel's messages, oldest first, until none is left or one must wait."""
    lease = _claim(channel_id)
    with suppress(ObjectDoesNotExist):  # The channel or its project has been deleted.
        while lease:
            channel = Channel.objects.select_related("project").get(pk=channel_id)
            lease = _send_oldest(channel, lease)


def attempt(channel: Channel, letter: letters.Letter) -> Attempt:
    try:
        return Attempt(TRANSPORTS[channel.kind].send(channel, letter))
    except Failure as failure:
        return Attempt(str(failure), failure)
    except Exception as error:
        # It must show on the page, and not block the queue for ever.
        logger.exception("Sending to channel %d broke", channel.pk)
        text = f"Sending broke with {type(error).__name__}."
        return Attempt(text, Failure(text))


def back_off(attempts: int, asked_seconds: float = 0) -> timedelta:
    """Double the wait each time, with jitter, but never wait less than the receiver asked."""
    seconds = min(2 ** min(attempts - 1, 20), LONGEST_BACK_OFF_SECONDS) * random.uniform(0.75, 1.25)
    # In this order, because every comparison with NaN is false.
    return timedelta(seconds=min(max(seconds, asked_seconds), GIVE_UP_AFTER.total_seconds()))


def switch_off(channel: Channel, outcome: Attempt) -> None:
    Channel.objects.filter(pk=channel.pk).update(is_disabled=True)
    _give_up(channel, _queue(channel), outcome.text)


def _run(channel_id: int) -> None:
    try:
        drain(channel_id)
    except Exception:
        logger.exception("Delivery to channel %d failed and will be tried again", channel_id)
    finally:
        connection.close()


def _claim(channel_id: int) -> datetime | None:
    with write_transaction():
        now = timezone.now()
        is_free = [~Q(leased_until__gt=now), ~Q(retry_at__gt=now)]
        is_ours = Channel.objects.filter(*is_free, pk=channel_id).update(leased_until=now + LEASE)
    return now + LEASE if is_ours else None


def _queue(channel: Channel) -> QuerySet[Message]:
    return channel.messages.filter(state=Message.State.PENDING).order_by("pk")


def _send_oldest(channel: Channel, lease: datetime) -> datetime | None:
    """Deal with one message. Returns the renewed lease if the next may follow at once."""
    message = _queue(channel).select_related("alert").first()
    reason = _reason_to_skip(message) if message else ""
    outcome = None
    if message and not reason:
        outcome = attempt(channel, letters.for_message(message, channel))
    with channel.project.writing():
        now, wait = timezone.now(), timedelta()
        if message and outcome:
            wait = _record(channel, message, outcome, now)
        elif message:
            skipped = _queue(channel).filter(pk=message.pk)
            skipped.update(state=Message.State.SKIPPED, last_result=reason)
        is_exiting = not threading.main_thread().is_alive()
        renewed = now + LEASE if not (wait or is_exiting) and _queue(channel).exists() else None
        ours = Channel.objects.filter(pk=channel.pk, leased_until=lease)
        is_ours = ours.update(leased_until=renewed, retry_at=now + wait if wait else None)
    return renewed if is_ours else None


def _reason_to_skip(message: Message) -> str:
    alert = message.alert
    others = alert.messages.filter(channel=message.channel_id)
    if message.kind == Message.Kind.RESOLVED and not others.filter(state="sent").exists():
        return "The channel never got the firing message."
    if message.kind == Message.Kind.REMINDER:
        is_handled = alert.acknowledged_at or alert.resolved_at or alert.muted_until
        if is_handled or others.filter(pk__gt=message.pk).exists():
            return "It was out of date by its turn."
    return ""


def _record(channel: Channel, message: Message, outcome: Attempt, now: datetime) -> timedelta:
    """Write down an attempt, and return how long the channel must now wait."""
    Channel.objects.filter(pk=channel.pk).update(**outcome.as_last_result(now))
    row, failure = _queue(channel).filter(pk=message.pk), outcome.failure
    row.update(attempts=F("attempts") + 1, last_attempt_at=now, last_result=outcome.text)
    if failure is None:
        row.update(state=Message.State.SENT)
    elif isinstance(failure, Gone):
        switch_off(channel, outcome)
    elif isinstance(failure, Refused):
        _give_up(channel, row, outcome.text)
    else:
        # A first attempt that comes late, as after a long stop of the worker, still gets retries.
        if message.attempts >= 5 and message.created_at < now - GIVE_UP_AFTER:
            stale = _queue(channel).filter(created_at__lt=now - GIVE_UP_AFTER)
            _give_up(channel, stale, f"Not delivered within a day. {outcome.text}")
        return back_off(message.attempts + 1, failure.retry_after)
    return timedelta(seconds=TRANSPORTS[channel.kind].spacing_seconds)


def _give_up(channel: Channel, messages: QuerySet[Message], reason: str) -> None:
    if count := messages.update(state=Message.State.FAILED, last_result=reason):
        ledger = Ledger.objects.filter(project=channel.project_id)
        ledger.update(failed_deliveries=F("failed_deliveries") + count)
        logger.warning("Gave up on %d message(s) to channel %d: %s", count, channel.pk, reason)
