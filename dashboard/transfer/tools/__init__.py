"""Files that other tools write. To add a tool, write a module like these and list it here."""

from collections.abc import Iterator
from importlib import import_module
from typing import Protocol

from dashboard.ingest.cleaning import Fields
from dashboard.transfer.tools.log import Log


class Tool(Protocol):
    NAME: str
    # How to make the tool give several responses to a task; it follows "To get one, ".
    FAN_OUT: str

    def matches(self, log: Log) -> bool: ...

    def responses(self, row: Fields, log: Log) -> Iterator[Fields]:
        """Yield a row for each response in one of the tool's rows, with our names for fields.

        Rows with the same `task_id`, or else the same `prompt`, become a batch.
        """


TOOLS: list[Tool] = [
    import_module(f"{__name__}.{name}")
    for name in ("inspect_ai", "lm_eval", "promptfoo", "trl", "verl", "fastchat")
]
