"""The background thread that decides when the spool is sent."""

import logging
import math
import random
import threading
import time

from diversity.common.http import Endpoint, Unreachable
from diversity.reporting.grade_uploader import GradeUploader
from diversity.reporting.spool import Spool
from diversity.reporting.uploader import TryLater, Uploader

logger = logging.getLogger("diversity.reporter")

# Polling gathers records into bulk requests, and finds those that other processes left.
_POLL = 0.5
_LONGEST_BACKOFF = 30.0


class Sender:
    """Sends from one process. Threads do not survive a fork, so a child makes its own."""

    def __init__(self, spool: Spool, batches: Endpoint, grades: Endpoint) -> None:
        self._batches = Uploader(spool, batches)
        self._grades = GradeUploader(spool, grades)
        self.uploaders = (self._batches, self._grades)
        self._spool = spool
        self._wake = threading.Event()
        self._stopped = threading.Event()
        self._backoff = 0.0
        self._not_before = -math.inf
        self._unreachable_at = -math.inf
        self._last_problem = ""
        threading.Thread(target=self._run, name="diversity-reporter", daemon=True).start()

    def drain(self, timeout: float, *, patient: bool) -> bool:
        """Wait until all that is in the spool now has left it.

        Unless `patient`, give up as soon as the server proves to be out of reach. Nobody
        waits for grades that the dashboard cannot take yet.
        """
        started = time.monotonic()
        deadline = started + timeout
        waiting = set(self._spool.waiting())
        self._grades.hurried_at = started
        self._backoff = 0.0
        self._wake.set()
        pause = 0.005
        while waiting:
            gave_up = not patient and self._unreachable_at > started
            gave_up = gave_up or self._grades.are_put_off(waiting, since=started)
            remaining = deadline - max(time.monotonic(), self._not_before)
            if gave_up or remaining <= 0 or self._stopped.is_set():
                return False
            time.sleep(min(pause, remaining))
            pause = min(pause * 2, 0.1)
            waiting.intersection_update(self._spool.waiting())
        return True

    def stop(self) -> None:
        self._stopped.set()
        self._wake.set()

    def _run(self) -> None:
        # The module's own generator belongs to the harness, which may have seeded it.
        jitter = random.SystemRandom()
        while True:
            self._wake.wait(self._backoff * jitter.uniform(0.5, 1) or _POLL)
            self._wake.clear()
            if self._stopped.wait(max(0.0, self._not_before - time.monotonic())):
                return
            self._attempt()

    def _attempt(self) -> None:
        delivered = self._batches.delivered
        try:
            self._deliver()
        except Exception as problem:
            if self._batches.delivered > delivered:
                self._backoff = 0.0
            self._back_off(problem)
        else:
            if self._last_problem:
                logger.info("The dashboard is taking records again")
            self._backoff, self._last_problem = 0.0, ""

    def _deliver(self) -> None:
        if not self._spool.waiting():
            return
        with self._spool.turn_to_send() as ours:
            if not ours:
                return
            try:
                self._batches.deliver()
            except TryLater as problem:
                # One batch that the server cannot take must not hold up the grades of the others.
                if not problem.retry_after:
                    self._grades.deliver()
                raise
            self._grades.deliver()

    def _back_off(self, problem: Exception) -> None:
        self._backoff = min(max(_POLL, self._backoff * 2), _LONGEST_BACKOFF)
        if str(problem) != self._last_problem:
            self._last_problem = str(problem)
            logger.warning("Records wait in %s: %s", self._spool.folder, problem)
        if isinstance(problem, Unreachable):
            self._unreachable_at = time.monotonic()
        elif isinstance(problem, TryLater) and problem.retry_after:
            self._not_before = time.monotonic() + problem.retry_after
