"""`import --follow`: keeps storing what watched files show, also through a database outage.

A file may be appended to, rotated, or rewritten in place.
"""

import hashlib
import io
import json
import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from django.db import connection

from dashboard.batches.records import Origin
from dashboard.common.db import UNAVAILABLE
from dashboard.common.errors import BadValue
from dashboard.common.limits import REQUEST_BYTES
from dashboard.common.logs import describe
from dashboard.ingest.decoding import CHUNK_BYTES, read_chunks, text_of
from dashboard.ingest.items import Malformed
from dashboard.ingest.json_text import read_json
from dashboard.projects.models import Project
from dashboard.transfer import storing
from dashboard.transfer.choices import Choices
from dashboard.transfer.duplicates import earlier_readers
from dashboard.transfer.duplicates.positions import Entry, Positions, steps
from dashboard.transfer.files import Empty, File
from dashboard.transfer.reading import Reading
from dashboard.transfer.sources import Source, stream_of
from dashboard.transfer.storing import Tally
from dashboard.transfer.tables.layout import Shape

LOOK_SECONDS = 0.1
# A rewritten file forgets its old entries, so they are held here while the database is away.
BACKLOG_BYTES = 16 << 20

logger = logging.getLogger(__name__)
# A file that has not changed for this long is taken to be wholly written.
SETTLE_SECONDS = 2.0
# A writer may hold on to a file for a while after it has been renamed.
ROTATED_SECONDS = 60.0
_SAMPLE_BYTES = 4096


class Follower:
    def __init__(
        self,
        project: Project,
        paths: Sequence[Path],
        tally: Tally,
        report: Callable[[str], None],
        choices: Choices,
        origin: Origin,
    ) -> None:
        """`report` is given a line for each rejected record."""
        self._project, self._tally, self._report = project, tally, report
        self._origin = origin
        self._files = [_Watched(path, project, choices) for path in paths]
        self._backlog: deque[tuple[Path, list[Entry], int]] = deque()
        self._backlog_bytes = 0
        self._troubles: dict[Path | None, str] = {}

    def run(self, stopping: threading.Event) -> None:
        try:
            while not stopping.is_set():
                self.look(stopping)
                stopping.wait(LOOK_SECONDS)
        finally:
            for file in self._files:
                file.close()

    def look(self, stopping: threading.Event) -> None:
        """Store what is new in each file."""
        self._store_backlog()
        for file in self._files:
            for step in steps(self._new_entries(file)):
                size = sum(entry.size for entry in step)
                self._backlog.append((file.path, step, size))
                self._backlog_bytes += size
                self._store_backlog()
                while self._backlog_bytes > BACKLOG_BYTES and not stopping.wait(1):
                    self._store_backlog()
                if stopping.is_set():
                    return

    def _new_entries(self, file: "_Watched") -> Iterator[Entry]:
        try:
            yield from file.new_entries()
        except OSError as error:
            self._note(file.path, f"Waiting for {file.path}: {error.strerror}")
        except BadValue as error:
            self._note(file.path, f"Waiting for {file.path}: {error}")
        except UNAVAILABLE as error:
            connection.close()
            self._note(None, f"Waiting for the database: {describe(error)}")
        else:
            self._troubles.pop(file.path, None)

    def _store_backlog(self) -> None:
        while self._backlog:
            path, step, size = self._backlog[0]
            before = self._tally.counts["created"]
            try:
                rejections = storing.store(self._project, step, self._tally, self._origin)
            except UNAVAILABLE as error:
                connection.close()
                self._note(None, f"Waiting for the database: {describe(error)}")
                return
            self._backlog.popleft()
            self._backlog_bytes -= size
            self._troubles.pop(None, None)
            for rejection in rejections:
                self._report(rejection.located(str(path)))
            if created := self._tally.counts["created"] - before:
                logger.info("%s: %d created", path, created)

    def _note(self, subject: Path | None, trouble: str) -> None:
        if self._troubles.get(subject) != trouble:
            self._troubles[subject] = trouble
            logger.warning("%s", trouble)


class _Watched:
    def __init__(self, path: Path, project: Project, choices: Choices) -> None:
        self.path, self._choices = path, choices
        self._current: _Appended | None = None
        self._rotated: list[tuple[float, _Appended]] = []
        self._rewritten = _Rewritten(path, project, choices)

    def new_entries(self) -> Iterator[Entry]:
        """Yield what no earlier call has. Raises OSError while the file cannot be read."""
        if self._current and self._current.is_replaced(self.path):
            self._rotated.append((time.monotonic() + ROTATED_SECONDS, self._current))
            self._current = None
        yield from self._from_rotated()
        if self._current and self._current.is_rewritten():
            self._current.file.close()
            self._current = None
        if not self._current and self._rewritten.is_due():
            self._current = _Appended.open(self.path, self._choices)
            if not self._current:
                yield from self._rewritten.new_entries()
        if self._current:
            yield from self._current.new_entries()

    def close(self) -> None:
        for appended in filter(None, [self._current, *(each for _, each in self._rotated)]):
            appended.file.close()

    def _from_rotated(self) -> Iterator[Entry]:
        for until, appended in list(self._rotated):
            is_over = time.monotonic() >= until
            yield from appended.new_entries(to_the_end=is_over)
            if is_over:
                appended.file.close()
                self._rotated.remove((until, appended))


class _Appended:
    """Run records in JSON Lines, read on from where the last look ended."""

    def __init__(self, file: IO[bytes], choices: Choices) -> None:
        self.file, self._choices = file, choices
        self._offset = self._lines = 0
        self._places = Positions()
        self._sample = b""

    @classmethod
    def open(cls, path: Path, choices: Choices) -> "_Appended | None":
        """Open the file, if its first line is a whole record."""
        with ExitStack() as stack:
            file = stack.enter_context(path.open("rb", buffering=0))
            reader = io.BufferedReader(file)
            first = reader.readline(REQUEST_BYTES)
            reader.detach()
            if choices.encoding or not _is_record(first):
                return None
            start = File(0, Source.of_bytes(path.name, first), choices)
            if start.layout.shape is not Shape.RECORDS:
                return None
            stack.pop_all()
            return cls(file, choices)

    def is_replaced(self, path: Path) -> bool:
        try:
            return not os.path.samestat(path.stat(), os.fstat(self.file.fileno()))
        except FileNotFoundError:
            return True

    def is_rewritten(self) -> bool:
        self.file.seek(self._offset - len(self._sample))
        return self.file.read(len(self._sample)) != self._sample

    def new_entries(self, to_the_end: bool = False) -> Iterator[Entry]:
        while (lines := self._whole_lines(to_the_end)) and not self.is_rewritten():
            before, self._lines = self._lines, self._lines + lines.count(b"\n")
            self._offset += len(lines)
            self._sample = (self._sample + lines)[-_SAMPLE_BYTES:]
            for item in read_json(text_of(lines), first_line=before + 1):
                if self._choices.constants and isinstance(item.value, dict):
                    item.value = self._choices.applied(item.value)
                yield self._places.placed(Entry(item.value, item.error, item.line))

    def _whole_lines(self, to_the_end: bool) -> bytes:
        self.file.seek(self._offset)
        data = bytearray()
        while len(data) <= REQUEST_BYTES and (chunk := self.file.read(CHUNK_BYTES)):
            data += chunk
            if b"\n" in chunk:
                return bytes(data[: data.rindex(b"\n") + 1])
        is_whole = to_the_end or len(data) > REQUEST_BYTES or _is_record(bytes(data))
        return bytes(data) if is_whole else b""


class _Rewritten:
    """Any other file: read whole at each change, and once more when it has settled."""

    def __init__(self, path: Path, project: Project, choices: Choices) -> None:
        self._path, self._project, self._choices = path, project, choices
        self._state: tuple[int, ...] = ()
        self._changed_at = 0.0
        self._is_read = self._is_settled = False
        self._seen: set[int] = set()

    def is_due(self) -> bool:
        stat = self._path.stat()
        if (state := (stat.st_ino, stat.st_size, stat.st_mtime_ns)) != self._state:
            self._state, self._changed_at = state, time.monotonic()
            self._is_read = self._is_settled = False
        elif not self._is_settled and time.monotonic() - self._changed_at >= SETTLE_SECONDS:
            self._is_read, self._is_settled = False, True
        return not self._is_read

    def new_entries(self) -> Iterator[Entry]:
        with SpooledTemporaryFile(8 << 20) as copy:
            if not self._copy_to(copy):
                return
            self._is_read = True
            # The writer may have begun again since the file was found settled.
            is_settled = self._is_settled and not self.is_due()
            try:
                with Reading([self._source(copy)], self._choices) as reading:
                    yield from self._unseen(reading, is_settled)
            except UNAVAILABLE:
                self._is_read = False
                raise

    def _source(self, copy: IO[bytes]) -> Source:
        def read_at(offset: int) -> bytes:
            copy.seek(offset)
            return copy.read(CHUNK_BYTES)

        size = copy.seek(0, os.SEEK_END)
        folder = self._path.resolve().parent
        return Source(self._path.name, lambda: stream_of(read_at, lambda: size), size, folder)

    def _unseen(self, reading: Reading, is_settled: bool) -> Iterator[Entry]:
        (file,) = reading.files
        # A part of a JSON record cannot pass for a whole one, but a part of a row or a batch can.
        if isinstance(file.fault, Empty) or not (is_settled or file.layout.shape is Shape.RECORDS):
            return
        shown: set[int] = set()
        # Nobody is there to ask, so the records are known by their places.
        for entry in earlier_readers.marked(self._project, file, reading.entries(file), asks=False):
            if isinstance(entry.error, Malformed) and not is_settled:
                self._seen |= shown
                return
            key = _key(entry)
            shown.add(key)
            if key not in self._seen:
                yield entry
        self._seen = shown or self._seen

    def _copy_to(self, copy: IO[bytes]) -> bool:
        """Copy the file, and read it again to be sure that the copy is not of two versions."""
        first, second = hashlib.sha256(), hashlib.sha256()
        with self._path.open("rb", buffering=0) as file:
            for chunk in read_chunks(file):
                copy.write(chunk)
                first.update(chunk)
            file.seek(0)
            while chunk := file.read(min(copy.tell() - file.tell(), CHUNK_BYTES)):
                second.update(chunk)
        copy.seek(0)
        return first.digest() == second.digest()


def _key(entry: Entry) -> int:
    """Know a record with an id or a time by its content, which outlasts a cut of the file."""
    is_named = entry.has_id or entry.has_time
    return hash(entry.digest if is_named or entry.error else entry.place)


def _is_record(line: bytes) -> bool:
    if not line.rstrip().endswith(b"}"):
        return False
    try:
        return isinstance(json.loads("".join(text_of(line))), dict)
    except (ValueError, RecursionError):
        return False
