"""No table here holds a prompt or an answer: a message reads them from the batch as it is sent."""

from datetime import datetime, timedelta

import msgspec
from django.db import models
from django.utils import timezone

from dashboard.alerts.conditions import CONDITIONS
from dashboard.alerts.conditions.base import Condition
from dashboard.alerts.decision import State, wake_time
from dashboard.batches.models import Batch
from dashboard.common.db import ExactJSONField, query, sql_time, to_json
from dashboard.common.limits import LABEL_CHARACTERS
from dashboard.common.times import from_seconds
from dashboard.projects.models import Project
from diversity.records import DEFAULT_DOMAIN


class Ledger(models.Model):
    """How far the rules have got in a project, and how its messages have fared."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    # A project has one writer at a time, so a due batch up to this id is one judged anew.
    newest_batch = models.BigIntegerField(default=0)
    # Kept apart from the messages, so that it does not fall when they are deleted.
    failed_deliveries = models.BigIntegerField(default=0)


class Rule(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="rules")
    name = models.CharField(max_length=100)
    kind = models.CharField(max_length=20)
    parameters = ExactJSONField(default=dict)
    # Blank means every domain, each by itself.
    domain = models.CharField(max_length=LABEL_CHARACTERS, blank=True)
    remind_minutes = models.PositiveIntegerField(null=True, blank=True)
    is_enabled = models.BooleanField(default=True)
    # Empty means every channel, later ones too. So the last stays here when it is removed.
    channel_ids = ExactJSONField(default=list, blank=True)

    def __str__(self) -> str:
        return self.name

    @property
    def condition(self) -> Condition:
        return CONDITIONS[self.kind].from_stored(self.parameters)

    @property
    def reminder_interval(self) -> timedelta | None:
        return timedelta(minutes=self.remind_minutes) if self.remind_minutes else None

    def reaches(self, channel: "Channel") -> bool:
        return not self.channel_ids or channel.pk in self.channel_ids

    def needs(self, channel: "Channel") -> bool:
        return list(self.channel_ids) == [channel.pk]


class Watch(models.Model):
    """What one rule knows of one domain."""

    rule = models.ForeignKey(Rule, models.CASCADE, related_name="watches", db_index=False)
    domain = models.CharField(max_length=LABEL_CHARACTERS)
    # Read by `load_state`.
    state = ExactJSONField(default=list)
    # When time alone could change the decision.
    wake_at = models.DateTimeField(null=True, db_index=True)
    # Here and not on the alert, so that a mute covers the alerts that follow it too.
    muted_until = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["rule", "domain"], name="one_watch")]

    def load_state(self) -> State:
        return State.from_json(self.state) if self.state else State()

    def store_state(self, state: State) -> None:
        wake = wake_time(self.rule.condition, state)
        # Rounded up, so that the time has surely come when the worker looks.
        wake_at = None if wake is None else sql_time(from_seconds(wake) + timedelta(microseconds=1))
        # A step writes many watches while ingest waits, and the ORM takes ten times as long.
        values = [to_json(msgspec.to_builtins(state)), wake_at, self.pk]
        query("UPDATE alerts_watch SET state = %s, wake_at = %s WHERE id = %s", values)


class AlertQuerySet(models.QuerySet["Alert"]):
    def open(self) -> "AlertQuerySet":
        return self.filter(resolved_at=None)

    def with_mutes(self) -> "AlertQuerySet":
        return self.select_related("watch").defer("watch__state")


class Alert(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="alerts", db_index=False)
    # Null once the rule is deleted; the copies below still say what it was.
    watch = models.ForeignKey(Watch, models.SET_NULL, null=True, related_name="alerts")
    rule_name = models.CharField(max_length=100)
    kind = models.CharField(max_length=20)
    parameters = ExactJSONField(default=dict)
    domain = models.CharField(max_length=LABEL_CHARACTERS)

    # How bad it was at the start, and how bad it is now.
    cause = models.TextField()
    summary = models.TextField()
    batch_count = models.BigIntegerField(default=0)
    # It opened soon after the one before it.
    is_recurring = models.BooleanField(default=False)
    # Such batches are usual in the domain, and they became more frequent.
    is_rise = models.BooleanField(default=False)
    # The batch that opened it arrived long after its own time.
    is_late = models.BooleanField(default=False)

    opened_at = models.DateTimeField()
    acknowledged_at = models.DateTimeField(null=True)
    resolved_at = models.DateTimeField(null=True)
    resolution = models.TextField(blank=True)
    # When the outbox is next to look whether the channels know all that they should.
    review_at = models.DateTimeField(null=True)

    objects = AlertQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["watch"], condition=models.Q(resolved_at=None), name="one_open_alert"
            )
        ]
        indexes = [
            # The list, newest first.
            models.Index(fields=["project", "opened_at", "id"], name="alert_by_project"),
            # The banner on every page.
            models.Index(
                fields=["project", "opened_at", "id"],
                condition=models.Q(resolved_at=None),
                name="alert_open",
            ),
            models.Index(
                fields=["review_at"],
                condition=models.Q(review_at__isnull=False),
                name="alert_to_review",
            ),
        ]

    def __str__(self) -> str:
        is_named = self.domain != DEFAULT_DOMAIN
        return f"{self.rule_name} in {self.domain}" if is_named else self.rule_name

    @property
    def state(self) -> str:
        return "resolved" if self.resolved_at else "open"

    @property
    def condition(self) -> Condition:
        return CONDITIONS[self.kind].from_stored(self.parameters)

    @property
    def metric(self) -> str:
        """The measure that its chart draws."""
        is_of_collapses = self.is_rise and self.condition.metric == "vendi"
        return "rate" if is_of_collapses else self.condition.metric

    @property
    def muted_until(self) -> datetime | None:
        until = self.watch.muted_until if self.watch else None
        return until if until and until > timezone.now() else None


class AlertBatch(models.Model):
    """A batch that belongs to an alert. The batch may since have been deleted."""

    pk = models.CompositePrimaryKey("alert", "batch")
    alert = models.ForeignKey(Alert, models.CASCADE, related_name="members", db_index=False)
    batch = models.ForeignKey(Batch, models.DO_NOTHING, related_name="+", db_constraint=False)


class Action(models.Model):
    """Something that a person or a token did to an alert."""

    class Kind(models.TextChoices):
        ACKNOWLEDGED = "acknowledged"
        RESOLVED = "resolved"
        MUTED = "muted"
        UNMUTED = "unmuted"
        NOTED = "noted"

    alert = models.ForeignKey(Alert, models.CASCADE, related_name="actions")
    kind = models.CharField(max_length=20, choices=Kind)
    actor = models.CharField(max_length=200)
    note = models.TextField(blank=True)
    at = models.DateTimeField()
    until = models.DateTimeField(null=True)


class ChannelManager(models.Manager["Channel"]):
    def get_queryset(self) -> models.QuerySet["Channel"]:
        return super().get_queryset().filter(is_removed=False)


class Channel(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="channels")
    kind = models.CharField(max_length=20)
    name = models.CharField(max_length=100)
    # Both are secrets: whoever knows a chat webhook's address can post to it.
    target = models.TextField()
    secret = models.CharField(max_length=100, blank=True)
    includes_text = models.BooleanField(default=False)
    is_paused = models.BooleanField(default=False)
    # A removed channel keeps only its name, for the timelines of old alerts.
    is_removed = models.BooleanField(default=False)

    # The receiver has said that it is gone. A test that succeeds brings it back.
    is_disabled = models.BooleanField(default=False)
    last_attempt_at = models.DateTimeField(null=True)
    last_result = models.TextField(blank=True)
    is_failing = models.BooleanField(default=False)
    # Not even a new alert goes before this, since the receiver's rate limit forbids it.
    rests_until = models.DateTimeField(null=True)

    objects = ChannelManager()
    with_removed = models.Manager["Channel"]()

    def __str__(self) -> str:
        return f"{self.name} (removed)" if self.is_removed else self.name

    @property
    def is_on(self) -> bool:
        return not (self.is_paused or self.is_disabled)

    @property
    def state(self) -> str:
        if self.is_paused:
            return "paused"
        if self.is_disabled or self.is_failing:
            return "switched off" if self.is_disabled else "failing"
        return "working" if self.last_attempt_at else "not used yet"


class Message(models.Model):
    """A message about one alert to one channel. At most one is pending for each such pair."""

    class Kind(models.TextChoices):
        FIRING = "firing"
        REMINDER = "reminder"
        RESOLVED = "resolved"

    class State(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        # It was no longer needed, after attempts that failed or before any.
        FAILED = "failed"
        SKIPPED = "skipped"

    # The same on every attempt, so that a receiver can drop a repeat.
    uid = models.CharField(max_length=40)
    # Messages that go out as one have the `uid` of the first here, from before the first attempt.
    group = models.CharField(max_length=40, null=True)  # noqa: DJ001
    channel = models.ForeignKey(Channel, models.CASCADE, related_name="messages")
    alert = models.ForeignKey(Alert, models.CASCADE, related_name="messages")
    kind = models.CharField(max_length=20, choices=Kind)
    created_at = models.DateTimeField()
    # As the alert had them then, so that a retry says the same.
    summary = models.TextField()
    batch_count = models.BigIntegerField()

    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    attempts = models.IntegerField(default=0)
    last_attempt_at = models.DateTimeField(null=True)
    last_result = models.TextField(blank=True)
    is_refused = models.BooleanField(default=False)
    # An attempt is under way, or one ended without an answer.
    may_have_arrived = models.BooleanField(default=False)

    class Meta:
        indexes = [
            # Each channel's queue.
            models.Index(
                fields=["channel", "id"],
                condition=models.Q(state="pending"),
                name="message_pending",
            )
        ]


class Notice(models.Model):
    """The last thing that a channel, at its present address, was told of an alert."""

    pk = models.CompositePrimaryKey("alert", "channel")
    alert = models.ForeignKey(Alert, models.CASCADE, related_name="+", db_index=False)
    channel = models.ForeignKey(Channel, models.CASCADE, related_name="notices")
    kind = models.CharField(max_length=20, choices=Message.Kind)
    at = models.DateTimeField()
