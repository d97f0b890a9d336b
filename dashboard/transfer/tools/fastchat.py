"""FastChat's model answers, as for MT-Bench: a file a model, and a row a question."""

from collections.abc import Iterator

from dashboard.ingest.cleaning import Fields
from dashboard.transfer.rows import dig
from dashboard.transfer.tools.base import Log

NAME = "FastChat's answers (the first turn of each)"
FAN_OUT = "import the files of several models together, or generate with --num-choices 4"


def matches(log: Log) -> bool:
    return log.has("question_id", "model_id") and bool(dig(log.first_row, "choices.0.turns"))


def responses(row: Fields, log: Log) -> Iterator[Fields]:
    for choice in row["choices"]:
        # Later turns follow each model's own first answer, so they are not one task.
        turn = choice["turns"][0]
        yield {
            "task_id": row["question_id"],
            "timestamp": row.get("tstamp"),
            "model": row["model_id"],
            "response": turn["content"] if isinstance(turn, dict) else turn,
        }
