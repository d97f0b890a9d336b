"""Adds, changes, tests and removes channels."""

import re
import secrets
from collections.abc import Iterable
from itertools import chain, count

from django.utils import timezone

from dashboard.alerts import delivery, grouping, message_text, outbox
from dashboard.alerts.channels import TRANSPORTS
from dashboard.alerts.channels.base import Gone
from dashboard.alerts.models import Channel, Message, Rule
from dashboard.common.values import storable
from dashboard.projects import audit_log
from dashboard.projects.models import Project
from dashboard.work import queue
from dashboard.work.models import Job

CHANNELS_A_PROJECT = 20
_LABEL_CHARACTERS = 95


def add(
    project: Project,
    kind: str,
    target: str,
    name: str = "",
    includes_text: bool = False,
    *,
    by: audit_log.Author = None,
    seed: bytes | None = None,
) -> Channel:
    """Add a channel, and tell it of the open alerts. Raises ValueError with the cause."""
    transport = TRANSPORTS[kind]
    target = transport.read_target(target)
    secret = transport.new_secret(seed or secrets.token_bytes(32))
    with project.writing():
        if secret and (made_before := project.channels.filter(secret=secret).first()):
            return made_before
        _refuse_twin(project, kind, target)
        if project.channels.count() >= CHANNELS_A_PROJECT:
            raise ValueError(f"The project has reached its limit of {CHANNELS_A_PROJECT} channels.")
        channel = project.channels.create(
            kind=kind,
            name=_name(name, kind, target, project.channels.all()),
            target=target,
            secret=secret,
            includes_text=includes_text,
        )
        audit_log.record(by, project, "channels", f"Added the channel “{channel.name}”.")
        outbox.review(project)
    return channel


def edit(channel: Channel, target: str, name: str, includes_text: bool) -> None:
    """Change a channel. A blank target keeps its address. Raises ValueError with the cause."""
    target = target.strip() and TRANSPORTS[channel.kind].read_target(target)
    with channel.project.writing():
        _reload(channel)
        is_moved = target not in ("", channel.target)
        if is_moved:
            _refuse_twin(channel.project, channel.kind, target)
            label = TRANSPORTS[channel.kind].label(channel.target)[:_LABEL_CHARACTERS]
            # It was named after its address.
            if re.fullmatch(rf"{re.escape(label)}( \(?\d+\)?)?", name):
                name = ""
            channel.target = target
            channel.is_disabled = channel.is_failing = False
            channel.last_attempt_at, channel.last_result = None, ""
        others = channel.project.channels.exclude(pk=channel.pk)
        channel.name = _name(name, channel.kind, channel.target, others)
        channel.includes_text = includes_text
        channel.save()
        if is_moved:
            _forget_what_it_was_told(channel, "The channel got a new address.")
            _start_again(channel)


def pause(channel: Channel) -> None:
    """Send nothing until it is resumed."""
    with channel.project.writing():
        Channel.objects.filter(pk=channel.pk).update(is_paused=True)
        outbox.review(channel.project)


def resume(channel: Channel) -> None:
    with channel.project.writing():
        Channel.objects.filter(pk=channel.pk).update(is_paused=False)
        _start_again(channel)


def send_test(channel: Channel) -> delivery.Attempt:
    """Send a test now, past the queue. Success revives the channel and ends its back-off."""
    outcome = delivery.attempt(channel, message_text.for_test(channel))
    with channel.project.writing():
        row = Channel.objects.filter(pk=channel.pk, target=channel.target)
        if not row.update(**outcome.as_last_result(timezone.now())):
            return outcome
        if outcome.failure is None:
            row.update(is_disabled=False)
            _start_again(channel)
        if isinstance(outcome.failure, Gone):
            row.update(is_disabled=True)
            outbox.review(channel.project)
    return outcome


def remove(channel: Channel) -> list[Rule]:
    """Remove a channel and its secrets. Returns the rules that now go nowhere."""
    project = channel.project
    with project.writing():
        queue.remove(Job.DELIVERY, project, [channel.pk])
        _forget_what_it_was_told(channel, "The channel was removed.")
        Channel.objects.filter(pk=channel.pk).update(is_removed=True, target="", secret="")
        for rule in project.rules.all():
            if channel.pk in rule.channel_ids and len(rule.channel_ids) > 1:
                rule.channel_ids.remove(channel.pk)
                rule.save(update_fields=["channel_ids"])
        return [rule for rule in project.rules.order_by("pk") if rule.needs(channel)]


def describe_removal(channel: Channel, stranded: list[Rule]) -> str:
    left = [f"The rule “{rule.name}” named no other, so it goes nowhere now." for rule in stranded]
    return " ".join([f"Removed the channel “{channel.name}”.", *left])


def _reload(channel: Channel) -> None:
    channel.refresh_from_db()
    if channel.is_removed:
        raise ValueError("The channel has been removed.")


def _name(name: str, kind: str, target: str, others: Iterable[Channel]) -> str:
    """All Slack channels share a host, so a name that is made from one gets a number."""
    if given := storable(name).strip():
        return given[:100]
    label, taken = TRANSPORTS[kind].label(target)[:_LABEL_CHARACTERS], {c.name for c in others}
    names = chain([label], (f"{label} ({number})" for number in count(2)))
    return next(each for each in names if each not in taken)


def _refuse_twin(project: Project, kind: str, target: str) -> None:
    if project.channels.filter(kind=kind, target=target).exists():
        raise ValueError("The project has this channel already, and would be told twice.")


def _forget_what_it_was_told(channel: Channel, why: str) -> None:
    channel.notices.all().delete()
    grouping.pending(channel).update(state=Message.State.SKIPPED, last_result=why)


def _start_again(channel: Channel) -> None:
    Channel.objects.filter(pk=channel.pk).update(rests_until=None)
    outbox.review(channel.project)
    if grouping.pending(channel).exists():
        outbox.wake(channel.project, [channel.pk])
