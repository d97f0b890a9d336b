"""From a stream of bytes to a stream of text: gzip, byte order marks and encodings."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Protocol

from dashboard.common.errors import TooLarge, Unreadable
from dashboard.common.limits import REQUEST_BYTES

CHUNK_BYTES = 1 << 18
GZIP_MAGIC = b"\x1f\x8b"
# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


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


def inflate(body: bytes) -> bytes:
    """Decompress a request's body, stopping as soon as it passes the limit."""
    inflated = io.BytesIO()
    for chunk in read_chunks(gzip.GzipFile(fileobj=io.BytesIO(body))):
        if inflated.tell() + len(chunk) > REQUEST_BYTES:
            raise body_too_large()
        inflated.write(chunk)
    return inflated.getvalue()


def body_too_large() -> TooLarge:
    return TooLarge(f"the body is past the limit of {REQUEST_BYTES >> 20} MiB after decompression")


def unicode_encoding(start: bytes) -> str:
    """Name the encoding of text whose first character is ASCII, or a byte order mark."""
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    zeros = tuple(byte == 0 for byte in start[:4])
    by_zeros: dict[tuple[bool, ...], str] = {
        (False, True, True, True): "utf-32-le",
        (True, True, True, False): "utf-32-be",
        (False, True, False, True): "utf-16-le",
        (True, False, True, False): "utf-16-be",
    }
    return by_zeros.get(zeros, "utf-8")


def decode(chunks: Iterable[bytes]) -> Iterator[str]:
    """Decode Unicode text. Bytes that are not UTF-8 come out as U+DC80 to U+DCFF."""
    rest, start = iter(chunks), b""
    while len(start) < 4 and (chunk := next(rest, None)) is not None:
        start += chunk
    encoding = unicode_encoding(start)
    errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
    return codecs.iterdecode(chain([start], rest), encoding, errors)
