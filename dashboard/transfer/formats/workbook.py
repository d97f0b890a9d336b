"""An `.xlsx` workbook. Its cells are turned into the text that a CSV file would hold."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from typing import IO, Any

from dashboard.common import limits
from dashboard.common.errors import Unreadable
from dashboard.common.values import shown
from dashboard.transfer import column_names
from dashboard.transfer.choices import Choices
from dashboard.transfer.formats import archives, sheets
from dashboard.transfer.formats.sheets import HEADER_WITHIN_LINES, Line
from dashboard.transfer.rows import Table

_PLACE = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Z]{1,3})(\d{1,9})["']""")
_SHARED = re.compile(rb"""\bt=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,9})<""")
_STRING = re.compile(rb"<(?:\w+:)?si[ >/]")


def matches(stream: IO[bytes]) -> bool:
    return "xl/workbook.xml" in archives.members(stream)


def read(stream: IO[bytes], choices: Choices) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    _check_size(stream)
    stream.seek(0)
    try:
        with CalamineWorkbook.from_filelike(stream) as book:
            found = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
    except CalamineError as error:
        raise Unreadable(f"the workbook is damaged: {error}") from None
    filled = {name: sheet for name, sheet in found.items() if sheet.height}
    if not filled:
        raise Unreadable("the workbook is empty")
    for rate in (
        lambda cells: column_names.rate_header(cells, choices.named),
        sheets.rate_unknown_header,
    ):
        for name, sheet in filled.items():
            top = sheet.to_python(skip_empty_area=False, nrows=HEADER_WITHIN_LINES)
            ratings = [min(rate([_text(cell) for cell in cells]), 2) for cells in top]
            if any(ratings):
                table = _table(sheet, ratings.index(max(ratings)) + 1)
                others = ", ".join(shown(other) for other in filled if other != name)
                if others:
                    table.notes.append(f"Only the sheet {shown(name)} was read, and not {others}.")
                return table
    raise Unreadable(f"no sheet has a header in its first {HEADER_WITHIN_LINES} rows")


def _table(sheet: Any, header_number: int) -> Table:
    _check_merged(sheet)
    lines = (line for line in _lines(sheet) if line.number >= header_number)
    table = sheets.table("a workbook", next(lines).cells, lines)
    table.length = sheet.end[0] + 1
    return table


def _lines(sheet: Any) -> Iterator[Line]:
    """A cell that is merged downwards counts for each of its rows."""
    left = sheet.start[1]
    merged = {start: end[0] for start, end in sheet.merged_cell_ranges or []}
    running: dict[int, tuple[str, int]] = {}
    for row, values in enumerate(sheet.iter_rows()):
        cells = [_text(value) for value in values]
        for at in range(len(cells)) if merged else ():
            if (row, at + left) in merged:
                running[at] = (cells[at], merged[row, at + left])
            elif at in running and row <= running[at][1]:
                cells[at] = running[at][0]
        yield Line(row + 1, cells)


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return f"{value:.0f}" if is_whole else str(value)


def _check_size(stream: IO[bytes]) -> None:
    """The library holds every cell up to the last, and a copy of a text for each cell with it."""
    with archives.opened(stream) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
        size = sum(sizes.values())
        archives.refuse_past(limits.WORKBOOK_BYTES, size, "the workbook")
        parts = {name: archive.open(name).read(sizes[name]) for name in sizes if ".xml" in name}
    shared = b"".join(xml for name, xml in parts.items() if "sharedstrings" in name.lower())
    lengths = dict(enumerate(map(len, _STRING.split(shared)[1:])))
    cells = 0
    for xml in parts.values():
        size += sum(lengths.get(int(found[1]), 0) for found in _SHARED.finditer(xml))
        columns, height = set(), 0
        for place in _PLACE.finditer(xml):
            columns.add(place[1])
            height = max(height, int(place[2]))
        cells += height * max(map(_column_number, columns), default=0)
    archives.refuse_past(limits.WORKBOOK_BYTES, size, "the workbook")
    if cells > limits.WORKBOOK_CELLS:
        raise Unreadable(
            f"the workbook spans {cells:,} cells, which is past the limit of "
            f"{limits.WORKBOOK_CELLS:,}; delete the rows and columns beyond the data"
        )


def _check_merged(sheet: Any) -> None:
    """A merged cell is copied to each of its rows."""
    copies: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for (row, column), (last_row, _) in sheet.merged_cell_ranges or []:
        copies[row].append((column - sheet.start[1], min(last_row, sheet.end[0]) - row))
    size = sum(
        len(_text(values[at])) * count
        for row, values in enumerate(sheet.iter_rows() if copies else ())
        for at, count in copies.get(row, ())
        if 0 <= at < len(values)
    )
    archives.refuse_past(limits.WORKBOOK_BYTES, size, "the workbook")


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter - 64, letters, 0)
