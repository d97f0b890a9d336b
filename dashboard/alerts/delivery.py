"""Sends the queued messages: at least once, each channel in a thread of its own.

A worker claims a channel, so no two send to it at once. If the worker dies, another sends the
same message with the same id.
"""

import logging
import random
import threading
from contextlib import ExitStack, suppress
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.core.exceptions import ObjectDoesNotExist
from django.db import connection
from django.utils import timezone

from dashboard.alerts import grouping, message_text, outbox
from dashboard.alerts.channels import TRANSPORTS
from dashboard.alerts.channels.base import Failure, Gone, Refused, Unanswered
from dashboard.alerts.models import Channel, Message, Notice
from dashboard.common.db import release_connection
from dashboard.projects.models import Project
from dashboard.work import queue
from dashboard.work.models import Job

logger = logging.getLogger(__name__)

LONGEST_BACK_OFF_SECONDS = 300
# Someone has to mend a receiver that refuses, so there is no hurry.
FIRST_BACK_OFF_AFTER_A_REFUSAL_SECONDS = 30
LONGEST_REST_SECONDS = 24 * 3600
# After a message to people, what follows waits this long so as to go out together.
GATHERING_SECONDS = 3
MOST_SENDERS = 40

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
    if not queue.projects_with(Job.DELIVERY):
        return False
    due = list(queue.ready(Job.DELIVERY).values_list("subject", flat=True))
    channels = Channel.objects.filter(pk__in=due, project__is_deleted=False)
    for pk in channels.order_by("is_failing", "pk").values_list("pk", flat=True):
        if pk not in _senders and len(_senders) < MOST_SENDERS:
            # Not a daemon: an orderly exit lets the attempt finish, and so repeats no message.
            _senders[pk] = threading.Thread(target=_run, args=[pk], name="sender", daemon=False)
            _senders[pk].start()
    return False


def drain(channel_id: int) -> None:
    """Send a channel's messages until none is left or one must wait.

    Each message costs one transaction, since under load each waits its turn behind ingest.
    """
    channels = Channel.objects.select_related("project")
    # The channel or its project may be deleted at any time.
    with suppress(ObjectDoesNotExist), ExitStack() as claimed:
        project = channels.get(pk=channel_id).project
        with Project.locked(project.pk):
            claim = claimed.enter_context(queue.claim(Job.DELIVERY, project, subject=channel_id))
            channel = channels.get(pk=channel_id)
            messages = _take_next(channel, claim, timedelta())
        while messages:
            outcome = attempt(channel, message_text.for_messages(messages, channel))
            with project.writing():
                target, channel = channel.target, channels.get(pk=channel_id)
                # What the old address answered says nothing of a new one.
                wait = (
                    _record(channel, messages, outcome) if channel.target == target else timedelta()
                )
                messages = _take_next(channel, claim, wait)


def attempt(channel: Channel, message: message_text.MessageText) -> Attempt:
    release_connection()
    try:
        return Attempt(TRANSPORTS[channel.kind].send(channel, message))
    except Failure as failure:
        return Attempt(str(failure), failure)
    except Exception as error:
        # It must show on the page, and not block the queue for ever.
        logger.exception("Sending to channel %d broke", channel.pk)
        text = f"Sending broke with {type(error).__name__}."
        return Attempt(text, Failure(text))


def back_off(attempts: int, first_seconds: float = 1) -> timedelta:
    """Double the wait each time, with jitter."""
    seconds = min(first_seconds * 2 ** min(attempts - 1, 20), LONGEST_BACK_OFF_SECONDS)
    return timedelta(seconds=seconds * random.uniform(0.75, 1.25))


def _run(channel_id: int) -> None:
    try:
        drain(channel_id)
    except Exception:
        logger.exception("Delivery to channel %d failed and will be tried again", channel_id)
    finally:
        connection.close()


def _take_next(channel: Channel, claim: queue.Claim, wait: timedelta) -> list[Message]:
    """Return what may be sent at once. If that is nothing, give the channel up."""
    now = timezone.now()
    next_time = max(now + wait, channel.rests_until or now)
    if not (channel.is_on and grouping.pending(channel).exists()):
        claim.finish()
    elif next_time > now:
        claim.release(until=next_time)
    # An orderly exit waits for this thread, so it takes no further message then.
    elif claim.held().exists() and threading.main_thread().is_alive():
        return grouping.take(channel)
    return []


def _record(channel: Channel, sent: list[Message], outcome: Attempt) -> timedelta:
    """Write down an attempt, and return the back-off that it calls for."""
    failure, project, now = outcome.failure, channel.project, timezone.now()
    channel.rests_until = now + _rest(channel, failure)
    channel.is_disabled = isinstance(failure, Gone)
    Channel.objects.filter(pk=channel.pk).update(
        rests_until=channel.rests_until,
        is_disabled=channel.is_disabled,
        **outcome.as_last_result(now),
    )
    is_refused = isinstance(failure, Refused)
    outbox.count_failures(project, sum(is_refused and not each.is_refused for each in sent))
    for message in sent:
        message.attempts += 1
        message.last_attempt_at, message.last_result = now, outcome.text
        message.is_refused |= is_refused
        message.may_have_arrived |= isinstance(failure, Unanswered)
    written = ["attempts", "last_attempt_at", "last_result", "is_refused", "may_have_arrived"]
    Message.objects.bulk_update(sent, written, batch_size=100)
    if failure is None:
        _note_arrival(channel, sent, now)
    theirs = project.alerts.filter(pk__in=[message.alert_id for message in sent])
    outbox.review(project, None if channel.is_disabled else theirs)
    if failure is None or grouping.has_news(channel):
        return timedelta()
    return back_off(sent[0].attempts, FIRST_BACK_OFF_AFTER_A_REFUSAL_SECONDS if is_refused else 1)


def _note_arrival(channel: Channel, sent: list[Message], now: datetime) -> None:
    channel.messages.filter(pk__in=[each.pk for each in sent]).update(state=Message.State.SENT)
    Notice.objects.bulk_create(
        [Notice(alert_id=each.alert_id, channel=channel, kind=each.kind, at=now) for each in sent],
        update_conflicts=True,
        unique_fields=["alert", "channel"],
        update_fields=["kind", "at"],
    )


def _rest(channel: Channel, failure: Failure | None) -> timedelta:
    """Return how long the receiver is to be left alone, whatever waits."""
    transport = TRANSPORTS[channel.kind]
    if failure is None:
        return timedelta(
            seconds=GATHERING_SECONDS if transport.gathers else transport.spacing_seconds
        )
    # In this order, because every comparison with NaN is false.
    seconds = max(transport.spacing_seconds, failure.retry_after)
    return timedelta(seconds=min(seconds, LONGEST_REST_SECONDS))
