from django.db import models

from dashboard.common.limits import LABEL_CHARACTERS
from dashboard.projects.models import Project


class ScorerStatus(models.Model):
    """The one row through which the worker tells the pages what its model is doing."""

    # Blank until the model has loaded.
    method = models.CharField(max_length=LABEL_CHARACTERS, blank=True)
    problem = models.TextField(blank=True)
    retry_at = models.DateTimeField(null=True)


class Sweep(models.Model):
    """A pass over a project's batches, newest first, that a restart does not lose."""

    class Kind(models.TextChoices):
        REJUDGE = "rejudge"
        RESCORE = "rescore"

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    kind = models.CharField(max_length=10, choices=Kind)
    # The last batch that it has passed.
    reached_time = models.DateTimeField(null=True)
    reached_id = models.BigIntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "kind"], name="one_sweep")]
