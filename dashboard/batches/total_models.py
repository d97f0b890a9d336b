"""The tables of totals, which `rollups.py` and `step_totals.py` keep in step with the batches."""

from django.db import models

from dashboard.common.limits import LABEL_CHARACTERS
from dashboard.projects.models import Project


class Rollup(models.Model):
    """Totals over `span` seconds from `start`. All are integers, so changes subtract exactly."""

    pk = models.CompositePrimaryKey("project", "scope", "span", "start")
    project = models.ForeignKey(
        Project, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    # A domain's id, or 0 for the whole project.
    scope = models.BigIntegerField()
    span = models.IntegerField()
    start = models.BigIntegerField()

    diverse = models.IntegerField()
    converged = models.IntegerField()
    collapsed = models.IntegerField()
    unmeasured = models.IntegerField()
    meaning_pending = models.IntegerField()
    # The calls of graded batches by outcome, in the order of `Calls`.
    right_calls = models.BigIntegerField(db_default=0)
    wrong_calls = models.BigIntegerField(db_default=0)
    failed_calls = models.BigIntegerField(db_default=0)
    cut_off_calls = models.BigIntegerField(db_default=0)
    undecided_calls = models.BigIntegerField(db_default=0)
    # The rest count measured batches only; sums of scores are in billionths.
    vendi_sum = models.BigIntegerField()
    sized = models.IntegerField()
    ceiling_sum = models.BigIntegerField()
    normalised_sum = models.BigIntegerField()
    meaning_scored = models.IntegerField()
    meaning_vendi_sum = models.BigIntegerField()
    meaning_normalised_sum = models.BigIntegerField()
    # The batches that have ideas, their ideas, and their responses that have one.
    grouped = models.IntegerField(db_default=0)
    ideas_sum = models.BigIntegerField(db_default=0)
    grouped_answers = models.BigIntegerField(db_default=0)
    # The batches whose ideas are sure or an estimate, and those with such a response.
    sure = models.IntegerField(db_default=0)
    estimated = models.IntegerField(db_default=0)
    with_unread = models.IntegerField(db_default=0)
    with_undecided = models.IntegerField(db_default=0)
    # Ungraded batches that converged on a final answer, a value or a program, which is normal.
    converged_exactly = models.IntegerField(db_default=0)
    # The batches that have a grade, and those of them that agree, by `Batch.agreed_grade`.
    graded = models.IntegerField(db_default=0)
    agreed_all_right = models.IntegerField(db_default=0)
    agreed_mixed = models.IntegerField(db_default=0)
    agreed_all_wrong = models.IntegerField(db_default=0)
    # The score distribution; `rollups.BIN_EDGES` has the upper edges.
    bin_0 = models.IntegerField()
    bin_1 = models.IntegerField()
    bin_2 = models.IntegerField()
    bin_3 = models.IntegerField()
    bin_4 = models.IntegerField()
    bin_5 = models.IntegerField()
    bin_6 = models.IntegerField()
    bin_7 = models.IntegerField()
    bin_8 = models.IntegerField()
    bin_9 = models.IntegerField()
    bin_10 = models.IntegerField()
    bin_11 = models.IntegerField()


class StepTotals(models.Model):
    """Totals of one step of a run. Like rollups, they outlive pruned batches."""

    pk = models.CompositePrimaryKey("project", "run", "step")
    project = models.ForeignKey(
        Project, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    run = models.CharField(max_length=LABEL_CHARACTERS)
    step = models.BigIntegerField()
    # The time of its latest batch, in epoch seconds.
    latest = models.BigIntegerField()

    diverse = models.IntegerField()
    converged = models.IntegerField()
    collapsed = models.IntegerField()
    unmeasured = models.IntegerField()
    vendi_sum = models.FloatField()
    # Each group starts with the number of batches that count in it.
    grouped = models.IntegerField()
    ideas_sum = models.BigIntegerField()
    estimated = models.IntegerField(db_default=0)

    graded = models.IntegerField()
    # The calls that the right rate counts. Those that have none of these outcomes are wrong.
    graded_answers = models.BigIntegerField()
    right_answers = models.BigIntegerField()
    failed_calls = models.BigIntegerField(db_default=0)
    cut_off_calls = models.BigIntegerField(db_default=0)
    undecided_calls = models.BigIntegerField(db_default=0)

    rewarded = models.IntegerField()
    rewarded_answers = models.BigIntegerField()
    reward_sum = models.FloatField()
    reward_squares = models.FloatField()
    # The batches with two or more rewards, and those of them whose rewards are all equal.
    ranked = models.IntegerField()
    no_signal = models.IntegerField()

    class Meta:
        # The list of runs.
        indexes = [models.Index(fields=["project", "step", "latest"], name="run_by_latest")]
