from django.db import models
from django.utils import timezone

from dashboard.common.db import ExactJSONField
from dashboard.common.limits import LABEL_CHARACTERS
from dashboard.projects import heartbeats
from dashboard.projects.models import Project


class Import(models.Model):
    """Files that are imported together, by the command or on the Import page."""

    class State(models.TextChoices):
        RECEIVING = "receiving", "Uploading"
        CHECKING = "checking", "Reading"
        READY = "ready", "Previewed"
        WAITING = "waiting"
        IMPORTING = "importing"
        DONE = "done"
        STOPPED = "stopped"
        FAILED = "failed"
        UNDOING = "undoing"
        UNDONE = "undone"

    UNFINISHED = (State.RECEIVING, State.CHECKING, State.READY, State.WAITING, State.IMPORTING)
    UNDOABLE = (State.DONE, State.STOPPED, State.FAILED)

    project = models.ForeignKey(Project, models.CASCADE, related_name="imports")
    name = models.CharField(max_length=LABEL_CHARACTERS)
    # The name and the size of each. They are uploaded as one stream, in this order.
    files = ExactJSONField(default=list)
    size = models.BigIntegerField()
    # With the names and the sizes, it tells that files chosen again are the same ones.
    version = models.CharField(max_length=LABEL_CHARACTERS, blank=True)
    is_from_command = models.BooleanField(default=False)
    is_quiet = models.BooleanField("opens no alerts", default=False)
    choices = ExactJSONField(default=dict)
    # Equal for files with the same columns, which are offered the same choices.
    columns_hash = models.BigIntegerField(null=True)

    state = models.CharField(max_length=10, choices=State, default=State.RECEIVING)
    started_at = models.DateTimeField(default=timezone.now)
    touched_at = models.DateTimeField(default=timezone.now)
    received = models.BigIntegerField(default=0)
    # What is being done, and how many bytes' worth of that is done.
    stage = models.CharField(max_length=20, blank=True)
    position = models.BigIntegerField(default=0)

    # It holds texts, so it is kept only until the import starts.
    preview = ExactJSONField(default=dict)
    notes = ExactJSONField(default=list)
    counts = ExactJSONField(default=dict)
    skips = ExactJSONField(default=dict)

    class Meta:
        db_table = "transfer_upload"

    @property
    def is_unfinished(self) -> bool:
        return self.state in self.UNFINISHED

    @property
    def is_under_way(self) -> bool:
        return self.state in ("receiving", "checking", "importing", "undoing")

    @property
    def has_ended(self) -> bool:
        return self.state in self.UNDOABLE or self.is_interrupted

    @property
    def is_interrupted(self) -> bool:
        """A command that is killed cannot say so, but it stops noting its progress."""
        is_silent = self.touched_at < timezone.now() - heartbeats.STOPPED_AFTER
        return self.is_from_command and self.state == self.State.IMPORTING and is_silent

    @property
    def percent(self) -> int:
        done = self.received if self.state == self.State.RECEIVING else self.position
        return 100 * done // max(self.size, 1)


class Slice(models.Model):
    """A part of an upload. It is a row because the worker may not share the server's disk."""

    upload = models.ForeignKey(Import, models.CASCADE, related_name="slices", db_index=False)
    offset = models.BigIntegerField()
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["upload", "offset"], name="one_slice")]


class RejectedRecord(models.Model):
    upload = models.ForeignKey(Import, models.CASCADE, related_name="rejections", db_index=False)
    # The file's position among those of the import.
    file = models.IntegerField(default=0)
    line = models.BigIntegerField()
    cause = models.TextField()

    class Meta:
        # An import's rejections in the order they were found.
        indexes = [models.Index(fields=["upload", "id"], name="rejection_by_upload")]

    @property
    def file_name(self) -> str:
        return str(self.upload.files[self.file][0])


class ImportedFile(models.Model):
    """A file through all its versions. See `duplicates/versions.py`."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    name = models.CharField(max_length=LABEL_CHARACTERS)


class ImportedBatch(models.Model):
    """What a file last said of a batch. It holds only hashes."""

    file = models.ForeignKey(ImportedFile, models.CASCADE, related_name="batches", db_index=False)
    uid = models.CharField(max_length=24)
    # The import that first met it in this file.
    import_id = models.BigIntegerField()
    number = models.BigIntegerField()
    digest = models.BigIntegerField(db_index=True)
    task = models.BigIntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["file", "uid"], name="one_imported_batch")]


class ReplacedBatch(models.Model):
    """A batch as it was before an import replaced it. It goes with the batch's texts."""

    upload = models.ForeignKey(Import, models.CASCADE, related_name="replaced")
    uid = models.CharField(max_length=24, db_index=True)
    record = ExactJSONField()
    digest = models.BigIntegerField()
    # The rows of `ImportedBatch` for it: their ids, digests and tasks.
    marks = ExactJSONField()


class ReaderChange(models.Model):
    """A migration adds one when tables come to be read differently. See `earlier_readers.py`."""

    # The newest batch at that time, in any project.
    last_batch_id = models.BigIntegerField()
