"""Sending the grades that wait in the spool, each after its batch and its earlier grades."""

import json
import logging
import math
import time
from typing import Any

from diversity.common.http import Endpoint, Reply
from diversity.reporting.spool import (
    GRADES,
    PENDING,
    REJECTED_GRADES,
    UNAUTHORIZED,
    Spool,
    spooled_at,
)
from diversity.reporting.uploader import MOST_BYTES, MOST_RECORDS, TryLater, Uploader

logger = logging.getLogger("diversity.reporter")

_RETRY = 30.0
_RETRY_WHEN_BUSY = 2.0
_WAIT_FOR_A_BATCH = 24 * 3600.0


class GradeUploader(Uploader):
    """What holds up a grade never holds up a batch, so grades keep their own pauses."""

    shelf = GRADES
    rejects = REJECTED_GRADES
    noun = "grade"
    statuses = ("updated", "rejected")
    # A grade is short, but the dashboard has to read its whole batch.
    least_weight = MOST_BYTES // MOST_RECORDS

    def __init__(self, spool: Spool, endpoint: Endpoint) -> None:
        super().__init__(spool, endpoint)
        # When a caller last asked for everything to be sent. What was put off before is due again.
        self.hurried_at = -math.inf
        self._began = -math.inf
        self._put_off_at: dict[str, float] = {}
        self._not_before = -math.inf
        self._batch_ids: dict[str, str] = {}
        self._unknown: set[str] = set()
        self._last_problem = ""

    def are_put_off(self, names: set[str], since: float) -> bool:
        """Whether all of these have proved, since that time, to be waiting for something else."""
        return all(self._put_off_at.get(name, -math.inf) >= since for name in names)

    def deliver(self) -> None:
        self._began = time.monotonic()
        names = self._spool.pending(GRADES) if self._began >= self._not_before else []
        self._put_off_at = {n: self._put_off_at[n] for n in names if n in self._put_off_at}
        if not any(map(self._is_due, names)):
            return
        self._unknown.clear()
        try:
            for request in self._pace.requests(self._ready(names)):
                self._send(self._load(request))
        except _Refused as problem:
            self._put_off_at.update(dict.fromkeys(names, self._began))
            self._not_before = time.monotonic() + _RETRY_WHEN_BUSY
            self._warn(str(problem))
        except TryLater as problem:
            pause = problem.retry_after or _RETRY_WHEN_BUSY
            self._not_before = time.monotonic() + pause
            if pause > _RETRY:  # Too long for anyone to wait in `flush` or `close`.
                self._put_off_at.update(dict.fromkeys(names, self._not_before))
            self._warn(str(problem))

    def _is_due(self, name: str) -> bool:
        put_off_at = self._put_off_at.get(name, -math.inf)
        return put_off_at < max(self.hurried_at, self._began - _RETRY)

    def _ready(self, names: list[str]) -> list[str]:
        """Return, oldest first, the grades whose batch has left the spool."""
        # A new reporter may move a batch back to pending at any time, so that shelf is read last.
        shelves = (UNAUTHORIZED, PENDING)
        batches = {name: shelf for shelf in shelves for name in self._spool.pending(shelf)}
        self._batch_ids = {name: self._batch_id(name, GRADES) for name in names} | {
            name: self._batch_id(name, shelf) or self._batch_id(name, PENDING)
            for name, shelf in batches.items()
        }
        unsent = {self._batch_ids[name]: shelf for name, shelf in batches.items()}
        for name in names:
            if unsent.get(self._batch_ids[name]) == UNAUTHORIZED:
                self._put_off_at[name] = self._began
        # An older grade goes along with a newer one, or it would later replace it.
        due = {self._batch_ids[name] for name in names if self._is_due(name)} - unsent.keys()
        return [name for name in names if self._batch_ids[name] in due]

    def _batch_id(self, name: str, shelf: str) -> str:
        if self._batch_ids.get(name):
            return self._batch_ids[name]
        try:
            fields = json.loads(self._spool.read(name, shelf) or b"")
            return str(fields["source_id" if shelf == GRADES else "id"]).strip()
        except (ValueError, LookupError, TypeError, RecursionError):
            return ""

    def _settle(self, name: str, result: dict[str, Any]) -> None:
        batch_id = self._batch_ids[name]
        is_early = (
            result.get("code") == "unknown_batch"
            and time.time() - spooled_at(name) < _WAIT_FOR_A_BATCH
        )
        if not is_early and batch_id not in self._unknown:
            super()._settle(name, result)
            return
        # The batch may yet come from another spool. Its later grades stay too, to keep their order.
        if name not in self._put_off_at and batch_id not in self._unknown:
            logger.warning("A grade waits, as the dashboard has no batch with the id %r", batch_id)
        self._unknown.add(batch_id)
        self._put_off_at[name] = self._began

    def _token_refused(self, names: list[str], reply: Reply) -> None:
        reason = self._endpoint.explain(reply)
        raise _Refused(f"the token was refused ({reason}). {self._after_mending()}")

    def _warn(self, problem: str) -> None:
        if problem != self._last_problem:
            self._last_problem = problem
            logger.warning("Grades wait in %s: %s", self._spool.folder, problem)


class _Refused(Exception):
    """The server will take no grade until someone changes something."""
