"""Lets small requests that arrive together share a transaction, and so one wait for the disk."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from itertools import islice

from django.db import Error, close_old_connections, connection

from dashboard.batches import store
from dashboard.batches.drafts import draft_all
from dashboard.batches.identity import Arrival
from dashboard.batches.outcomes import Outcome, predict
from dashboard.common.db import release_connection
from dashboard.ingest.overlapping_requests import after_earlier_requests
from dashboard.projects.models import Project

# A larger request goes by itself, so that nobody waits for it to be scored.
SMALL_RECORDS = 20
SMALL_ANSWERS = 100
SMALL_CHARACTERS = 100_000
LONGEST_WAIT_SECONDS = 0.004
# A stream has ended when no request has come for this long.
QUIET_SECONDS = 0.1

Arrivals = Sequence[Arrival]
_Request = tuple[Project, Arrivals, Future[list[Outcome]]]


def save(project: Project, arrivals: Arrivals) -> list[Outcome]:
    """Score and store records. Requests that share a transaction share its failure too."""
    if not _is_small(arrivals):
        with after_earlier_requests(project, [each.uid for each in arrivals]):
            return _save_new(project, arrivals)
    with _guard:
        line = _lines[project.pk]
    return line.save(project, arrivals)


def _save_new(project: Project, arrivals: Arrivals) -> list[Outcome]:
    """Find the duplicates first, so that only what is new is scored and compared."""
    found = predict(project, arrivals)
    new = [each for each, (_, is_written) in zip(arrivals, found, strict=True) if is_written]
    saved = iter(store.save(project, draft_all(project, new)))
    return [next(saved) if is_written else outcome for outcome, is_written in found]


class _Line:
    """One project's waiting requests. A lone one writes for itself, and a stream gets a thread.

    If the requests' own threads took turns, each would find its connection's caches stale.
    """

    def __init__(self) -> None:
        self._joined = threading.Condition()
        self._waiting: list[_Request] = []
        self._senders = 1
        self._has_writer = False

    def save(self, project: Project, arrivals: Arrivals) -> list[Outcome]:
        answer: Future[list[Outcome]] = Future()
        with self._joined:
            self._waiting.append((project, arrivals, answer))
            is_first, self._has_writer = not self._has_writer, True
            if len(self._waiting) == 1 or self._is_full():
                self._joined.notify()
        if is_first:
            self._write_waiting()
            self._hand_over()
        else:
            release_connection()  # The writer may need it.
        return answer.result()

    def _hand_over(self) -> None:
        with self._joined:
            self._has_writer = False
            if self._waiting:
                threading.Thread(target=self._keep_writing, name="writer", daemon=True).start()
                self._has_writer = True

    def _keep_writing(self) -> None:
        while self._has_more():
            self._write_waiting()
            # As after a request. A connection that is lost must not fail every later write.
            with suppress(Error):
                close_old_connections()
        connection.close()

    def _has_more(self) -> bool:
        with self._joined:
            self._has_writer = bool(self._joined.wait_for(lambda: self._waiting, QUIET_SECONDS))
            return self._has_writer

    def _write_waiting(self) -> None:
        """Give those who were sending last time a moment to join. A lone sender never waits."""
        with self._joined:
            self._joined.wait_for(self._is_full, LONGEST_WAIT_SECONDS)
            requests, self._waiting = self._waiting, []
        _write(requests)
        self._senders = len(requests) + len(self._waiting)

    def _is_full(self) -> bool:
        return len(self._waiting) >= self._senders


def _is_small(arrivals: Arrivals) -> bool:
    if not 0 < len(arrivals) <= SMALL_RECORDS:
        return False
    answers = [phase.response or "" for each in arrivals for phase in each.record.phases or ()]
    return len(answers) <= SMALL_ANSWERS and sum(map(len, answers)) <= SMALL_CHARACTERS


def _write(requests: list[_Request]) -> None:
    project = requests[-1][0]
    try:
        outcomes = iter(_save_new(project, [each for _, some, _ in requests for each in some]))
    except BaseException as error:
        for _, _, answer in requests:
            answer.set_exception(error)
    else:
        for _, arrivals, answer in requests:
            answer.set_result(list(islice(outcomes, len(arrivals))))


_guard = threading.Lock()
_lines: dict[int, _Line] = defaultdict(_Line)
