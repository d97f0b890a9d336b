"""One file of an import: what its first rows show it to be, and its rows."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice, starmap

from dashboard.common.errors import Unreadable
from dashboard.common.limits import LABEL_CHARACTERS
from dashboard.common.values import shown, storable
from dashboard.ingest.items import Malformed
from dashboard.transfer import column_names, formats
from dashboard.transfer.choices import Choices
from dashboard.transfer.formats import json_tables
from dashboard.transfer.rows import Row, Table, dig
from dashboard.transfer.sources import Source
from dashboard.transfer.tables import cells, layout_detection, shorthand
from dashboard.transfer.tables.contents import Contents
from dashboard.transfer.tables.layout import Layout, Shape
from dashboard.transfer.tools import TOOLS
from dashboard.transfer.tools.base import ODD_ROW, Log, Together, Tool

SAMPLE_ROWS = 200
SAMPLE_CHARACTERS = 2 << 20
_EXAMPLE_CHARACTERS = 80
_STEP_FILE = re.compile(r"(?:.*[ _-])?step[ _-]?0*(\d{1,9})", re.IGNORECASE)
_FILLED = "A row with too few cells is filled with empty ones"

# Is told what is being done, such as "Reading", and what share of that is done.
Progress = Callable[[str, float], None]


class Empty(Unreadable):
    pass


class File:
    def __init__(
        self,
        number: int,
        source: Source,
        choices: Choices,
        together: Together | None = None,
        most_rows: int | None = None,
    ) -> None:
        """Look at the file's start. If it cannot be read at all, `fault` says why."""
        self.number, self.source, self.choices = number, source, choices
        self._together = together or Together([source], choices)
        # Names the student in a file that is one model's and does not say whose.
        self.label = self.run_name = storable(source.stem[:LABEL_CHARACTERS])
        self.layout = Layout(Shape.RECORDS)
        self.dialect = cells.Dialect()
        self.tool: Tool | None = None
        self.kind = self.encoding = ""
        # The file is one JSON object around its rows.
        self._is_report = False
        # What its name says of each row.
        self._from_name: dict[str, str] = {}
        self.notes: list[str] = []
        # The columns and paths that could be chosen, and those of the user's that it has.
        self.paths: list[str] = []
        self.chosen: set[str] = set()
        self.columns: list[str] = []
        # The start of the first few cells of each path.
        self.examples: dict[str, list[str]] = {}
        # A trial reads no more than this.
        self._most_rows = most_rows
        self.fault: Unreadable | None = None
        self.is_readable = False
        self.last_line = 0
        self.warnings: dict[str, str] = {}
        # Where it begins and ends among the bytes of all the files, as shares.
        self.span = (0.0, 1.0)
        try:
            with source.open() as stream:
                self._look(formats.read(stream, choices))
            self.is_readable = True
        except Unreadable as fault:
            self.fault = fault

    def rows(self, progress: Callable[[float], None]) -> Iterator[Row]:
        """Raises Unreadable where the rest cannot be read."""
        with self.source.open() as stream:
            table = formats.read(stream, replace(self.choices, encoding=self.encoding))
            rows: Iterator[Row] = islice(self._unwrapped(table.rows), self._most_rows)
            if self._is_typed_sheet:
                rows = shorthand.spelt_out(rows, self.layout)
            for number, row in enumerate(rows, 1):
                self.last_line = row.line
                if row.missing and not (row.error or self.fault_of(row)):
                    self.warn(_FILLED, f"line {row.line}")
                length = table.length or self.source.size
                progress((row.line if table.length else stream.tell()) / length if length else 0)
                yield from self._translated(number, row)

    def warn(self, what: str, where: str) -> None:
        """Only the first of each kind is told."""
        if what not in self.warnings:
            self.warnings[what] = f"{what}. The first is at {where}."

    def share_of_all(self, share: float) -> float:
        start, end = self.span
        return start + (end - start) * min(share, 1)

    def fault_of(self, row: Row) -> str:
        """Say why a row without an error of its own cannot be taken apart into responses."""
        if not isinstance(row.values, dict):
            return f"a row must be an object, not {shown(row.values)}"
        lacks_response = not self.layout.response_columns.isdisjoint(row.missing)
        if lacks_response and self.layout.shape is not Shape.BATCHES:
            found, width = len(row.values) - len(row.missing), len(row.values)
            return f"the row has too few cells: {found}, where the header has {width}"
        return ""

    def described(self) -> str:
        if self.tool:
            chosen = Layout(Shape.RESPONSES, self.choices.columns).described()
            return f"Read as {self.tool.NAME}{chosen and ', but with '}{chosen}."
        if self.layout.shape is Shape.RECORDS:
            return f"Read as run records in {self.kind}."
        fields = self.layout.described()
        return f"Read as {self.kind} with {self.layout.shape.value}{fields and ': '}{fields}."

    @property
    def _is_typed_sheet(self) -> bool:
        return self.dialect.is_text and not (self.dialect.is_export or self.tool)

    def _look(self, table: Table) -> None:
        self.encoding = table.encoding
        rows = _first_rows(table)
        is_one_value = len(rows) == 1 and _has_ended(table)
        sample = [row.values for row in rows if row.is_sound]
        if table.header:
            sample = sample or [dict.fromkeys(table.header, "")]
        self.kind, self.notes = table.kind, table.notes
        if self.encoding and not self.encoding.startswith("utf-8"):
            name = self.encoding.upper().replace("CP125", "Windows-125")
            self.notes.append(f"The text was read as {name} (--encoding NAME for another).")
        first_row = sample[0] if sample else {}
        self._log = Log(self.source, table, first_row, self._together)
        self.tool = next((tool for tool in TOOLS if _matches(tool, self._log)), None)
        is_sheet = bool(table.header)
        is_named = any(dig(first_row, path) for path in self.choices.responses)
        if is_one_value and not (self.tool or is_named or is_sheet):
            part, inner = json_tables.in_report(first_row)
            self._is_report, sample = bool(inner), inner[:SAMPLE_ROWS] or sample
            self.notes += [f"The rows are those under {shown(part)}."] * bool(part)
            if inner and "key" in inner[0]:
                self.notes.append('The rows are listed by keys, which are in the column "key".')
        self.dialect = cells.Dialect(
            is_sheet, "dashboard_id" in table.header, table.separator == ";"
        )
        seen = Contents(sample)
        self.columns, self.paths = seen.columns, seen.paths
        self.examples = {path: list(map(_example, seen.cells(path)[:3])) for path in seen.paths}
        self.chosen = set(filter(seen.find, self.choices.named))
        if self.tool:
            translated = chain.from_iterable(starmap(self._translated, enumerate(rows, 1)))
            sample = [row.values for row in translated if row.is_sound]
            self.layout = layout_detection.layout_of_tool(sample, self.choices)
        elif is_sheet or not layout_detection.are_records(sample, self.choices):
            step = _STEP_FILE.fullmatch(self.source.stem)
            if step and not column_names.among(seen.columns, column_names.usual("step")):
                self._from_name = {"step": step[1]}
                seen = Contents([row | self._from_name for row in sample])
                sample = seen.rows
            is_alone = len(self._together.sources) == 1
            self.layout = layout_detection.layout_of(
                seen, self.choices, is_sheet=is_sheet, is_alone=is_alone
            )
        if self._is_typed_sheet:
            self.layout.merged = shorthand.merged_names(
                self.layout, sample, anyway=self.choices.anyway
            )
        self.notes += self.layout.notes
        self.notes += [
            f"An empty {shown(column)} was read as the one above it."
            for column in self.layout.merged
        ]
        if sample and "step" in self.layout.fields:
            self.run_name = _run_name(self.source, dig(sample[0], self.layout.fields["step"]))
            has_run = "run" in self.layout.fields or "run" in self.choices.constants
            if not (has_run or self.layout.is_grouped or self.dialect.is_export):
                self.notes.append(run_note([self.run_name]))

    def _unwrapped(self, rows: Iterator[Row]) -> Iterator[Row]:
        if not self._is_report:
            return rows
        _, inner = json_tables.in_report(next(rows).values)
        return chain((Row(number, values) for number, values in enumerate(inner, 1)), rows)

    def _translated(self, number: int, row: Row) -> list[Row]:
        if self._from_name and row.is_sound:
            return [replace(row, values=row.values | self._from_name)]
        if not (self.tool and row.is_sound):
            return [row]
        self._log.number = number
        try:
            found = list(self.tool.responses(row.values, self._log))
        except Unreadable:
            raise
        except Malformed as error:
            return [Row(row.line, error=error)]
        except ODD_ROW as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            odd = Malformed(f"the row is not as in the rest of this log: {cause}")
            return [Row(row.line, error=odd)]
        # The user's paths lead into the row as the tool wrote it.
        chosen = {path: dig(row.values, path) for path in self.chosen}
        return [replace(row, values=fields | chosen) for fields in found]


def run_note(runs: list[str]) -> str:
    listed = ", ".join(map(shown, runs[:5]))
    return f"No column names the run, so it is called {listed} (--set run=NAME)."


def _first_rows(table: Table) -> list[Row]:
    rows: list[Row] = []
    size = 0
    try:
        for row in table.rows:
            rows.append(row)
            with suppress(RecursionError):
                size += len(str(row.values))
            if len(rows) >= SAMPLE_ROWS or size >= SAMPLE_CHARACTERS:
                break
    except Unreadable:
        # Reading on meets it again, and then knows what came before it.
        if not rows:
            raise
    if not rows:
        raise Empty("the file has a header but no rows" if table.header else "the file is empty")
    return rows


def _has_ended(table: Table) -> bool:
    with suppress(Unreadable):
        return next(table.rows, None) is None
    return False


def _matches(tool: Tool, log: Log) -> bool:
    try:
        return tool.matches(log)
    except ODD_ROW:
        return False


def _example(cell: object) -> str:
    text = " ".join(str(cell)[: 4 * _EXAMPLE_CHARACTERS].split())
    return storable(f"{text[:_EXAMPLE_CHARACTERS]}…" if len(text) > _EXAMPLE_CHARACTERS else text)


def _run_name(source: Source, first_step: object) -> str:
    """Name a run after its file; or, where there is a file for each step, after their folder."""
    numbered = re.fullmatch(r"(.*?)[ _-]*0*(\d+)", source.stem)
    if not numbered or numbered[2] != str(first_step).strip():
        return source.stem[:LABEL_CHARACTERS]
    is_telling = numbered[1].lower() not in ("", "step", "completions", "rollouts", "global_step")
    plain = (source.folder.anchor, "completions", "rollouts")
    folders = [name for name in source.folder.parts if name not in plain]
    name = numbered[1] if is_telling or not folders else folders[-1]
    return (name or "rollouts")[:LABEL_CHARACTERS]
