"""verl's `rollout_data_dir` and `validation_data_dir`: a file a step, and a row a rollout."""

from collections.abc import Iterator

from dashboard.ingest.cleaning import Fields
from dashboard.transfer.tools.base import Log

NAME = "verl's rollouts"
FAN_OUT = "set actor_rollout_ref.rollout.n to 2 or more"

_RENAMED = {"input": "prompt", "output": "response", "gts": "expected", "acc": "correct"}


def matches(log: Log) -> bool:
    return log.has("input", "output", "gts", "score", "step")


def responses(row: Fields, log: Log) -> Iterator[Fields]:
    # Whatever the reward function returns beside its score is a column too.
    fields = {_RENAMED.get(column, column): value for column, value in row.items()}
    if "reward" not in fields:
        fields["reward"] = fields.pop("score")
    yield fields
