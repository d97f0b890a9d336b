"""What a message says, in words that every kind of channel shares."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from django.utils import timezone

from dashboard.alerts import batch_summary, causes
from dashboard.alerts.decision import QUIET_MINUTES
from dashboard.alerts.models import Alert, Channel, Message
from dashboard.batches import canonical
from dashboard.common.links import absolute_url
from dashboard.common.names import named

TEXT_CHARACTERS = 10_000
# A list of alerts keeps within what every chat takes as one text.
LIST_CHARACTERS = 2_600


@dataclass(frozen=True)
class MessageText:
    uid: str
    # A `Message.Kind`, or "test".
    kind: str
    created_at: datetime
    project: str
    title: str
    summary: str
    # What happened, in sentences.
    body: str
    url: str
    # None in a test, and in a list of alerts.
    alert: Alert | None = None
    batches: int = 0
    estimated: int = 0
    # The likeliest cause and what to try, which `body` has too.
    cause: str = ""
    # The prompt and the answer of one batch; empty unless the channel opts in.
    texts: dict[str, str] = field(default_factory=dict)

    @property
    def is_resolved(self) -> bool:
        return self.kind == Message.Kind.RESOLVED

    @property
    def link_text(self) -> str:
        return "Open the alert" if self.alert else "Open the alerts"


def new_uid() -> str:
    return f"msg_{secrets.token_hex(12)}"


def for_messages(messages: Sequence[Message], channel: Channel) -> MessageText:
    """Word the messages of one kind that go out as one."""
    return _for_several(messages, channel) if len(messages) > 1 else _for_one(messages[0], channel)


def for_test(channel: Channel) -> MessageText:
    project = channel.project
    summary = "This channel works, and the project's alerts will arrive here"
    return MessageText(
        uid=new_uid(),
        kind="test",
        created_at=timezone.now(),
        project=project.slug,
        title=_one_line(f"Test from Diversity Dashboard ({project.name})"),
        summary=summary,
        body=f"{summary}.",
        url=absolute_url("alerts", project.slug),
    )


def _for_one(message: Message, channel: Channel) -> MessageText:
    alert, slug = message.alert, channel.project.slug
    wants_text = channel.includes_text and message.kind != Message.Kind.RESOLVED
    batches = batch_summary.of([alert], message.batch_count)
    cause = _one_line(str(_explanation(message) or ""))
    return MessageText(
        uid=message.uid,
        kind=message.kind,
        created_at=message.created_at,
        project=slug,
        title=_one_line(f"{message.kind.capitalize()}: {alert} ({channel.project.name})"),
        summary=f"{message.summary}. {batches.grades[:-1]}"
        if batches.tells_grades
        else message.summary,
        body="\n".join(filter(None, [_story(message, batches), cause])),
        url=absolute_url("alert", slug, alert.pk),
        alert=alert,
        batches=message.batch_count,
        estimated=batches.estimated,
        cause=cause,
        texts=_texts(alert) if wants_text else {},
    )


def _explanation(message: Message) -> causes.Explanation | None:
    """Go by what was known when the message was written, so that every attempt says the same."""
    is_over = message.kind == Message.Kind.RESOLVED
    return None if is_over else causes.of(message.alert, message.created_at)


def _story(message: Message, batches: batch_summary.BatchSummary) -> str:
    alert = message.alert
    if message.kind == Message.Kind.RESOLVED and alert.resolved_at:
        span = f"Open from {_time(alert.opened_at)} to {_time(alert.resolved_at)}"
        return f"{alert.resolution}. {span}: {message.summary}. {batches}".strip()
    since = min(alert.opened_at, batches.first_at or alert.opened_at)
    usual = batch_summary.day_before(alert, batches.first_at)
    story = _one_line(f"{message.summary}, since {_time(since)}. {usual} {batches}")
    if alert.is_recurring:
        story += (
            f" It came back within {QUIET_MINUTES} minutes, "
            "so it stays open until the domain has recovered and stayed healthy for as long."
        )
    if alert.is_late:
        story += f" This alert is late: its batches arrived only at {_time(alert.opened_at)}."
    return story


def _for_several(messages: Sequence[Message], channel: Channel) -> MessageText:
    first, project = messages[0], channel.project
    alerts = [message.alert for message in messages]
    count = sum(message.batch_count for message in messages)
    batches = batch_summary.of(alerts, count)
    since = min(filter(None, [batches.first_at, *(alert.opened_at for alert in alerts)]))
    summary = f"{len(alerts):,} alerts"
    lead = f"{summary}, the first since {_time(since)}. {batches}".strip()
    return MessageText(
        uid=first.group or first.uid,
        kind=first.kind,
        created_at=first.created_at,
        project=project.slug,
        title=_one_line(f"{first.kind.capitalize()}: {summary} ({project.name})"),
        summary=summary,
        body="\n".join([lead, *_listed(messages)]),
        url=absolute_url("alerts", project.slug),
        batches=count,
    )


def _listed(messages: Sequence[Message]) -> list[str]:
    """Name each alert, under what they have in common, for as long as there is room."""
    by_story: dict[str, list[Message]] = {}
    for message in messages:
        alert = message.alert
        why = f". {alert.resolution}" if message.kind == Message.Kind.RESOLVED else ""
        by_story.setdefault(_one_line(f"{alert.rule_name}{why}:"), []).append(message)
    lines: list[str] = []
    room, left = LIST_CHARACTERS, len(messages)
    for heading, alike in by_story.items():
        for message in alike:
            found = _explanation(message) if len(messages) - left < causes.MOST_IN_A_LIST else None
            cause = f". {found}" if found and found.is_shown else ""
            line = _one_line(f"• {named(message.alert.domain)}: {message.summary}{cause}")
            new = [heading, line] if message is alike[0] else [line]
            room -= sum(len(each) + 1 for each in new)
            if room < 0:
                return [*lines, f"And {left:,} more."]
            lines, left = lines + new, left - 1
    return lines


def _texts(alert: Alert) -> dict[str, str]:
    """Read from the alert's first batch, so that every retry says the same."""
    first = alert.members.select_related("batch").order_by("batch_id").first()
    if first is None or (content := canonical.content_of(first.batch)) is None:
        return {}
    texts = {"prompt": content.prompt, "answer": canonical.promoted_response(first.batch, content)}
    return {name: _cut(text) for name, text in texts.items() if text and not text.isspace()}


def _cut(text: str) -> str:
    return text if len(text) <= TEXT_CHARACTERS else f"{text[: TEXT_CHARACTERS - 1]}…"


def _one_line(text: str) -> str:
    return " ".join("".join(c if c >= " " else " " for c in text).split())


def _time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
