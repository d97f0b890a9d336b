"""A text file, plain or gzip, in any encoding: JSON if it starts as JSON does, else CSV."""

import gzip
import re
from collections.abc import Collection, Iterator
from functools import partial
from itertools import chain, islice
from types import SimpleNamespace
from typing import IO

from dashboard.common.errors import Unreadable
from dashboard.common.limits import NON_RECORDS_IN_A_ROW
from dashboard.ingest.decoding import GZIP_MAGIC, Readable, decode, read_chunks
from dashboard.ingest.items import Malformed
from dashboard.ingest.json_values import read_json
from dashboard.transfer import names
from dashboard.transfer.formats import csv_rows, json_documents, json_frames, sheets
from dashboard.transfer.rows import Row, Table

_START_CHARACTERS = 1 << 18
# How far we look to tell one large document from the first of many records.
_FIRST_VALUE_CHUNKS = 16
_JSON_START = re.compile(r'[\s\ufeff\x1e]*+(?:\[\s*+(?:[\[\]{]|\Z)|\{\s*+(?:["}]|\Z)|\Z)')
_JSON_LATER = re.compile(r"\A\s*+\[|^[ \t]*+\{", re.MULTILINE)


def read(stream: IO[bytes], named: Collection[str]) -> Table:
    text = _Text(stream)
    start = text.start
    if start[257:263] == "ustar\0" or start[257:265] == "ustar  \0":
        raise Unreadable("the file is a tar archive; unpack it")
    if _JSON_START.match(start):
        return _json(stream, text)
    legible = "".join(csv_rows.as_unicode(start, [start]))
    header = csv_rows.find_header(legible, partial(names.rate_header, named=named))
    if not header and _JSON_LATER.search(start):
        return _json(stream, text)
    header = header or csv_rows.find_header(legible, sheets.rate_unknown_header)
    if not header:
        raise text.fault or Unreadable(
            "the file is neither JSON, a workbook, Parquet, nor CSV with a header"
        )
    # The fault comes before the last row can, since a part of a row may look whole.
    lines = csv_rows.read_rows(csv_rows.as_unicode(start, text.chunks_or_fault()), header)
    table = sheets.table("CSV", header.cells, lines)
    table.separator = header.separator
    return table


def _json(stream: IO[bytes], text: "_Text") -> Table:
    first = list(islice(read_json(islice(text.chunks(), _FIRST_VALUE_CHUNKS)), 2))
    is_one_value = not any(isinstance(item.value, dict) for item in first[1:])
    if first and is_one_value and text.start.lstrip().startswith("{"):
        document = json_documents.read(_Text(stream).chunks_or_fault(), first[0].value)
        if document:
            return document
    return Table("JSON", json_frames.unfolded(_Text(stream).json_rows()))


class _Text:
    """Gives all the text before a fault, which readers that look ahead would lose."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.fault: Unreadable | None = None
        self.start = ""
        self._rest = decode(self._bytes(stream))
        for chunk in self._rest:
            self.start += chunk
            if len(self.start) >= _START_CHARACTERS:
                break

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
