from django.db import models

from dashboard.projects.models import Project


class Job(models.TextChoices):
    # These see every batch, in order of id; see `batches/queueing.py`.
    ALERTS = "alerts"
    SEARCH = "search"
    REPEATS = "repeats"
    # These see some batches, the newest first.
    MEANING = "meaning"
    JUDGE = "judge"
    # The subject is a channel, or an upload.
    DELIVERY = "delivery"
    IMPORT = "import"
    # These are about the whole project.
    SPANS = "spans"
    REJUDGE = "rejudge", "Stored batches: new verdicts"
    RESCORE = "rescore", "Stored batches: comparing again"
    REINDEX = "reindex", "Stored batches: search and repeats"
    UPGRADE = "upgrade", "Stored batches: upgrade"


# The reasons to walk through a project's stored batches, the most urgent first.
WALKS = (Job.REJUDGE, Job.RESCORE, Job.UPGRADE, Job.REINDEX)


class Due(models.Model):
    """Work that waits. It is written in the transaction that causes it, so a crash loses none."""

    pk = models.CompositePrimaryKey("job", "project", "subject")
    job = models.CharField(max_length=10)
    project = models.ForeignKey(
        Project, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    # The id of what the work is about, or 0 for the project itself.
    subject = models.BigIntegerField()
    # With this, the row stands for all of the project's batches from `subject` to this id.
    through = models.BigIntegerField(null=True)
    # Whether the result is kept from the alert rules.
    is_quiet = models.BooleanField(null=True)
    due_at = models.DateTimeField()
    # Names the claim of the worker that has it, until the lease runs out.
    claim = models.BigIntegerField(null=True)
    leased_until = models.DateTimeField(null=True)
    # Where work of many steps has got to.
    progress = models.TextField(db_default="")

    class Meta:
        indexes = [models.Index(fields=["job", "project", "due_at"], name="due_by_time")]
        constraints = [
            # Ranges do not overlap, so a job has at most one without an end: its cursor.
            models.UniqueConstraint(
                fields=["job", "project", "through"],
                condition=models.Q(through__isnull=False),
                name="one_cursor",
            )
        ]

    @property
    def last(self) -> int:
        return self.subject if self.through is None else self.through


class Upgrade(models.Model):
    """A version of the comparers whose walks have been started, so that none starts twice."""

    version = models.SmallIntegerField(primary_key=True)
