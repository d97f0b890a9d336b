"""`import --follow`: keeps storing what watched files show, also through a database outage."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from django.db import connection

from dashboard.batches.records import Origin
from dashboard.common.db import UNAVAILABLE
from dashboard.common.errors import BadValue
from dashboard.common.logs import describe
from dashboard.projects.models import Project
from dashboard.transfer import storing
from dashboard.transfer.choices import Choices
from dashboard.transfer.duplicates.positions import Entry, steps
from dashboard.transfer.following.watched_files import Watched
from dashboard.transfer.storing import Tally

LOOK_SECONDS = 0.1
# A rewritten file forgets its old entries, so they are held here while the database is away.
BACKLOG_BYTES = 16 << 20

logger = logging.getLogger(__name__)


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
        self._files = [Watched(path, project, choices) for path in paths]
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

    def _new_entries(self, file: Watched) -> Iterator[Entry]:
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
