"""Bounds the time that one request spends on making texts readable."""

import time

CPU_SECONDS = 1.5


class TooHard(Exception):
    """The text cannot be formatted quickly and without loss, so it is shown as typed."""


class TimeBudget:
    """Counts this thread's own time, so that a busy server still formats."""

    def __init__(self, seconds: float = CPU_SECONDS) -> None:
        self._end = time.thread_time() + seconds

    @property
    def is_spent(self) -> bool:
        return time.thread_time() >= self._end

    def check(self) -> None:
        if self.is_spent:
            raise TooHard
