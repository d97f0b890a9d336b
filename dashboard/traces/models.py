from django.db import models

from dashboard.projects.models import Project


class Inbox(models.Model):
    """What a project has received, for the page that explains an empty result."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    spans = models.BigIntegerField(default=0)
    calls = models.BigIntegerField(default=0)
    calls_without_content = models.BigIntegerField(default=0)
    calls_in_batches = models.BigIntegerField(default=0)
    batches = models.BigIntegerField(default=0)
    last_arrival = models.DateTimeField(null=True)
    problem = models.TextField(blank=True)
    problem_at = models.DateTimeField(null=True)
    # The task, start, end and trace of the latest calls that were alone in their traces, and when
    # such calls last looked like a fan-out.
    lone_calls = models.JSONField(default=list)
    scattered_at = models.DateTimeField(null=True)
    # Rises whenever a worker writes. A worker that finds it changed drops its result.
    turn = models.BigIntegerField(default=0)


class Trace(models.Model):
    """When to look for batches in a trace, and when to drop its spans."""

    pk = models.CompositePrimaryKey("project", "trace_id")
    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    trace_id = models.CharField(max_length=32)
    # Rises with each new span, so it also tells whether one came while the worker was busy.
    received_bytes = models.BigIntegerField()
    # Epoch seconds. `settle_at` is null once the worker has seen every span.
    settle_at = models.FloatField(null=True)
    settle_by = models.FloatField(null=True)
    expire_at = models.FloatField(null=True)
    has_texts = models.BooleanField()

    class Meta:
        indexes = [
            models.Index(
                fields=[moment],
                name=f"trace_{moment}",
                condition=models.Q(**{f"{moment}__isnull": False}),
            )
            for moment in ("settle_at", "expire_at")
        ]


class Span(models.Model):
    pk = models.CompositePrimaryKey("project", "trace_id", "span_id")
    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    trace_id = models.CharField(max_length=32)
    span_id = models.CharField(max_length=16)
    received_at = models.FloatField()
    # The JSON of a `span_facts.Facts` and of its `Texts`. The texts are dropped first.
    facts = models.TextField()
    texts = models.TextField(null=True)  # noqa: DJ001


class Link(models.Model):
    """Says that a trace has calls in a group which is a batch, or which has a batch id."""

    pk = models.CompositePrimaryKey("project", "trace_id", "key")
    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    trace_id = models.CharField(max_length=32)
    key = models.CharField(max_length=210)
    # A hash of the calls from which the batch was last made; null while there is no batch.
    signature = models.BigIntegerField(null=True)

    class Meta:
        indexes = [models.Index(fields=["key", "project"], name="link_by_key")]
