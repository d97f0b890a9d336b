"""Lets only a few large requests in at once, so that they take neither all memory nor all threads.

A request takes about ten times its size in memory while it is handled. One that waits holds a
thread, but its body is still in the web server's file.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from dashboard.common.db import release_connection
from dashboard.common.errors import Busy
from dashboard.common.limits import REQUEST_BYTES

LARGE_BYTES = 1 << 20
# One project's requests may be slow, so it never gets every place.
MOST_HANDLED = 3
MOST_HANDLED_A_PROJECT = 2
MOST_WAITING = 8
MOST_WAITING_A_PROJECT = 6
# Shorter than the time after which the reporter gives up on an answer.
PATIENCE_SECONDS = 20


@dataclass(eq=False)
class _Ticket:
    project_id: int
    size: int
    turn: int


class Limiter:
    """Projects take turns. Nobody is overtaken for being large, or the largest would starve."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._handled: list[_Ticket] = []
        self._line: list[_Ticket] = []
        self._turn = 0

    @contextmanager
    def admit(self, project_id: int, size: int) -> Iterator[None]:
        """Wait for room for a body of this size. Raises Busy if there is none in time."""
        if size < LARGE_BYTES:
            yield
            return
        release_connection()
        ticket = self._enter(project_id, size)
        try:
            yield
        finally:
            with self._changed:
                self._handled.remove(ticket)
                self._changed.notify_all()

    def _enter(self, project_id: int, size: int) -> _Ticket:
        with self._changed:
            ahead = _of(project_id, self._line)
            has_place = len(self._line) < MOST_WAITING and len(ahead) < MOST_WAITING_A_PROJECT
            last_turn = max([self._turn, *(each.turn for each in ahead)])
            ticket = _Ticket(project_id, size, last_turn + 1)
            self._line.append(ticket)
            is_in = has_place and self._changed.wait_for(
                lambda: self._next() is ticket and self._fits(size), PATIENCE_SECONDS
            )
            self._line.remove(ticket)
            self._changed.notify_all()
            if not is_in:
                raise Busy("Other large requests are being stored, and nothing of this one was")
            self._handled.append(ticket)
            self._turn = max(self._turn, ticket.turn)
            return ticket

    def _next(self) -> _Ticket | None:
        allowed = [
            ticket
            for ticket in self._line
            if len(_of(ticket.project_id, self._handled)) < MOST_HANDLED_A_PROJECT
        ]
        return min(allowed, key=lambda ticket: ticket.turn, default=None)

    def _fits(self, size: int) -> bool:
        total = size + sum(ticket.size for ticket in self._handled)
        return not self._handled or (len(self._handled) < MOST_HANDLED and total <= REQUEST_BYTES)


def _of(project_id: int, tickets: list[_Ticket]) -> list[_Ticket]:
    return [ticket for ticket in tickets if ticket.project_id == project_id]


limiter = Limiter()
