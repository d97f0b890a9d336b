"""Groups rows that may lie anywhere in any number of files, in a temporary file."""

import marshal
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, groupby, islice
from operator import itemgetter

from dashboard.common import json_size
from dashboard.common.limits import REQUEST_BYTES, STUDENTS_A_BATCH, VALUES_A_RECORD
from dashboard.ingest.cleaning import Fields

KEYS = (
    *("id", "task_id", "prompt", "domain", "run", "step", "timestamp", "student", "answer"),
    # The run that the file's name suggests.
    "name",
    # The values of the columns that the user groups by, and of those that may be sides to compare.
    *("chosen", "side"),
    # For `checks.py`.
    *("response", "expected", "rivals", "unexplained", "other_texts", "of_the_task"),
)
_INSERT = f"INSERT INTO keys VALUES (?, ?{', ?' * len(KEYS)})"
# A full batch of cells of this many characters is far from the limit, so they are not counted.
_SHORT = 1000


@dataclass(slots=True)
class Part:
    """One response, and where it was found."""

    file: int
    line: int
    cells: Fields
    # Why the row cannot be used.
    error: str = ""
    sheet: str = ""


class RowStore:
    """Each row comes with a number for each of the KEYS, which is equal for equal values."""

    def __init__(self) -> None:
        self._counts: dict[frozenset[str], int] = {}
        self.length = 0
        # SQLite keeps a database without a name in a file that it deletes by itself.
        self._file = sqlite3.connect("")
        self._file.executescript(f"""
            PRAGMA journal_mode = OFF;
            PRAGMA page_size = 16384;  -- A row of text would leave much of a smaller page empty.
            CREATE TABLE keys (n INTEGER PRIMARY KEY, file, {", ".join(KEYS)});
            CREATE TABLE parts (n INTEGER PRIMARY KEY, part BLOB);
            CREATE TABLE batches (file, first, n, PRIMARY KEY (file, first, n)) WITHOUT ROWID;
        """)

    def close(self) -> None:
        self._file.close()

    def add(self, part: Part, keys: Mapping[str, int]) -> None:
        self.length += 1
        self._file.execute(_INSERT, [self.length, part.file, *(keys.get(k, 0) for k in KEYS)])
        packed = marshal.dumps((part.file, part.line, part.cells, part.error, part.sheet))
        self._file.execute("INSERT INTO parts VALUES (?, ?)", (self.length, packed))

    def count(self, *keys: str) -> int:
        """Return how many groups these keys would make."""
        wanted = self._varying.intersection(keys)
        if wanted not in self._counts:
            sql = f"SELECT count(*) FROM (SELECT DISTINCT {', '.join(wanted) or 1} FROM keys)"
            self._counts[wanted] = self._file.execute(sql).fetchone()[0]
        return self._counts[wanted]

    @cached_property
    def _varying(self) -> frozenset[str]:
        """Most keys are the same in every row, so most counts are one and the same query."""
        names = ("file", *KEYS)
        sql = f"SELECT {', '.join(f'min({name}) < max({name})' for name in names)} FROM keys"
        return frozenset(compress(names, self._file.execute(sql).fetchone()))

    def has_any(self, name: str) -> bool:
        return bool(self._file.execute(f"SELECT 1 FROM keys WHERE {name}").fetchone())

    def checksums(self, name: str) -> dict[int, int]:
        """Return a number for each file, which is equal where they have the same values."""
        return dict(self._file.execute(f"SELECT file, sum({name} >> 32) FROM keys GROUP BY file"))

    def differs(self, name: str, *within: str) -> bool:
        """Tell whether any group has two values of a key, other than 0."""
        sql = f"""SELECT 1 FROM keys WHERE {name} GROUP BY {", ".join(within)}
            HAVING min({name}) < max({name})"""
        return bool(self._file.execute(sql).fetchone())

    def group(self, keys: Sequence[str]) -> None:
        self._file.execute(f"""
            INSERT INTO batches SELECT first_value(file) OVER same, first_value(n) OVER same, n
            FROM keys WINDOW same AS (PARTITION BY {", ".join(keys)} ORDER BY n) ORDER BY 1, 2, 3
        """)

    def singles(self) -> int:
        singles = "SELECT 1 FROM batches GROUP BY file, first HAVING count(*) = 1"
        return int(self._file.execute(f"SELECT count(*) FROM ({singles})").fetchone()[0])

    def rows_from(self, file: int) -> int:
        sql = "SELECT count(*) FROM batches WHERE file = ?"
        return int(self._file.execute(sql, [file]).fetchone()[0])

    def drop_unsure(self, file: int) -> None:
        """A file has broken off, so keep only the batches that are sure to be whole."""
        scattered = "SELECT 1 FROM batches GROUP BY file, first HAVING max(n) - first >= count(*)"
        last = "SELECT max(first) FROM batches WHERE file = ?"
        sql = f"DELETE FROM batches WHERE first = ({last}) OR EXISTS ({scattered})"
        self._file.execute(sql, [file])

    def batches(self, file: int) -> Iterator[list[Part]]:
        """Yield the batches whose first row is in this file, in the order of those rows."""
        sql = (
            "SELECT first, part FROM batches JOIN parts USING (n) WHERE file = ? ORDER BY first, n"
        )
        for _, group in groupby(self._file.execute(sql, [file]), itemgetter(0)):
            parts, size, values = [], 0, 0
            for _, packed in islice(group, STUDENTS_A_BATCH + 1):
                parts.append(Part(*marshal.loads(packed)))
                size, values = size + len(packed), values + _values(parts[-1].cells)
                if size > REQUEST_BYTES:
                    parts[-1].error = f"the rows are past the limit of {REQUEST_BYTES >> 20} MiB"
                    break
                # Small values take many times their packed size in memory.
                if values > VALUES_A_RECORD:
                    parts[-1].error = json_size.too_many_values("the batch")
                    break
            yield parts


def _values(cells: Fields) -> int:
    """Count the keys and values within the cells, also of those that spell a list as text."""
    count, waiting = 0, list(cells.values())
    for cell in waiting:
        if isinstance(cell, str) and cell.startswith(("[", "{")):
            count += json_size.extent(json_size.pieces(cell)).values if len(cell) > _SHORT else 0
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict | list):
            count += len(value) * (1 + isinstance(value, dict))
            waiting += value.values() if isinstance(value, dict) else value
    return count
