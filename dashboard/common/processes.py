"""Helper processes, which let heavy work use the other cores. They exist only under load.

A helper only saves time: whatever none is free for, or one fails to deliver, the caller does
itself. So nobody waits for another's work, and killing a helper loses nothing.
"""

import gc
import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import TypeVar, cast

import django

logger = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")

# Work that takes the caller this much processor time is a load, and starts helpers.
LOAD_SECONDS = 0.05
IDLE_SECONDS = 15
# With more, the one writer could not keep up.
MOST_HELPERS = 3

_spare_cores = 0


def allow() -> None:
    """Let this process have helpers. A helper has none of its own."""
    global _spare_cores
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    _spare_cores = (cores or 1) - 1


class Helper:
    """One process. Functions, their arguments and their results reach it as pickles."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._pipe: Connection | None = None
        self._is_ready = False

    def call(self, function: Callable[[T], R], argument: T) -> R:
        """Return `function(argument)`, from the process if it can. It may be run twice."""
        with suppress(_NoHelp):
            return self.ask(function, argument)
        began = time.thread_time()
        result = function(argument)
        self.start_under_load(began)
        return result

    def is_free(self) -> bool:
        with suppress(_NoHelp), self._alone():
            return bool(self._ready_pipe())
        return False

    def ask(self, function: Callable[[T], R], argument: T) -> R:
        with self._alone():
            # After any error, a result may be left in the pipe, so nobody must use it again.
            pipe, self._pipe = self._ready_pipe(), None
            pipe.send((function, argument))
            result: R = pipe.recv()
            self._pipe = pipe
            return result

    def start_under_load(self, began: float) -> None:
        """`began` is this thread's processor time at the start of its work."""
        if not _spare_cores or time.thread_time() - began < LOAD_SECONDS:
            return
        with suppress(_NoHelp), self._alone():
            if self._pipe:
                return
            # Forking is not safe in a process that has threads, and some platforms cannot.
            context = multiprocessing.get_context("spawn")
            self._is_ready = False
            self._pipe, theirs = context.Pipe()
            with theirs:
                context.Process(
                    target=_serve, args=[theirs, gc.get_threshold()], daemon=True
                ).start()

    def _ready_pipe(self) -> Connection:
        if self._pipe and self._pipe.poll():
            self._is_ready = self._pipe.recv()
        if not (self._pipe and self._is_ready):
            raise _NoHelp
        return self._pipe

    @contextmanager
    def _alone(self) -> Iterator[None]:
        if not self._turn.acquire(blocking=False):
            raise _NoHelp
        try:
            yield
        except (EOFError, OSError):  # It was idle for too long, has failed or was killed.
            self._pipe = None
            raise _NoHelp from None
        finally:
            self._turn.release()


class _NoHelp(Exception):
    pass


_helpers = [Helper() for _ in range(MOST_HELPERS)]


def spread(function: Callable[[T], R], parts: Sequence[T]) -> list[R]:
    """Return the function's result for each part, in order. It may be run twice for a part."""
    if len(parts) < 2 or not _spare_cores:
        return list(map(function, parts))
    helpers, began = _helpers[:_spare_cores], time.thread_time()
    # Every thread takes its next part from this one iterator.
    waiting, results = iter(range(len(parts))), dict[int, R]()

    def feed(helper: Helper) -> None:
        with suppress(_NoHelp):
            for index in waiting:
                results[index] = helper.ask(function, parts[index])

    with ThreadPoolExecutor(len(helpers)) as threads:
        feeders: dict[Helper, Future[None]] = {}
        for index in waiting:
            for helper in helpers:
                helper.start_under_load(began)
                if helper not in feeders and helper.is_free():
                    feeders[helper] = threads.submit(feed, helper)
            results[index] = function(parts[index])
    for feeder in feeders.values():
        feeder.result()
    return [results[at] if at in results else function(part) for at, part in enumerate(parts)]


def _serve(pipe: Connection, gc_threshold: tuple[int, int, int]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.set_threshold(*gc_threshold)
    django.setup()
    gc.freeze()
    try:
        pipe.send(True)
        while pipe.poll(IDLE_SECONDS):
            function, argument = pipe.recv()
            pipe.send(function(argument))
    except (EOFError, ConnectionError):
        pass
    except Exception:
        logger.exception("A helper process failed, so its work is done without it")


def _end_with_parent() -> None:
    cast(BaseProcess, multiprocessing.parent_process()).join()
    os._exit(0)
