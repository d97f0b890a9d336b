"""What the reader of a tool's files is given, and what it must have."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from dashboard.ingest.cleaning import Fields
from dashboard.transfer.sources import Source


@dataclass(frozen=True, slots=True)
class Log:
    """What is known of a file as a whole."""

    source: Source
    # What the file says ahead of its rows.
    preamble: Fields
    first_row: Fields

    def has(self, *columns: str) -> bool:
        return all(column in self.first_row for column in columns)


class Tool(Protocol):
    NAME: str
    # How to make the tool give several responses to a task; it follows "To get one, ".
    FAN_OUT: str

    def matches(self, log: Log) -> bool: ...

    def responses(self, row: Fields, log: Log) -> Iterator[Fields]:
        """Yield a row for each response in one of the tool's rows, with our names for fields.

        Rows with the same `task_id`, or else the same `prompt`, become a batch.
        """
