"""A file to import, wherever its bytes are. It can be read as often as need be."""

import io
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from tempfile import TemporaryFile
from typing import IO, Any

from dashboard.ingest.decoding import CHUNK_BYTES

_DATA_FILE = re.compile(r"\.(jsonl?|ndjson|[ct]sv|xlsx|parquet|eval)(\.gz)?$", re.I)
_ENDINGS = re.compile(r"(\.(jsonl?|ndjson|[ct]sv|txt|xlsx|parquet|eval|log))?(\.gz)?$", re.I)


@dataclass(frozen=True, slots=True)
class Source:
    # As the user wrote it.
    name: str
    # Gives a stream at the file's start, which can seek.
    open: Callable[[], IO[bytes]]
    # 0 where it is not known, as for a pipe.
    size: int = 0
    # The folder that it lies in, which a browser tells only if a whole folder was chosen.
    folder: PurePath = PurePath()  # noqa: RUF009

    @property
    def stem(self) -> str:
        return _ENDINGS.sub("", PurePath(self.name).name, count=1).strip("<>")

    @classmethod
    def of_path(cls, name: str) -> "Source":
        """Raises OSError if the file cannot be opened."""
        path = Path(name)
        if not path.is_file():
            return cls.of_pipe(name, path.open("rb"))
        with path.open("rb"):
            return cls(name, lambda: path.open("rb"), path.stat().st_size, path.resolve().parent)

    @classmethod
    def of_bytes(cls, name: str, data: bytes) -> "Source":
        return cls(name, partial(io.BytesIO, data), len(data))

    @classmethod
    def of_pipe(cls, name: str, pipe: IO[bytes]) -> "Source":
        copy = _Copy(pipe)
        return cls(name, partial(stream_of, copy.read_at, copy.size))


def files_in(name: str) -> list[str]:
    """Return a folder's files of data, at any depth, as upload.js chooses them; or the file."""
    if not os.path.isdir(name):
        return [name]
    found = (path for path in sorted(Path(name).rglob("*")) if _DATA_FILE.search(path.name))
    visible = (path for path in found if "/." not in f"/{path.relative_to(name)}")
    return [str(path) for path in visible if path.is_file()]


def natural_order(name: str) -> str:
    """A key for sorting by which step 2 comes before step 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def stream_of(read_at: Callable[[int], bytes], size: Callable[[], int]) -> IO[bytes]:
    """Make a stream of a function that gives some bytes from an offset, and none at the end."""
    return io.BufferedReader(_Stream(read_at, size), CHUNK_BYTES)


class _Stream(io.RawIOBase):
    def __init__(self, read_at: Callable[[int], bytes], size: Callable[[], int]) -> None:
        self._read_at, self._size, self._offset = read_at, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        if whence != os.SEEK_SET:
            offset += self._size() if whence == os.SEEK_END else self._offset
        if offset < 0:
            raise OSError("there is nothing before the start of a file")
        self._offset = offset
        return offset

    def readinto(self, buffer: Any, /) -> int:
        data = self._read_at(self._offset)[: len(buffer)]
        buffer[: len(data)] = data
        self._offset += len(data)
        return len(data)


class _Copy:
    """Keeps what has come through a pipe in a temporary file."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe, self._length = pipe, 0
        self._file = TemporaryFile()  # noqa: SIM115

    def read_at(self, offset: int) -> bytes:
        while self._length <= offset and self._take_more():
            pass
        self._file.seek(offset)
        return self._file.read(CHUNK_BYTES)

    def size(self) -> int:
        while self._take_more():
            pass
        return self._length

    def _take_more(self) -> int:
        self._file.seek(self._length)
        added = self._file.write(self._pipe.read(CHUNK_BYTES))
        self._length += added
        return added
