"""What the reader of a tool's files is given, and what it must have."""

import hashlib
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any, Protocol, Self, TypeVar, cast

from dashboard.common.errors import Unreadable
from dashboard.ingest.cleaning import Fields
from dashboard.transfer import formats
from dashboard.transfer.choices import Choices
from dashboard.transfer.rows import Table
from dashboard.transfer.sources import Source
from diversity.formats.values import as_json

T = TypeVar("T")
# What a reader meets in a row that is not as its tool writes them.
ODD_ROW = (AttributeError, LookupError, TypeError, ValueError)
_FIRST_ROW_WITHIN = 200


class _Surveyed:
    def __init__(self) -> None:
        self._surveys: dict[object, Any] = {}

    def survey(self, work: Callable[[Self], T]) -> T:
        """Return what `work` finds in the whole of this. It runs once."""
        if work not in self._surveys:
            self._surveys[work] = work(self)
        return cast(T, self._surveys[work])


class Together(_Surveyed):
    """The files of one import, for tools that spread what belongs together over several."""

    def __init__(self, sources: Sequence[Source], choices: Choices) -> None:
        super().__init__()
        self.sources, self.choices = sources, choices

    @cached_property
    def logs(self) -> list["Log"]:
        """Those that can be read, whichever tool wrote them."""
        found = []
        for source in self.sources:
            with suppress(Unreadable, StopIteration), source.open() as stream:
                table = formats.read(stream, self.choices)
                first = next(r.values for r in islice(table.rows, _FIRST_ROW_WITHIN) if r.is_sound)
                found.append(Log(source, table, first, self))
        return found


class Log(_Surveyed):
    """What is known of a file as a whole."""

    def __init__(self, source: Source, table: Table, first_row: Fields, together: Together) -> None:
        super().__init__()
        self.source, self.first_row, self.together = source, first_row, together
        # What the file says ahead of its rows, and what the import's summary says of it.
        self.preamble, self._notes = table.preamble, table.notes
        # Of the row that is being read, since one line of JSON may hold them all.
        self.number = 0

    def has(self, *columns: str) -> bool:
        return all(column in self.first_row for column in columns)

    def note(self, text: str) -> None:
        if text not in self._notes:
            self._notes.append(text)

    def rows(self) -> Iterator[tuple[int, Fields]]:
        """Read the file once more, for a survey. Its faults are told when it is imported."""
        with suppress(Unreadable), self.source.open() as stream:
            rows = enumerate(formats.read(stream, self.together.choices).rows, 1)
            yield from ((number, row.values) for number, row in rows if row.is_sound)


class Tool(Protocol):
    NAME: str
    # How to make the tool give several responses to a task; it follows "To get one, ".
    FAN_OUT: str

    def matches(self, log: Log) -> bool: ...

    def responses(self, row: Fields, log: Log) -> Iterator[Fields]:
        """Yield a row for each response in one of the tool's rows, with our names for fields.

        Rows with the same `task_id`, or else the same `prompt`, become a batch. Raise Malformed
        to reject the row, and Unreadable to reject the file.
        """


def digest(*values: object) -> str:
    """Return a short name for some values, to tell apart tasks that share an id."""
    text = unicodedata.normalize("NFC", as_json(list(values)))
    return hashlib.blake2b(ascii(text).encode(), digest_size=6).hexdigest()
