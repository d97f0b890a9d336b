"""A text file, plain or gzip, in any encoding: JSON if it starts as JSON does, else CSV."""

import codecs
import gzip
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from types import SimpleNamespace
from typing import IO

from dashboard.common.errors import Unreadable
from dashboard.common.limits import NON_RECORDS_IN_A_ROW
from dashboard.common.values import BAD_BYTE
from dashboard.ingest.decoding import GZIP_MAGIC, Readable, read_chunks
from dashboard.ingest.items import Malformed
from dashboard.ingest.json_text import read_json
from dashboard.transfer import column_names
from dashboard.transfer.choices import Choices
from dashboard.transfer.formats import csv_rows, json_tables, sheets
from dashboard.transfer.rows import Row, Table

_START_CHARACTERS = 1 << 18
# How far we look to tell one large document from the first of many records.
_FIRST_VALUE_CHUNKS = 16
_JSON_START = re.compile(r'[\s\x1e]*+(?:\[\s*+(?:[\[\]{]|\Z)|\{\s*+(?:["}]|\Z)|\Z)')
_JSON_LATER = re.compile(r"\A\s*+\[|^[ \t]*+\{", re.MULTILINE)
_SAMPLE_CHARACTERS = 1 << 16
# No encoding in question has one of these as the second byte of a character.
_CELL_ENDS = re.compile(r'[,;"\t\r\n]')


def read(stream: IO[bytes], choices: Choices) -> Table:
    text = _Text(stream, choices.encoding)
    if text.start[257:263] == "ustar\0" or text.start[257:265] == "ustar  \0":
        raise Unreadable("the file is a tar archive; unpack it")
    if _JSON_START.match(text.start):
        return _json(text)
    if not choices.encoding:
        text = _Text(stream, _detect_encoding(csv_rows.split_lines(text.chunks())))
    header = csv_rows.find_header(
        text.start,
        lambda cells: (
            column_names.rate_header(cells, choices.named) or sheets.rate_promptfoo_header(cells)
        ),
    )
    if not header and _JSON_LATER.search(text.start):
        return _json(_Text(stream, choices.encoding))
    header = header or csv_rows.find_header(text.start, sheets.rate_unknown_header)
    if not header:
        raise text.fault or Unreadable(
            "the file is neither JSON, a workbook, Parquet, nor CSV with a header"
        )
    # The fault comes before the last row can, since a part of a row may look whole.
    table = sheets.table("CSV", header.cells, csv_rows.read_rows(text.chunks_or_fault(), header))
    table.separator, table.encoding = header.separator, text.encoding
    return table


def _json(text: "_Text") -> Table:
    first = list(islice(read_json(islice(text.chunks(), _FIRST_VALUE_CHUNKS)), 2))
    is_one_value = not any(isinstance(item.value, dict) for item in first[1:])
    table = None
    if first and is_one_value and text.start.lstrip().startswith("{"):
        table = json_tables.in_document(text.again().chunks_or_fault(), first[0].value)
    table = table or Table("JSON", json_tables.unfolded(text.again().json_rows()))
    table.encoding = text.encoding
    return table


class _Text:
    """Gives all the text before a fault, which readers that look ahead would lose."""

    def __init__(self, stream: IO[bytes], encoding: str | None) -> None:
        """Without an encoding, the text is taken for Unicode."""
        self.fault: Unreadable | None = None
        self.start, self._stream = "", stream
        chunks = self._bytes(stream)
        first = list(islice(chunks, 1))
        self.encoding = encoding or json.detect_encoding(b"".join(first))
        self._rest = self._decoded(chain(first, chunks))
        for chunk in self._rest:
            self.start += chunk
            if len(self.start) >= _START_CHARACTERS:
                break
        self.start = self.start.removeprefix("\ufeff")

    def again(self) -> "_Text":
        return _Text(self._stream, self.encoding)

    def chunks(self) -> Iterator[str]:
        return chain([self.start], self._rest)

    def chunks_or_fault(self) -> Iterator[str]:
        yield from self.chunks()
        if self.fault:
            raise self.fault

    def json_rows(self) -> Iterator[Row]:
        """Report a record that the fault cut in two as that fault, not as bad JSON."""
        broken, strays = None, 0
        for item in read_json(self.chunks()):
            strays = 0 if item.error or isinstance(item.value, dict) else strays + 1
            if strays > NON_RECORDS_IN_A_ROW:
                raise Unreadable(
                    f"the file is past the limit of {NON_RECORDS_IN_A_ROW:,} values in a row "
                    "that are not objects"
                )
            if broken:
                yield broken
            row = Row(item.line, item.value, item.error)
            broken = row if isinstance(item.error, Malformed) else None
            if not broken:
                yield row
        if self.fault:
            raise self.fault
        if broken:
            yield broken

    def _decoded(self, chunks: Iterator[bytes]) -> Iterator[str]:
        """As in `decode`, a byte that does not fit is marked, so that it costs only its row."""
        is_wide = self.encoding.startswith(("utf-16", "utf-32"))
        errors = "replace" if is_wide else "surrogateescape"
        try:
            yield from codecs.iterdecode(chunks, self.encoding, errors)
        except UnicodeError:
            self.fault = Unreadable(f"the file is not in the encoding {self.encoding}")

    def _bytes(self, stream: IO[bytes]) -> Iterator[bytes]:
        stream.seek(0)
        is_gzip = stream.read(2) == GZIP_MAGIC
        stream.seek(0)
        unpacked: Readable = stream
        if is_gzip:
            # Unlike `read`, `read1` hands over what it has inflated before it fails.
            unpacked = SimpleNamespace(read=gzip.GzipFile(fileobj=stream, mode="rb").read1)
        try:
            yield from read_chunks(unpacked)
        except Unreadable as fault:
            self.fault = fault


def _detect_encoding(lines: Iterable[str]) -> str | None:
    """Take lines with `BAD_BYTE` for what is not Unicode. Return None if most of it is."""
    # ASCII tells nothing, and the first cell with more may come anywhere in the file.
    cells, size = list[str](), 0
    for line in (line for line in lines if not line.isascii()):
        cells += [cell for cell in _CELL_ENDS.split(line) if not cell.isascii()]
        size += len(line)
        if size >= _SAMPLE_CHARACTERS:
            break
    # Over one stray byte, the detector would garble a whole file in UTF-8.
    if 2 * sum(bool(BAD_BYTE.search(cell)) for cell in cells) < max(len(cells), 1):
        return None
    import chardet

    found = chardet.detect(
        " ".join(cells).encode(errors="surrogateescape"),
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        # This one reads a backslash as a yen sign. Spreadsheets write CP932.
        exclude_encodings=["shift_jis_2004"],
        prefer_superset=True,
        compat_names=False,
    )
    return found["encoding"]
