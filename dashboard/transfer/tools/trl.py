"""The completions that TRL's GRPO and RLOO trainers log. A row is one completion."""

import math
from collections.abc import Iterator
from contextlib import suppress

from dashboard.common.values import read_number
from dashboard.ingest.cleaning import Fields
from dashboard.transfer.tools.base import Log

NAME = "TRL's completions (the reward is the plain sum of the numeric columns before advantage)"
FAN_OUT = "set num_generations to 2 or more"


def matches(log: Log) -> bool:
    return log.has("step", "prompt", "completion", "advantage")


def responses(row: Fields, log: Log) -> Iterator[Fields]:
    # There is a column for each reward function, and none for their total or their weights.
    columns = list(row)
    rewards = []
    for column in columns[columns.index("completion") + 1 : columns.index("advantage")]:
        with suppress(ValueError):
            rewards.append(read_number(row[column], -1e300, 1e300))
    total = {"reward": math.fsum(rewards)} if rewards else {}
    others = {column: value for column, value in row.items() if column != "completion"}
    yield total | others | {"response": row["completion"]}
