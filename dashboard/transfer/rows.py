"""What every file becomes first: a table of rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from dashboard.common.errors import BadValue
from dashboard.ingest.cleaning import Fields
from dashboard.transfer.tables.list_cells import structure


@dataclass(slots=True)
class Row:
    # The line in a text file, else the row's number.
    line: int
    # By column. In JSON it may be any value, and with an error it only hints at the row's batch.
    values: Any = None
    error: BadValue | None = None
    # The columns for which a short row has no cell.
    missing: tuple[str, ...] = ()
    # Its sheet's name, in a workbook of several.
    sheet: str = ""

    @property
    def is_sound(self) -> bool:
        return self.error is None and isinstance(self.values, dict)


@dataclass(slots=True)
class Table:
    # What the summary calls the format, such as "CSV".
    kind: str
    # Raises Unreadable where the rest of the file cannot be read.
    rows: Iterator[Row]
    # Only a sheet has a header, and all of its cells are text.
    header: list[str] = field(default_factory=list)
    separator: str = ""
    # Of a text file, by Python's name for it.
    encoding: str = ""
    # What a document says ahead of its rows.
    preamble: Fields = field(default_factory=dict)
    # The last row's number, where the format tells it.
    length: int = 0
    notes: list[str] = field(default_factory=list)


def dig(value: Any, path: str) -> Any:
    """Return what a column's name or a dotted path such as `choices.0.text` leads to, or None."""
    while path:
        value = structure(value)
        if isinstance(value, dict) and path in value:
            return value[path]
        step, _, rest = path.partition(".")
        if isinstance(value, dict):
            # A key may itself hold a dot, as gpt-3.5 does.
            starts = [key for key in value if path.startswith(f"{key}.")]
            step = max(starts, key=len, default=step)
            value, path = value.get(step), path[len(step) + 1 :]
        elif isinstance(value, list) and step in map(str, range(-len(value), len(value))):
            value, path = value[int(step)], rest
        else:
            return None
    return value
