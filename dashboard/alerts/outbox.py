"""Compares what each channel has been told with what is true, and queues what is missing.

Whatever changes an alert, a rule or a channel calls `reconcile` in its own transaction, and so does
each attempt to send. Mutes, pauses and mended channels need nothing more.
"""

from collections.abc import Collection
from datetime import datetime, timedelta

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from dashboard.alerts.message_text import new_uid
from dashboard.alerts.models import Alert, Channel, Ledger, Message, Notice
from dashboard.projects.models import Project
from dashboard.work import queue
from dashboard.work.models import Job

# A short outage of a receiver should not hide a short alert.
NEWS_AFTER_THE_END = timedelta(hours=1)


def reconcile(
    project: Project, now: datetime | None = None, *, opened: Collection[int] = ()
) -> None:
    """Review the alerts whose `review_at` has come. `opened` names those that are new just now."""
    now = now or timezone.now()
    due = project.alerts.filter(review_at__lte=now)
    alerts = list(due.select_related("watch__rule").defer("watch__state").order_by("pk"))
    if not alerts:
        return
    channels = list(project.channels.order_by("pk"))
    told = {(n.alert_id, n.channel_id): n for n in Notice.objects.filter(alert__in=due)}
    waiting = {(m.alert_id, m.channel_id): m for m in _pending().filter(alert__in=due)}
    missing, needless = [], []
    for alert in alerts:
        times = [alert.watch.muted_until] if alert.watch and not alert.resolved_at else []
        for channel in channels:
            notice, message = told.get((alert.pk, channel.pk)), waiting.get((alert.pk, channel.pk))
            kind = _kind_due(alert, channel, notice, message, now, is_new=alert.pk in opened)
            if message and message.kind != kind:
                needless.append(message)
                message = None
            if kind and message is None:
                missing.append(message := _message(alert, channel, kind, now))
            times += [_reminder_time(alert, notice), _last_chance(alert, message)]
        alert.review_at = min((time for time in times if time and time > now), default=None)
    due.update(review_at=None)
    Alert.objects.bulk_update([a for a in alerts if a.review_at], ["review_at"], batch_size=200)
    _withdraw(project, needless)
    Message.objects.bulk_create(missing)
    wake(project, {message.channel_id for message in missing})


def review(project: Project, alerts: QuerySet[Alert] | None = None) -> None:
    """Reconcile these alerts now, or all of which a channel may yet have to hear."""
    if alerts is None:
        waiting = _pending().filter(channel__project=project).values("alert")
        alerts = project.alerts.filter(Q(resolved_at=None) | Q(pk__in=waiting))
    alerts.update(review_at=(now := timezone.now()))
    reconcile(project, now)


def wake(project: Project, channel_ids: Collection[int]) -> None:
    """End the back-off that earlier messages have earned these channels."""
    queue.add(Job.DELIVERY, project, channel_ids)
    due = queue.waiting(Job.DELIVERY, project).filter(subject__in=channel_ids)
    due.update(due_at=timezone.now())


def count_failures(project: Project, count: int) -> None:
    if count:
        ledger = Ledger.objects.filter(project=project)
        ledger.update(failed_deliveries=F("failed_deliveries") + count)


def _kind_due(
    alert: Alert,
    channel: Channel,
    notice: Notice | None,
    waiting: Message | None,
    now: datetime,
    *,
    is_new: bool,
) -> str | None:
    """Return the kind of message that this channel lacks, if any."""
    if notice and alert.resolved_at:
        return None if notice.kind == Message.Kind.RESOLVED else Message.Kind.RESOLVED
    if notice:
        reminder_time = _reminder_time(alert, notice)
        is_due = reminder_time and reminder_time <= now and _is_listening(channel, alert, now)
        return Message.Kind.REMINDER if is_due else None
    # It may have opened an incident, which only this message and then its end can close.
    if waiting and waiting.may_have_arrived:
        return Message.Kind.FIRING
    if alert.resolved_at and not is_new:
        last_chance = _last_chance(alert, waiting)
        if not last_chance or last_chance <= now:
            return None
    return Message.Kind.FIRING if _is_listening(channel, alert, now) else None


def _is_listening(channel: Channel, alert: Alert, now: datetime) -> bool:
    watch = alert.watch
    if watch is None or (watch.muted_until and watch.muted_until > now):
        return False
    return watch.rule.reaches(channel) and channel.is_on


def _reminder_time(alert: Alert, notice: Notice | None) -> datetime | None:
    interval = alert.watch.rule.reminder_interval if alert.watch else None
    is_handled = alert.acknowledged_at or alert.resolved_at
    return notice.at + interval if notice and interval and not is_handled else None


def _last_chance(alert: Alert, message: Message | None) -> datetime | None:
    """Return until when a channel is still told that an alert fired, though it is over."""
    if (
        alert.resolved_at
        and message
        and message.kind == Message.Kind.FIRING
        and not message.is_refused
    ):
        return max(alert.resolved_at, message.created_at) + NEWS_AFTER_THE_END
    return None


def _pending() -> QuerySet[Message]:
    return Message.objects.filter(state=Message.State.PENDING)


def _message(alert: Alert, channel: Channel, kind: str, now: datetime) -> Message:
    return Message(
        uid=new_uid(),
        channel=channel,
        alert=alert,
        kind=kind,
        created_at=now,
        summary=alert.summary,
        batch_count=alert.batch_count,
    )


def _withdraw(project: Project, messages: list[Message]) -> None:
    for message in messages:
        message.state = Message.State.FAILED if message.attempts else Message.State.SKIPPED
    Message.objects.bulk_update(messages, ["state"], batch_size=200)
    # A refusal was counted when it came.
    count_failures(project, sum(bool(each.attempts) and not each.is_refused for each in messages))
