"""Splits CSV text into rows, as spreadsheets save it."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from dashboard.common.errors import Unreadable
from dashboard.common.limits import REQUEST_BYTES
from dashboard.common.values import BAD_BYTE
from dashboard.transfer.formats.sheets import HEADER_WITHIN_LINES, Line

# A header of one column fits them all; the first leaves its decimal commas whole.
_SEPARATORS = ";,\t|"
_LONGEST_HEADER = 1 << 16

csv.field_size_limit(REQUEST_BYTES)


@dataclass(frozen=True, slots=True)
class Header:
    line: int
    cells: list[str]
    separator: str
    # Written as "a, b" or lined up in columns, so that spaces around cells mean nothing.
    is_padded: bool


def find_header(start: str, rate: Callable[[list[str]], int]) -> Header | None:
    """Find the header under any title, and its separator. `rate` counts known columns."""
    best, header = 0, None
    for number, line in enumerate(islice(io.StringIO(start, newline=""), HEADER_WITHIN_LINES), 1):
        for separator in _SEPARATORS if len(line) <= _LONGEST_HEADER else "":
            cells = _split_leniently(line, separator)
            if (rating := rate(cells)) > best:
                is_padded = line.count(f"{separator} ") >= max(len(cells) - 1, 1)
                best, header = rating, Header(number, cells, separator, is_padded)
        # One known word may be a title. Past two, a better line could only be inside an answer.
        if best >= 2:
            break
    return header


def read_rows(chunks: Iterable[str], header: Header) -> Iterator[Line]:
    """Yield the rows under the header."""
    lines = _Lines(chunks, skip=header.line)
    padded = header.is_padded
    reader = csv.reader(
        lines, delimiter=header.separator, skipinitialspace=padded, strict=not padded
    )
    while True:
        line = lines.start_row()
        try:
            cells, error = next(reader), ""
        except StopIteration:
            return
        except csv.Error:
            cells, error = _split_leniently(lines.first, header.separator), lines.bad_quote(line)
        if padded:
            cells = [cell.strip(" ") for cell in cells]
        if error or any(map(str.strip, cells)):
            yield Line(line, cells, _fault(cells, error, len(header.cells), lines))


def _fault(cells: list[str], error: str, width: int, lines: "_Lines") -> str:
    if lines.is_exhausted:
        return "a quote in this row is never closed, so the rest of the file was not read"
    if not error and any(not cell.isascii() and BAD_BYTE.search(cell) for cell in cells):
        return "the row is not in the file's encoding; save the whole file as UTF-8"
    if not error and any(map(str.strip, cells[width:])):
        return (
            f"the row has {len(cells)} cells but the header has {width}; "
            "put quotes around a cell that holds the separator"
        )
    if not error and len(cells) < width and not lines.last.endswith(("\r", "\n")):
        return f"the file is cut off: its last row has {len(cells)} of {width} cells"
    return error


def _split_leniently(line: str, separator: str) -> list[str]:
    text = line[:_LONGEST_HEADER].rstrip("\r\n")
    return next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])


class _Lines:
    """Feeds `csv.reader`, and remembers enough to say where a row went wrong."""

    def __init__(self, chunks: Iterable[str], skip: int) -> None:
        self._lines = islice(split_lines(chunks), skip, None)
        self._row_size = 0
        self.number = skip
        self.first = self.last = ""
        self.is_exhausted = False

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        if (line := next(self._lines, None)) is None:
            self.is_exhausted = True
            raise StopIteration
        self.first, self.last = self.first or line, line
        self.number += 1
        self._row_size += len(line)
        if self._row_size > REQUEST_BYTES:
            raise _row_too_large()
        return line

    def start_row(self) -> int:
        self.first, self._row_size = "", 0
        return self.number + 1

    def bad_quote(self, line: int) -> str:
        lost = f", so lines {line} to {self.number} were not read" if self.number > line else ""
        return f'text follows a closing quote{lost}; write a quote inside a cell as ""'


def split_lines(chunks: Iterable[str]) -> Iterator[str]:
    rest = ""
    for chunk in chain(filter(None, chunks), [""]):
        lines = io.StringIO(chunk, newline="").readlines()
        if rest.endswith("\r") and lines[:1] != ["\n"]:
            lines.insert(0, rest)
        else:
            lines[:1] = [rest + "".join(lines[:1])]
        # A last line may go on in the next chunk, if only with the LF of its CRLF.
        rest = lines.pop() if chunk and not lines[-1].endswith("\n") else ""
        yield from filter(None, lines)
        if len(rest) > REQUEST_BYTES:
            raise _row_too_large()


def _row_too_large() -> Unreadable:
    return Unreadable(f"a row is past the limit of {REQUEST_BYTES >> 20} MiB, or a quote is open")
