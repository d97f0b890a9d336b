"""The sizes of a Parquet column's pages. The library unpacks each page whole, and tells no size.

A page starts with a structure in Thrift's compact protocol, whose fields 2 and 3 are its unpacked
and its packed size.
"""

import os
from collections.abc import Iterator
from typing import IO, Any

_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY = range(1, 9)
_STRUCT = 12
_UNPACKED, _PACKED = 2, 3
# The format nests statistics in a page's own header, and nothing deeper.
_DEEPEST = 4
_MOST_FIELDS = 64


def unpacked_sizes(stream: IO[bytes], column: Any) -> Iterator[int]:
    """Raises ValueError where a header is damaged."""
    offsets = (column.dictionary_page_offset, column.data_page_offset)
    at = min((offset for offset in offsets if offset), default=0)
    end = at + column.total_compressed_size
    while at < end:
        stream.seek(at)
        header = _integers(stream, 0)
        if min(header.get(_UNPACKED, -1), header.get(_PACKED, -1)) < 0:
            raise ValueError("a page has no size")
        at = stream.tell() + header[_PACKED]
        yield header[_UNPACKED]


def _integers(stream: IO[bytes], depth: int) -> dict[int, int]:
    """Read a structure, and return its integers by their fields' numbers."""
    found: dict[int, int] = {}
    number = 0
    for _ in range(_MOST_FIELDS):
        step, kind = divmod(_byte(stream), 16)
        if not kind:
            return found
        number = number + step if step else _signed(stream)
        if kind in (_I16, _I32, _I64):
            found[number] = _signed(stream)
        elif kind in (_BYTE, _DOUBLE, _BINARY):
            length = _unsigned(stream) if kind == _BINARY else 1 if kind == _BYTE else 8
            stream.seek(length, os.SEEK_CUR)
        elif kind == _STRUCT and depth < _DEEPEST:
            _integers(stream, depth + 1)
        elif kind not in (_TRUE, _FALSE):
            break
    raise ValueError("a page's header cannot be read")


def _signed(stream: IO[bytes]) -> int:
    value = _unsigned(stream)
    return -(value >> 1) - 1 if value & 1 else value >> 1


def _unsigned(stream: IO[bytes]) -> int:
    value = 0
    for shift in range(0, 64, 7):
        byte = _byte(stream)
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value
    raise ValueError("a number in a page's header is too long")


def _byte(stream: IO[bytes]) -> int:
    if not (data := stream.read(1)):
        raise ValueError("it ends inside a page's header")
    return data[0]
