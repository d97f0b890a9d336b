from django.db import models

from dashboard.projects.models import Project


class Job(models.TextChoices):
    # The subject is a batch.
    ALERTS = "alerts"
    SEARCH = "search"
    MEANING = "meaning"
    JUDGE = "judge"
    REPEATS = "repeats"
    # The subject is a channel, or an upload.
    DELIVERY = "delivery"
    IMPORT = "import"
    # These are about the whole project.
    SPANS = "spans"
    REJUDGE = "rejudge", "Stored batches: new verdicts"
    RESCORE = "rescore", "Stored batches: comparing again"
    REINDEX = "reindex", "Stored batches: search"
    OLD_REPEATS = "oldrepeats", "Stored batches: repeats"


class Due(models.Model):
    """Work that waits. It is written in the transaction that causes it, so a crash loses none."""

    pk = models.CompositePrimaryKey("job", "project", "subject")
    job = models.CharField(max_length=10)
    project = models.ForeignKey(
        Project, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    # The id of what the work is about, or 0 for the project itself.
    subject = models.BigIntegerField()
    due_at = models.DateTimeField()
    # Names the claim of the worker that has it, until the lease runs out.
    claim = models.BigIntegerField(null=True)
    leased_until = models.DateTimeField(null=True)
    # Where work of many steps has got to.
    progress = models.TextField(db_default="")

    class Meta:
        indexes = [models.Index(fields=["job", "project", "due_at"], name="due_by_time")]
