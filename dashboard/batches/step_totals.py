"""Running totals for each step of a run, which keep the Runs pages fast at any size."""

from collections.abc import Iterable
from itertools import zip_longest
from operator import add
from typing import Any

from dashboard.batches.calls import Calls
from dashboard.batches.field_values import UNNAMED_RUN
from dashboard.batches.models import CALL_FIELDS, Batch, Verdict
from dashboard.batches.total_models import StepTotals
from dashboard.common.db import insert_rows
from dashboard.common.times import to_seconds

# The step of the row that totals a whole run, its batches without a step included.
WHOLE_RUN = -(2**62)
KEY_COLUMNS = ("project_id", "run", "step")
COLUMNS = tuple(
    field.attname
    for field in StepTotals._meta.concrete_fields
    if field.attname not in (*KEY_COLUMNS, "latest")
)
BATCH_FIELDS = (
    *("timestamp", "run", "step", "verdict", "vendi_score"),
    *("ideas", "sure", "facts", "failed", *CALL_FIELDS),
)

_TABLE = StepTotals._meta.db_table
_ADD_TO_EXISTING = (
    f"ON CONFLICT ({','.join(KEY_COLUMNS)}) DO UPDATE SET "
    + ",".join(f"{column} = {_TABLE}.{column} + excluded.{column}" for column in COLUMNS)
    + f", latest = CASE WHEN excluded.latest > {_TABLE}.latest"
    + f" THEN excluded.latest ELSE {_TABLE}.latest END"
)

Key = tuple[str, int]
Counts = list[float]


def counts(batch: Batch) -> Counts:
    """Return what one batch adds to each of `COLUMNS`."""
    facts = batch.facts or {}
    calls = _as_release_1_counted(facts, batch.failed) if batch.right_calls is None else batch.calls
    rewards = [reward for reward in facts.get("reward", ()) if reward is not None]
    found = {
        batch.verdict: 1,
        "vendi_sum": 0 if batch.verdict == Verdict.UNMEASURED else batch.vendi_score,
        "grouped": int(batch.ideas is not None),
        "ideas_sum": batch.ideas or 0,
        "estimated": int(batch.is_estimate),
        "graded": int(bool(calls.total)),
        "graded_answers": calls.total,
        "right_answers": calls.right,
        "failed_calls": calls.failed,
        "cut_off_calls": calls.cut_off,
        "undecided_calls": calls.undecided,
        "rewarded": int(bool(rewards)),
        "rewarded_answers": len(rewards),
        "reward_sum": sum(rewards),
        "reward_squares": sum(reward * reward for reward in rewards),
        "ranked": int(len(rewards) > 1),
        "no_signal": int(len(rewards) > 1 and min(rewards) == max(rewards)),
    }
    return [found.get(column, 0) for column in COLUMNS]


def _as_release_1_counted(facts: dict[str, Any], failed: list[int]) -> Calls:
    """What an outdated batch has in the totals, which must come out when it is compared again.

    Starting them afresh instead would lose the steps whose batches are pruned.
    """
    if not (correct := facts.get("correct")):
        return Calls()
    marks = enumerate(zip_longest(correct, facts.get("cut_off", ()), facts.get("unmatched", ())))
    awaits = any(grade is None and not any(why) and at not in failed for at, (grade, *why) in marks)
    right = correct.count(True)
    return Calls(right, correct.count(False) if awaits else len(correct) - right)


class Changes:
    """Gathers what a transaction does to the totals, and writes each row once."""

    def __init__(self) -> None:
        self.rows: dict[Key, Counts] = {}
        self._latest: dict[Key, int] = {}

    def note(self, batches: Iterable[Batch], sign: int = 1) -> None:
        for batch in batches:
            if batch.run is None and batch.step is None:
                continue
            row = [sign * count for count in counts(batch)]
            for step in (WHOLE_RUN,) if batch.step is None else (WHOLE_RUN, batch.step):
                key = (batch.run or UNNAMED_RUN, step)
                self.rows[key] = list(map(add, self.rows[key], row)) if key in self.rows else row
                self._latest[key] = max(self._latest.get(key, 0), to_seconds(batch.timestamp))

    def write(self, project_id: int) -> None:
        changed = [(key, row) for key, row in self.rows.items() if any(row)]
        rows = [(project_id, *key, self._latest[key], *row) for key, row in changed]
        insert_rows(_TABLE, (*KEY_COLUMNS, "latest", *COLUMNS), rows, _ADD_TO_EXISTING)
        for run in {run for (run, _), row in changed if min(row[: len(Verdict)]) < 0}:
            nothing = dict.fromkeys(Verdict.values, 0)
            steps = [step for (name, step), _ in changed if name == run]
            StepTotals.objects.filter(
                project=project_id, run=run, step__in=steps, **nothing
            ).delete()
