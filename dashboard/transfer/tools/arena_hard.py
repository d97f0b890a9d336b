"""Arena-Hard's model answers since its version 2: a file a model, and a row a question."""

from collections.abc import Iterator

from dashboard.ingest.cleaning import Fields
from dashboard.transfer.rows import dig
from dashboard.transfer.tools.base import Log

NAME = "Arena-Hard's answers"
FAN_OUT = "import the files of several models together"


def matches(log: Log) -> bool:
    said = dig(log.first_row, "messages.-1.content")
    return log.has("uid", "ans_id", "model") and isinstance(said, dict) and "answer" in said


def responses(row: Fields, log: Log) -> Iterator[Fields]:
    *sent, said = row["messages"]
    yield {
        "task_id": row["uid"],
        "timestamp": row.get("tstamp"),
        # A system prompt is set for each model, so it is no part of the task.
        "prompt": [message for message in sent if message["role"] != "system"],
        "model": row["model"],
        "response": said["content"]["answer"],
        "reasoning": said["content"].get("thought"),
    }
