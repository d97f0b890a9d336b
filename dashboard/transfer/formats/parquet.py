"""Parquet, which needs the `parquet` extra.

A value that repeats is packed once, so a few kilobytes may unpack to gigabytes. The library has no
limit of its own, so each read is first made small enough.
"""

import base64
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import IO, Any

from dashboard.common import json_size, limits
from dashboard.common.errors import TooLarge, Unreadable
from dashboard.transfer.choices import Choices
from dashboard.transfer.formats.archives import refuse_past
from dashboard.transfer.rows import Row, Table

ROWS_AT_ONCE = 64
_BYTES_A_PARSED_VALUE = 100
# A page starts with a structure in Thrift's compact protocol. These are its kinds of field, and
# the numbers of the fields that hold the page's two sizes.
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY = range(1, 9)
_STRUCT = 12
_UNPACKED, _PACKED = 2, 3
# The format nests statistics in a page's own header, and nothing deeper.
_DEEPEST = 4
_MOST_FIELDS = 64


def matches(stream: IO[bytes]) -> bool:
    return stream.read(4) == b"PAR1"


def read(stream: IO[bytes], choices: Choices) -> Table:
    with _damage_named():
        file = _opened(stream)
        _check_declared_sizes(file.metadata)
        _check_pages(stream, file.metadata)
        _check_shared_texts(stream, file.metadata)
    return Table("Parquet", _rows(file), length=file.metadata.num_rows)


def _opened(stream: IO[bytes], **options: Any) -> Any:
    from pyarrow import parquet

    return parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False, **options)


def _check_declared_sizes(metadata: Any) -> None:
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    refuse_past(limits.UNPACKED_BYTES, sum(group.total_byte_size for group in groups), "the file")
    if metadata.num_rows > limits.PACKED_ROWS:
        raise Unreadable(f"the file is past the limit of {limits.PACKED_ROWS:,} rows")
    for group in groups:
        values = sum(column.num_values for column in _columns(group))
        if values > limits.VALUES_A_RECORD * group.num_rows:
            raise Unreadable(json_size.too_many_values("a row"))


def _check_pages(stream: IO[bytes], metadata: Any) -> None:
    for number in range(metadata.num_row_groups):
        for column in _columns(metadata.row_group(number)):
            path, total = column.path_in_schema, 0
            # In this encoding a text repeats the start of the last one, and no less than a row
            # can be read. So nothing but the page's size bounds each text of a list.
            in_a_row = column.num_values - metadata.row_group(number).num_rows + 1
            copies = in_a_row if "DELTA_BYTE_ARRAY" in column.encodings else 1
            for size in page_sizes(stream, column):
                refuse_past(limits.PARQUET_PAGE_BYTES, size, f"a page of the column {path}")
                if size * copies > limits.UNPACKED_BYTES:
                    raise Unreadable(
                        f"the lists in the column {path} could unpack to any size; "
                        "write the file without the encoding DELTA_BYTE_ARRAY"
                    )
                total += size
            # Every other check goes by the declared size.
            if total > column.total_uncompressed_size:
                raise ValueError(f"the column {path} is larger than it declares")


def _check_shared_texts(stream: IO[bytes], metadata: Any) -> None:
    """Add up the texts that rows share, by reading only their places in a column's dictionary."""
    size = 0
    for number in range(metadata.num_row_groups):
        for column in filter(_may_unpack_to_much, _columns(metadata.row_group(number))):
            path, rows = column.path_in_schema, metadata.row_group(number).num_rows
            file = _opened(
                stream, metadata=metadata, read_dictionary=[path], arrow_extensions_enabled=False
            )
            at_once = max(limits.VALUES_A_RECORD * rows // column.num_values, 1)
            is_large = column.total_uncompressed_size > limits.UNPACKED_PART_BYTES
            at_once = min(at_once, ROWS_AT_ONCE) if is_large else at_once
            shared_size = next(page_sizes(stream, column))
            for part in file.iter_batches(at_once, [number], [path], use_threads=False):
                texts = part.column(0)
                size += (unpacked := _unpacked_size(texts))
                refuse_past(limits.UNPACKED_BYTES, size, "the file")
                if unpacked > limits.UNPACKED_PART_BYTES:
                    starts = range(0, len(texts), ROWS_AT_ONCE)
                    most = max(_unpacked_size(texts.slice(at, ROWS_AT_ONCE)) for at in starts)
                    refuse_past(limits.UNPACKED_PART_BYTES, most, f"a part of the column {path}")
                # Once its dictionary is full, a writer shares no more. The library would go on
                # adding every text to it, until the whole column is in memory.
                if is_large and _dictionary_size(texts) > shared_size:
                    break


def _may_unpack_to_much(column: Any) -> bool:
    size = column.total_uncompressed_size
    is_shared = column.has_dictionary_page and "DELTA" not in "".join(column.encodings)
    is_text = column.physical_type == "BYTE_ARRAY"
    return is_text and is_shared and size * column.num_values > limits.UNPACKED_PART_BYTES


def _rows(file: Any) -> Iterator[Row]:
    # Hugging Face's datasets, and so TRL, keep lists of messages as JSON text.
    json_columns = [each.name for each in file.schema_arrow if "json" in str(each.type)]
    with _damage_named():
        found = (values for part in _checked_parts(file) for values in part.to_pylist())
        for number, values in enumerate(found, 1):
            values |= {name: _parsed(values[name]) for name in json_columns}
            yield Row(number, _plain(values))


def _checked_parts(file: Any) -> Iterator[Any]:
    """Hold rows back until enough of them have shown that the file is within the limits."""
    held: list[Any] = []
    passed = rows = size = held_size = 0
    for part in _parts(file):
        held.append(part)
        rows += len(part)
        held_size += sum(map(_unpacked_size, part.columns))
        refuse_past(limits.UNPACKED_PART_BYTES, held_size, f"the part from row {passed + 1}")
        if rows - passed >= ROWS_AT_ONCE:
            size += held_size
            # Half of what the rows so far promise, since the first may be the longest.
            likely = size * file.metadata.num_rows // (2 * rows)
            refuse_past(limits.UNPACKED_BYTES, max(size, likely), "by its first rows, the file")
            yield from held
            held, passed, held_size = [], rows, 0
    yield from held


def _parts(file: Any) -> Iterator[Any]:
    for number in range(file.metadata.num_row_groups):
        group = file.metadata.row_group(number)
        most = sum(column.num_values * _most_for_a_value(column) for column in _columns(group))
        fitting = limits.UNPACKED_PART_BYTES * group.num_rows // max(most, 1)
        # A power of two, so that parts add up to ROWS_AT_ONCE.
        at_once = 1 << min(max(fitting, 1), ROWS_AT_ONCE).bit_length() - 1
        yield from file.iter_batches(at_once, [number], use_threads=False)


def _most_for_a_value(column: Any) -> int:
    """However a text is packed, it is no longer than its whole column."""
    is_text = column.physical_type.endswith("BYTE_ARRAY")
    return _BYTES_A_PARSED_VALUE + (column.total_uncompressed_size if is_text else 0)


def _columns(group: Any) -> list[Any]:
    return [group.column(number) for number in range(group.num_columns)]


def _unpacked_size(array: Any) -> int:
    from pyarrow import compute, types

    if types.is_dictionary(array.type):
        lengths = compute.binary_length(array.dictionary).take(array.indices)
        return int(compute.sum(lengths).as_py() or 0)
    if types.is_struct(array.type):
        return sum(map(_unpacked_size, array.flatten()))
    if types.is_nested(array.type) and not types.is_map(array.type):
        return _unpacked_size(array.flatten())
    return int(array.nbytes)


def _dictionary_size(array: Any) -> int:
    from pyarrow import compute, types

    if types.is_dictionary(array.type):
        return int(compute.sum(compute.binary_length(array.dictionary)).as_py() or 0)
    if types.is_struct(array.type):
        return sum(map(_dictionary_size, array.flatten()))
    return _dictionary_size(array.values) if types.is_nested(array.type) else 0


@contextmanager
def _damage_named() -> Iterator[None]:
    try:
        from pyarrow import ArrowException
    except ImportError:
        raise Unreadable('Parquet needs an extra: pip install ".[parquet]"') from None
    try:
        yield
    except Unreadable:
        raise
    except TooLarge as error:
        raise Unreadable(str(error)) from None
    except (ArrowException, OSError, ValueError, OverflowError) as error:
        raise Unreadable(f"the Parquet file is cut off or damaged: {error}") from None


def _parsed(value: Any) -> Any:
    if isinstance(value, list):
        return [_parsed(item) for item in value]
    return json_size.loads(value) if isinstance(value, str) else value


def _plain(value: Any) -> Any:
    """Keep to the types that JSON has."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list) and value and isinstance(value[0], tuple):
        return {str(key): _plain(item) for key, item in value}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, bytes):
        return _text(value)
    return value.isoformat() if isinstance(value, date) else str(value)


def _text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return base64.b64encode(data).decode()


def page_sizes(stream: IO[bytes], column: Any) -> Iterator[int]:
    """The library unpacks each page whole, and tells no size. Raises ValueError for damage."""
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
