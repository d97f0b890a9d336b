"""An `.eval` log: a zip archive with a header, and a JSON file for each sample and epoch."""

import re
from collections.abc import Iterator
from typing import IO

from dashboard.common import json_size, limits
from dashboard.common.errors import TooLarge, Unreadable
from dashboard.ingest.items import Malformed, Oversized
from dashboard.transfer.choices import Choices
from dashboard.transfer.formats import archives
from dashboard.transfer.rows import Row, Table
from dashboard.transfer.sources import natural_order

# A log that is still being written has only the second.
_HEADERS = ("header.json", "_journal/start.json")


def matches(stream: IO[bytes]) -> bool:
    return not set(_HEADERS).isdisjoint(archives.members(stream))


def read(stream: IO[bytes], choices: Choices) -> Table:
    with archives.opened(stream) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
        samples = sorted(
            filter(re.compile(r"samples/.+\.json").fullmatch, sizes), key=natural_order
        )
        header_name = next(name for name in _HEADERS if name in sizes)
        archives.refuse_past(limits.UNPACKED_BYTES, sum(sizes.values()), "the log")
        for name in [header_name, *samples]:
            archives.refuse_past(limits.UNPACKED_PART_BYTES, sizes[name], name)
        header = _row(0, header_name, _unpacked(archive.open(header_name), sizes[header_name]))
    if not header.is_sound:
        raise Unreadable(str(header.error or f"{header_name} is not an object"))
    rows = _rows(stream, {name: sizes[name] for name in samples})
    return Table("zipped JSON", rows, preamble=header.values, length=len(samples))


def _rows(stream: IO[bytes], sizes: dict[str, int]) -> Iterator[Row]:
    with archives.opened(stream) as archive:
        for number, (name, size) in enumerate(sizes.items(), 1):
            yield _row(number, name, _unpacked(archive.open(name), size))


def _unpacked(member: IO[bytes], size: int) -> bytes:
    with member:
        # Without a size, `read` would unpack more than was declared before it cut that off.
        return member.read(size)


def _row(number: int, name: str, data: bytes) -> Row:
    try:
        return Row(number, json_size.loads(data.decode("utf-8-sig")))
    except TooLarge:
        return Row(number, error=Oversized(json_size.too_many_values(name)))
    except (ValueError, RecursionError) as error:
        return Row(number, error=Malformed(f"{name} is not valid JSON: {error}"))
