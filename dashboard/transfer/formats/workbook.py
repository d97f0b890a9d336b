"""An `.xlsx` workbook. Its cells are turned into the text that a CSV file would hold."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import accumulate, chain, islice, pairwise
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
                return _table(filled, name, ratings.index(max(ratings)) + 1)
    raise Unreadable(f"no sheet has a header in its first {HEADER_WITHIN_LINES} rows")


def _table(filled: dict[str, Any], first: str, header_number: int) -> Table:
    header, _ = _under_header(filled[first], header_number)
    models = _sheets_of_models(filled, header, header_number)
    read = models or [first]
    for name in read:
        _check_merged(filled[name])
    lines = (
        Line(line.number, line.cells, sheet=name if len(filled) > 1 else "")
        for name in read
        for line in _under_header(filled[name], header_number)[1]
    )
    table = sheets.table("a workbook", header, lines)
    table.length = filled[first].end[0] + 1
    if models:
        table.header = ["model", *table.header]
        table.rows = (
            replace(row, values=row.values and {"model": row.sheet} | row.values)
            for row in table.rows
        )
        table.notes.append(f"The sheets {', '.join(map(shown, models))} are each one model's.")
    if others := ", ".join(shown(name) for name in filled if name not in read):
        table.notes.append(f"These sheets were not read: {others}.")
    return table


def _sheets_of_models(filled: dict[str, Any], header: list[str], header_number: int) -> list[str]:
    """Return the sheets with this header, if it is they and not a column that name the models."""
    naming = column_names.usual("student") + column_names.usual("model")
    if column_names.among(header, naming) or any(map(column_names.is_model, header)):
        return []
    alike = [name for name in filled if _under_header(filled[name], header_number)[0] == header]
    return alike if len(alike) > 1 and any(map(column_names.is_model, alike)) else []


def _under_header(sheet: Any, number: int) -> tuple[list[str], Iterator[Line]]:
    """A header has two rows where each model's name stands over its "Answer" and "Correct"."""
    lines = _lines(sheet)
    top = list(islice(lines, number + 1))
    for upper, lower in pairwise(top[-3:]):
        repeated = {cell for cell, count in Counter(lower.cells).items() if count > 1}
        # Students may agree on "Response 1", but then the row has its task under a heading.
        has_data = any(
            above and cell not in ("", above, *repeated) and not column_names.is_known(cell)
            for above, cell in zip(upper.cells, lower.cells, strict=True)
        )
        if not has_data and any(column_names.rate_header([cell]) for cell in repeated):
            owners: Iterator[str] = accumulate(upper.cells, lambda left, own: own or left)
            header = [
                f"{owner} {cell}" if cell and cell in repeated else cell or own
                for owner, own, cell in zip(owners, upper.cells, lower.cells, strict=True)
            ]
            return header, chain(top[lower.number :], lines)
    return top[number - 1].cells if len(top) >= number else [], chain(top[number:], lines)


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
