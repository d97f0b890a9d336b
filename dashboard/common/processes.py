"""Helper processes, which let heavy work use the other cores. They exist only under load.

A helper only saves time: whatever none is free for, or one fails to deliver, the caller does
itself. So nobody waits for another's work, and killing a helper loses nothing. A function must
therefore be safe to run twice. It travels as a pickle, as do its argument and its result.
"""

import gc
import logging
import multiprocessing
import operator
import os
import signal
import threading
import time
from collections.abc import Callable, Container, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import TypeVar, cast

import django

logger = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")

# Work that takes the caller this much processor time is a load, and starts the helpers.
LOAD_SECONDS = 0.05
# A helper ends after this long without work, or in time if it works less than this share.
IDLE_SECONDS, LEAST_BUSY = 15, 0.05
# Long enough for a helper to finish a usual part of a request.
PATIENCE_SECONDS = 0.2
# With more, the one writer could not keep up.
MOST_SHARING = 3

_helpers: list["_Helper"] = []


def allow() -> None:
    """Let this process have helpers. A helper has none of its own.

    One for each further core shares a request. One more is for the worker, whose steps are long.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    sharing = min((cores or 1) - 1, MOST_SHARING)
    _helpers[:] = [_Helper() for _ in range(sharing and sharing + 1)]


def apart(function: Callable[[T], R], argument: T) -> R:
    """Return `function(argument)`, if possible without holding this process's interpreter lock."""
    for helper in sorted(_helpers, key=_Helper.is_free, reverse=True):
        with suppress(_NoHelp):
            return helper.ask(function, argument, PATIENCE_SECONDS)
    began = time.thread_time()
    result = function(argument)
    _start_under_load(began, 1)
    return result


def spread(function: Callable[[T], R], parts: Sequence[T]) -> list[R]:
    """Return the function's result for each part, in order. The caller takes its share of them."""
    if len(parts) < 2 or not _helpers:
        return list(map(function, parts))
    # Every thread takes its next part from this one iterator.
    waiting, results, began = iter(range(len(parts))), dict[int, R](), time.thread_time()

    def feed(helper: _Helper) -> None:
        with suppress(_NoHelp):
            for index in waiting:
                results[index] = helper.ask(function, parts[index])

    sharing = len(_helpers) - 1
    with ThreadPoolExecutor(sharing) as threads:
        feeders: dict[_Helper, Future[None]] = {}
        for index in waiting:
            for helper in _helpers:
                if len(feeders) < sharing and helper not in feeders and helper.is_free():
                    feeders[helper] = threads.submit(feed, helper)
            _start_under_load(began, sharing - len(feeders), but=feeders)
            results[index] = function(parts[index])
    for feeder in feeders.values():
        feeder.result()
    return [results[at] if at in results else function(part) for at, part in enumerate(parts)]


@contextmanager
def making_work() -> Iterator[None]:
    """Around what leaves the worker as much again to do. A helper is then ready in time."""
    began = time.thread_time()
    yield
    _start_under_load(began, 1)


def _start_under_load(began: float, count: int, but: Container["_Helper"] = ()) -> None:
    """Have so many helpers that are not at work running."""
    if time.thread_time() - began >= LOAD_SECONDS:
        for helper in [each for each in _helpers if not (each in but or each.is_busy())][:count]:
            helper.start()


class _NoHelp(Exception):
    """The helper is busy, is still starting, or has ended."""


class _Helper:
    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._pipe: Connection | None = None
        self._is_ready = False

    def start(self) -> None:
        """Start the process unless it runs, and do not wait for it."""
        with suppress(_NoHelp), self._alone():
            if self._pipe is None:
                # Forking is not safe in a process that has threads, and some platforms cannot.
                context = multiprocessing.get_context("spawn")
                (self._pipe, theirs), self._is_ready = context.Pipe(), False
                with theirs:
                    arguments = [theirs, gc.get_threshold()]
                    context.Process(target=_serve, args=arguments, daemon=True).start()

    def is_busy(self) -> bool:
        return self._turn.locked()

    def is_free(self) -> bool:
        with suppress(_NoHelp), self._alone():
            return bool(self._ready_pipe())
        return False

    def ask(self, function: Callable[[T], R], argument: T, patience: float = 0) -> R:
        with self._alone(patience):
            # After any error, a result may be left in the pipe, so nobody must use it again.
            pipe, self._pipe = self._ready_pipe(), None
            pipe.send((function, argument))
            result: R = pipe.recv()
            self._pipe = pipe
            return result

    def _ready_pipe(self) -> Connection:
        if self._pipe and self._pipe.poll():
            self._is_ready = self._pipe.recv()
        if not (self._pipe and self._is_ready):
            raise _NoHelp
        return self._pipe

    @contextmanager
    def _alone(self, patience: float = 0) -> Iterator[None]:
        if not self._turn.acquire(timeout=patience):
            raise _NoHelp
        try:
            yield
        except (EOFError, OSError):
            self._pipe = None
            raise _NoHelp from None
        finally:
            self._turn.release()


def _serve(pipe: Connection, gc_threshold: tuple[int, int, int]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.set_threshold(*gc_threshold)
    django.setup()
    gc.freeze()
    ends_at = time.monotonic() + IDLE_SECONDS
    try:
        pipe.send(True)
        while pipe.poll(max(ends_at - time.monotonic(), 0)):
            began = time.monotonic()
            pipe.send(operator.call(*pipe.recv()))
            now = time.monotonic()
            ends_at = min(ends_at + (now - began) / LEAST_BUSY, now + IDLE_SECONDS)
    except (EOFError, ConnectionError):
        pass
    except Exception:
        logger.exception("A helper process failed, so its work is done without it")


def _end_with_parent() -> None:
    cast(BaseProcess, multiprocessing.parent_process()).join()
    os._exit(0)
