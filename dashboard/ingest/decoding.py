"""From a stream of bytes to a stream of text: gzip, byte order marks and encodings."""

import codecs
import gzip
import io
import json
import zlib
from collections.abc import Iterator
from typing import Protocol

from dashboard.common.errors import TooLarge, Unreadable

CHUNK_BYTES = 1 << 18
GZIP_MAGIC = b"\x1f\x8b"


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


def read_chunks(stream: Readable) -> Iterator[bytes]:
    try:
        while chunk := stream.read(CHUNK_BYTES):
            yield chunk
    except EOFError:
        raise Unreadable("the gzip data is cut off") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise Unreadable(f"the gzip data is damaged: {error}") from None


def inflated(body: bytes, limit: int) -> Iterator[bytes]:
    """Decompress a request's body, stopping as soon as it passes the limit."""
    size = 0
    for chunk in read_chunks(gzip.GzipFile(fileobj=io.BytesIO(body))):
        size += len(chunk)
        if size > limit:
            raise body_too_large(limit)
        yield chunk


def body_too_large(limit: int) -> TooLarge:
    return TooLarge(f"the body is past the limit of {limit >> 20} MiB after decompression")


def text_of(body: bytes) -> Iterator[str]:
    """Decode JSON in pieces. Bytes that are not UTF-8 come out as U+DC80 to U+DCFF."""
    encoding = json.detect_encoding(body)
    errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
    return codecs.iterdecode(read_chunks(io.BytesIO(body)), encoding, errors)
