"""Working through many tasks or phases, a bounded number at a time."""

import contextvars
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def run_each(
    run: Callable[[Item], Result],
    items: Iterable[Item],
    at_once: int,
    on_result: Callable[[Result], object] | None = None,
) -> list[Result]:
    """Return the results in the items' order. `on_result` is called in the caller's thread.

    Each item gets a copy of the caller's context, so that its tracing follows into the thread.
    """
    waiting = iter(items)
    started: list[Future[Result]] = []
    running: set[Future[Result]] = set()
    with ThreadPoolExecutor(at_once, thread_name_prefix="diversity") as pool:
        while True:
            # Nothing is queued ahead, so an interrupt waits only for the tasks under way.
            for item in islice(waiting, at_once - len(running)):
                started.append(pool.submit(contextvars.copy_context().run, run, item))
                running.add(started[-1])
            if not running:
                return [future.result() for future in started]
            done, running = wait(running, return_when=FIRST_COMPLETED)
            for future in done:
                result = future.result()
                if on_result is not None:
                    on_result(result)
