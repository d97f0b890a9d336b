"""verl's `rollout_data_dir` and `validation_data_dir`: a file a step, and a row a rollout."""

from collections.abc import Iterator
from itertools import islice

from dashboard.ingest.cleaning import Fields
from dashboard.transfer.tools.base import Log
from diversity.finals import is_correct

NAME = "verl's rollouts"
FAN_OUT = "set actor_rollout_ref.rollout.n to 2 or more"

_RENAMED = {"input": "prompt", "output": "response", "gts": "expected"}
_CHECKED_ROWS = 200
# Two graders of right answers differ on a few responses, but not on this share of them.
_MOST_CONTRADICTED = 0.2


def matches(log: Log) -> bool:
    return log.has("input", "output", "gts", "score", "step")


def responses(row: Fields, log: Log) -> Iterator[Fields]:
    # Whatever the reward function returns beside its score is a column too.
    fields = {_RENAMED.get(column, column): value for column, value in row.items()}
    if "reward" not in fields:
        fields["reward"] = fields.pop("score")
    # verl copies any plain reward into `acc`, also one that checks only the format.
    if row.get("acc") in (0, 1):
        if log.survey(_acc_is_a_grade) and not _is_contradicted(row):
            fields["correct"] = fields.pop("acc")
        else:
            log.note("Where gts contradicts acc, the responses are graded by gts.")
    yield fields


def _acc_is_a_grade(log: Log) -> bool:
    checks = [_is_contradicted(row) for _, row in islice(log.rows(), _CHECKED_ROWS)]
    return checks.count(True) <= _MOST_CONTRADICTED * (len(checks) - checks.count(None))


def _is_contradicted(row: Fields) -> bool | None:
    """None means that the right answer shows nothing, as a program's tests do not."""
    text, prompt, right = row.get("output"), row.get("input"), row.get("gts")
    are_tests = isinstance(right, str) and right.lstrip().startswith("{")
    if are_tests or not isinstance(text, str) or row.get("acc") not in (0, 1):
        return None
    found = is_correct(text, right, prompt if isinstance(prompt, str) else "")
    return None if found is None else found != bool(row["acc"])
