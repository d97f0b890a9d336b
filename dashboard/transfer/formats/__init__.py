"""The formats that files come in. To add one, write a module that yields rows and list it here."""

from typing import IO, Protocol

from dashboard.common.errors import Unreadable
from dashboard.transfer.choices import Choices
from dashboard.transfer.formats import inspect_archive, parquet, text, workbook
from dashboard.transfer.rows import Table


class Format(Protocol):
    def matches(self, stream: IO[bytes]) -> bool:
        """Tell the format from the content, since a name may be wrong or missing."""

    def read(self, stream: IO[bytes], choices: Choices) -> Table:
        """Open the table, or raise Unreadable. Chosen columns help to find a header."""


# The first that matches reads the file, and anything else is text.
FORMATS: list[Format] = [parquet, workbook, inspect_archive]

_REFUSED = {
    b"PK\x03\x04": "a zip archive that is no .xlsx workbook and no Inspect log; unpack it",
    b"\xd0\xcf\x11\xe0": "an old or locked Excel workbook; save it as .xlsx, without a password",
    b"\xfd7zX": "compressed with xz; unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard; unpack it, or use gzip",
    b"BZh9": "compressed with bzip2; unpack it, or use gzip",
}


def read(stream: IO[bytes], choices: Choices) -> Table:
    for each in FORMATS:
        is_match = each.matches(stream)
        stream.seek(0)
        if is_match:
            return each.read(stream, choices)
    start = stream.read(4)
    if start in _REFUSED:
        raise Unreadable(f"the file is {_REFUSED[start]}")
    return text.read(stream, choices)
