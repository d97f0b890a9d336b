from datetime import timedelta
from functools import cached_property
from typing import Any

from django.db import models
from django.urls import reverse

from dashboard.batches import total_models  # noqa: F401  Django finds models through this module.
from dashboard.batches.calls import Calls
from dashboard.batches.records import Phase, Task
from dashboard.common.db import ExactJSONField
from dashboard.common.limits import LABEL_CHARACTERS
from dashboard.common.names import named
from dashboard.comparers import version
from dashboard.projects.models import Project
from diversity.comparers.base import Overrule

# How long after its own time a batch has to arrive to be late, and to be too old for any alert.
LATE_AFTER, HISTORY_AFTER = timedelta(hours=1), timedelta(days=1)
# Starts the id of a task that is known only by its prompt.
PROMPT_TASK = "prompt-"


def comparers_version() -> int:
    """A function, so that a new version needs no migration."""
    return version.VERSION


class Verdict(models.TextChoices):
    DIVERSE = "diverse"
    CONVERGED = "converged"
    COLLAPSED = "collapsed"
    UNMEASURED = "unmeasured"


# The verdicts of a batch whose students gave one answer.
AGREED = (Verdict.COLLAPSED.value, Verdict.CONVERGED.value)


class Grade(models.TextChoices):
    ALL_RIGHT = "all_right"
    MIXED = "mixed"
    ALL_WRONG = "all_wrong"


UNGRADED = "ungraded"
# The fields of `Batch` that hold its `Calls`, in their order.
CALL_FIELDS = ("right_calls", "wrong_calls", "failed_calls", "cut_off_calls", "undecided")


class Domain(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="domains", db_index=False)
    name = models.CharField(max_length=LABEL_CHARACTERS)
    # Null means the project's threshold.
    meaning_threshold_with_prompt = models.FloatField(null=True, blank=True)
    meaning_threshold_without_prompt = models.FloatField(null=True, blank=True)
    # An owner's overrule of how answers are compared.
    compared_by = models.CharField(max_length=20, blank=True, default="")
    marker = models.CharField(max_length=100, blank=True, default="")
    json_fields = models.CharField(max_length=1000, blank=True, default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_domain")]

    def __str__(self) -> str:
        return named(self.name)

    @cached_property
    def overrule(self) -> Overrule:
        fields = tuple(filter(None, map(str.strip, self.json_fields.split(","))))
        return Overrule(self.compared_by, self.marker, fields)


class Batch(models.Model):
    """One task put to several students. The row is narrow: its texts are in `Content`."""

    class Meaning(models.IntegerChoices):
        NOT_POSSIBLE = 0
        PENDING = 1
        SCORED = 2
        FAILED = 3

    project = models.ForeignKey(Project, models.DO_NOTHING, related_name="batches", db_index=False)
    domain = models.ForeignKey(Domain, models.DO_NOTHING, related_name="batches", db_index=False)
    uid = models.CharField("id", max_length=24)
    source_id = models.CharField("sender's id", max_length=LABEL_CHARACTERS, blank=True)
    # A hash of what was sent, which tells a duplicate from a conflict.
    digest = models.BigIntegerField()
    # True for a Decision Log entry that still waits for its full record.
    is_stand_in = models.BooleanField(default=False)
    timestamp = models.DateTimeField()
    received_at = models.DateTimeField()

    verdict = models.CharField(max_length=10, choices=Verdict)
    vendi_score = models.FloatField()
    collapsed = models.BooleanField()
    # Whether the sender left these two to us. Null if that was not noted; see `rework.py`.
    is_score_ours = models.BooleanField(null=True)
    is_collapsed_ours = models.BooleanField(null=True)
    selected_student = models.CharField(max_length=LABEL_CHARACTERS, blank=True)
    selected_index = models.SmallIntegerField(null=True)
    diversity_threshold = models.FloatField()
    computed_vendi_score = models.FloatField(null=True)
    wording_similarity = models.FloatField(null=True)

    # The version of the comparers that read it. `upkeep/recompare.py` brings old ones up to date.
    comparers_version = models.SmallIntegerField(default=comparers_version, db_default=0)
    # The result of the comparer that applied; null without two usable responses.
    # `comparers.base.Comparison` explains them.
    compared_by = models.CharField(max_length=20, null=True)  # noqa: DJ001
    ideas = models.SmallIntegerField(null=True)
    idea_of = ExactJSONField(null=True)
    # The largest idea's share, and the share that converges. An outdated batch of prose has its
    # mean similarity and the threshold for that.
    agreement = models.FloatField(null=True)
    agreement_needed = models.FloatField(null=True)
    # False for an estimate. Null without ideas, and until an outdated batch is compared again.
    sure = models.BooleanField(null=True)
    # How many usable responses have no idea.
    unread = models.SmallIntegerField(null=True)
    # Where the responses are lists: how many items they hold in all, and how many of the
    # different items were given by one response, by two, and so on.
    items = models.IntegerField(null=True)
    items_by_givers = ExactJSONField(null=True)

    meaning_state = models.SmallIntegerField(choices=Meaning, default=Meaning.NOT_POSSIBLE)
    meaning_similarity = models.FloatField(null=True)
    meaning_vendi_score = models.FloatField(null=True)
    meaning_method = models.CharField(max_length=LABEL_CHARACTERS, blank=True)
    # Why the model cannot read the responses, in a sentence.
    meaning_note = models.TextField(null=True)  # noqa: DJ001
    # What a reader said of the responses: true for "same", false for "different".
    same_meaning = models.BooleanField(null=True)

    # A list by position for each fact in `facts.note` that any response has. Its `correct` is
    # where a response's grade lives: whatever shows or counts grades reads it here.
    facts = ExactJSONField(null=True)
    # `correct` and `reward` in the same form, as they came after the record.
    late_grades = ExactJSONField(null=True)
    grade = models.CharField(max_length=10, choices=Grade, null=True)  # noqa: DJ001
    # In a batch that agrees, the grade of its largest idea or `UNGRADED`. Null if that is `grade`.
    idea_grade = models.CharField(max_length=10, null=True)  # noqa: DJ001
    # The calls by outcome. Null without grades, and until an outdated batch is compared again.
    right_calls = models.SmallIntegerField(null=True)
    wrong_calls = models.SmallIntegerField(null=True)
    failed_calls = models.SmallIntegerField(null=True)
    cut_off_calls = models.SmallIntegerField(null=True)
    undecided = models.SmallIntegerField(null=True)
    sent_task_id = models.CharField(max_length=LABEL_CHARACTERS, null=True)  # noqa: DJ001
    run = models.CharField(max_length=LABEL_CHARACTERS, null=True)  # noqa: DJ001
    step = models.BigIntegerField(null=True)

    # Each response's model, settings and context blocks, as `setup.py` explains.
    setup = ExactJSONField(null=True)
    difficulty = models.CharField(max_length=LABEL_CHARACTERS, blank=True)
    mode = models.CharField(max_length=10, blank=True)
    drop_rate = models.FloatField(null=True)
    # The number of students; null for a bare score.
    size = models.SmallIntegerField(null=True)
    has_responses = models.BooleanField()
    # Equal for equal tasks, and null without one; comparisons pair batches by it.
    prompt_hash = models.BigIntegerField(null=True)
    rerun_of = models.CharField(max_length=LABEL_CHARACTERS, blank=True)
    trace_id = models.CharField(max_length=LABEL_CHARACTERS, blank=True)
    # The import that added it, and whether that was to open no alerts.
    import_id = models.BigIntegerField(null=True)
    is_quiet = models.BooleanField(null=True)
    excerpt = models.TextField(blank=True)
    students = ExactJSONField(default=list)
    # The positions in `students` whose responses are not usable.
    failed = ExactJSONField(default=list)
    tags = ExactJSONField(default=dict)
    # Over the usable responses, as `scoring.Scores` has them. Read them with `from_stored`.
    wording_pairs = models.BinaryField(null=True)
    meaning_pairs = models.BinaryField(null=True)
    # `meaning_pairs` with 1 or 0 where the judge has ruled; null if it ruled on none.
    judged_pairs = models.BinaryField(null=True)

    class Meta:
        verbose_name_plural = "batches"
        constraints = [models.UniqueConstraint(fields=["uid", "project"], name="one_batch")]
        indexes = [
            # Its further columns let a mix of filters, or a sort by score, leave the table unread.
            models.Index(
                fields=[
                    *("project", "timestamp", "id", "vendi_score", "verdict", "domain", "ideas"),
                    *("size", "compared_by", "grade", "mode", "drop_rate", "meaning_vendi_score"),
                    *("difficulty", "step"),
                ],
                name="batch_by_project",
            ),
            # Each serves the newest-first list under the filter in its name.
            models.Index(fields=["project", "verdict", "timestamp", "id"], name="batch_by_verdict"),
            models.Index(fields=["domain", "timestamp", "id"], name="batch_by_domain"),
            models.Index(
                fields=["domain", "verdict", "timestamp", "id"], name="batch_by_domain_verdict"
            ),
            models.Index(
                fields=["project", "difficulty", "timestamp", "id"], name="batch_by_difficulty"
            ),
            models.Index(fields=["project", "mode", "timestamp", "id"], name="batch_by_mode"),
            *(
                models.Index(
                    fields=["project", column, "timestamp", "id"],
                    name=f"batch_by_{column}",
                    condition=models.Q(**{f"{column}__isnull": False}),
                )
                for column in ("grade", "sent_task_id", "prompt_hash", "run", "step", "sure")
            ),
            # The admin's list across projects.
            models.Index(fields=["timestamp", "id"], name="batch_by_time"),
            # Decision Log entries, whose id does not follow from the sender's alone.
            models.Index(
                fields=["source_id"], name="batch_by_entry", condition=models.Q(has_responses=False)
            ),
            # The batches that readers have marked.
            models.Index(
                fields=["project", "same_meaning"],
                name="batch_marked",
                condition=models.Q(same_meaning__isnull=False),
            ),
        ]

    def __str__(self) -> str:
        return f"Batch {self.uid}"

    def get_absolute_url(self) -> str:
        return reverse("batch", args=[self.project.slug, self.uid])

    def forget_meaning(self) -> None:
        self.meaning_state, self.meaning_method = self.Meaning.NOT_POSSIBLE.value, ""
        self.meaning_similarity = self.meaning_vendi_score = self.meaning_pairs = None
        self.meaning_note = self.judged_pairs = None

    def fact(self, name: str) -> list[Any]:
        """Return one of the facts for each position, with None where it is not known."""
        return (self.facts or {}).get(name) or [None] * len(self.students)

    @property
    def calls(self) -> Calls:
        return Calls(*(getattr(self, name) or 0 for name in CALL_FIELDS))

    @property
    def agreed_grade(self) -> str | None:
        return agreed_grade_of(self.verdict, self.idea_grade, self.grade)

    @property
    def task_id(self) -> str | None:
        return task_id_of(self.sent_task_id, self.prompt_hash)

    @property
    def usable_positions(self) -> list[int]:
        """The position in `students` of each row of the similarity matrices."""
        return [position for position in range(self.size or 0) if position not in self.failed]

    @property
    def usable_count(self) -> int | None:
        return None if self.size is None else self.size - len(self.failed)

    @property
    def read_count(self) -> int:
        """How many responses have an idea, in a batch that has ideas."""
        return (self.usable_count or 0) - (self.unread or 0)

    @property
    def is_estimate(self) -> bool:
        return self.sure is False

    @property
    def distinct_items(self) -> int | None:
        return distinct_items_of(self.items_by_givers)

    @property
    def ceiling(self) -> int | None:
        return ceiling_of(self.vendi_score, self.size, len(self.failed))

    @property
    def normalised(self) -> float | None:
        return normalise(self.vendi_score, self.ceiling)

    @property
    def meaning_normalised(self) -> float | None:
        return normalise(self.meaning_vendi_score, self.usable_count)

    @property
    def is_outdated(self) -> bool:
        """Whether earlier comparers read it, so that its result may yet change or be filled in."""
        return self.comparers_version < comparers_version()

    @property
    def has_own_time(self) -> bool:
        return self.timestamp != self.received_at

    @property
    def is_history(self) -> bool:
        """Whether it was too old on arrival to open, join or resolve an alert."""
        return self.received_at - self.timestamp > HISTORY_AFTER


def agreed_grade_of(verdict: str, idea_grade: str | None, grade: str | None) -> str | None:
    """The grade of the answer that a batch agrees on. `ALL_WRONG` makes it agreed and wrong."""
    return (idea_grade or grade or UNGRADED) if verdict in AGREED else None


def task_id_of(sent_id: str | None, prompt_hash: int | None) -> str | None:
    """The sender's name for a task, else one that equal prompts share."""
    if sent_id is None and prompt_hash is not None:
        return PROMPT_TASK + prompt_hash.to_bytes(8, signed=True).hex()
    return sent_id


def distinct_items_of(items_by_givers: list[int] | None) -> int | None:
    return None if items_by_givers is None else sum(items_by_givers)


def ceiling_of(score: float, size: int | None, failed: int) -> int | None:
    """The N of "3.1 of N": the usable responses, unless the sender counted the others too."""
    return size if size is None or score > size - failed + 1e-6 else size - failed


def normalise(score: float | None, ceiling: int | None) -> float | None:
    """Put a Vendi score on a scale from 0 to 1, so that batch sizes can be mixed."""
    if score is None or ceiling is None or ceiling < 2:
        return None
    return min(max((score - 1) / (ceiling - 1), 0.0), 1.0)


class Content(models.Model):
    """Everything in a batch that may hold text. Retention can drop it and keep the batch."""

    batch = models.OneToOneField(Batch, models.DO_NOTHING, primary_key=True, related_name="content")
    prompt = models.TextField(blank=True)
    # The promoted answer, only where it is not the selected phase response.
    response = models.TextField(null=True)  # noqa: DJ001
    extra = ExactJSONField(default=dict)
    phase_responses = ExactJSONField(default=list)
    # These two are outside the batch's identity: each response's final answer as its comparer
    # read it, and the right answers as a late grade gave them.
    finals = ExactJSONField(null=True)
    late_expected = ExactJSONField(null=True)
    # So are these. For each response that was read: the rule, and the span in it or null.
    readings = ExactJSONField(null=True)
    # Where the responses are lists: each different item, and the positions that gave it.
    distinct_items = ExactJSONField(null=True)

    @cached_property
    def phases(self) -> list[Phase]:
        return [Phase.of(fields) for fields in self.phase_responses]

    @cached_property
    def task(self) -> Task:
        return Task.of(self.extra)


class Pruned(models.Model):
    """A pruned batch that had no time of its own, and so would look new if it were sent again."""

    pk = models.CompositePrimaryKey("project", "uid")
    project = models.ForeignKey(
        Project, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    uid = models.CharField(max_length=24)


class Label(models.Model):
    """A student, difficulty or tag that the project has seen. `labels.py` derives the id."""

    id = models.BigIntegerField(primary_key=True)
    project = models.ForeignKey(Project, models.DO_NOTHING, related_name="labels", db_index=False)
    kind = models.CharField(max_length=20)
    name = models.CharField(max_length=LABEL_CHARACTERS)
    value = models.CharField(max_length=LABEL_CHARACTERS, blank=True)

    class Meta:
        # The choices that filters offer.
        indexes = [models.Index(fields=["project", "kind", "name"], name="label_by_kind")]


class BatchLabel(models.Model):
    """An index from a label to its batches in time order, for the student and tag filters."""

    pk = models.CompositePrimaryKey("label", "timestamp", "batch")
    label = models.BigIntegerField()
    timestamp = models.DateTimeField()
    # Rows are found by label, so neither an index on the batch nor a constraint that needs one.
    batch = models.ForeignKey(
        Batch, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
