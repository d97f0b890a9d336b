"""The background work. One loop asks the database what is due, and starts a thread for each task.

A task's thread ends when its work does, so a slow task holds up no other and an idle one costs
nothing.
"""

import logging
import math
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from django.conf import settings
from django.db import connection
from django.utils import timezone
from django.utils.module_loading import import_string

from dashboard.common import processes
from dashboard.common.db import UNAVAILABLE, query, release_connection, sql_time
from dashboard.common.logs import describe
from dashboard.projects import heartbeats
from dashboard.work import queue
from dashboard.work.models import WALKS, Job

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.3
BEAT_SECONDS = heartbeats.BEAT_INTERVAL.total_seconds()
LONGEST_PAUSE_SECONDS = 10.0


@dataclass(frozen=True)
class Task:
    """It runs when the worker starts, when its jobs have work, and `every` so many seconds."""

    name: str
    # The path of a function that does a little work and returns whether more is waiting.
    step: str
    jobs: Sequence[Job] = ()
    every: float = math.inf
    # Columns of times, as "table.column". The task also runs once one of those has come.
    timers: Sequence[str] = ()
    # How long new work gathers after the task has caught up.
    rest: float = 0.5
    threads: int = 1
    # Whether, under load, its steps run in a helper process, off the server's interpreter lock.
    is_heavy: bool = False


TASKS = [
    Task(
        "alerts",
        "dashboard.alerts.engine.evaluate_next",
        [Job.ALERTS],
        timers=["alerts_watch.wake_at", "alerts_alert.review_at"],
        rest=0.2,
    ),
    Task("delivery", "dashboard.alerts.delivery.dispatch", [Job.DELIVERY], rest=0.1),
    Task(
        "meaning",
        "dashboard.meaning.scorer.score_next",
        # With meaning scores off, batches wait in the queue until they are turned on.
        [Job.MEANING] if settings.MEANING_ENABLED else [],
        every=30,  # A model that could not be loaded is tried again, even if nothing waits.
        threads=4,
    ),
    Task("judge", "dashboard.judge.backlog.judge_next", [Job.JUDGE]),
    Task(
        "indexing",
        "dashboard.runtime.indexing.index_next",
        [Job.SEARCH, Job.REPEATS],
        rest=1,
        is_heavy=True,
    ),
    Task("imports", "dashboard.transfer.uploads.import_next", [Job.IMPORT]),
    Task("spans", "dashboard.traces.batching.settle_next", [Job.SPANS], is_heavy=True),
    Task("upgrade", "dashboard.batches.upkeep.recompare.start_upgrade"),
    Task("stored batches", "dashboard.batches.upkeep.recompare.advance_next", WALKS),
    Task("retention", "dashboard.batches.upkeep.retention.advance_next", every=10),
    Task("span expiry", "dashboard.traces.expiry.expire_next", every=10),
    Task("old imports", "dashboard.transfer.uploads.tidy_next", every=30),
    Task(
        "password mail",
        "dashboard.pages.accounts.reset_mails.send_next",
        timers=["projects_resetmail.due_at"],
    ),
    Task("alert links", "dashboard.alerts.engine.prune_next", every=3600),
    Task("upgrade copies", "dashboard.runtime.backups.delete_expired", every=3600),
]


@dataclass
class _State:
    """How a task is doing. The times are those of `time.monotonic`."""

    task: Task
    threads: list[threading.Thread] = field(default_factory=list)
    step_began_at: float = 0
    rests_until: float = 0
    runs_at: float = 0
    failures: int = 0
    error: str = ""

    def can_start(self, now: float) -> bool:
        self.threads = [thread for thread in self.threads if thread.is_alive()]
        return len(self.threads) < self.task.threads and now >= self.rests_until

    def is_stuck(self, now: float) -> bool:
        return bool(self.threads) and now - self.step_began_at > BEAT_SECONDS


class Worker:
    def __init__(self, tasks: Sequence[Task]) -> None:
        self._states = [_State(task) for task in tasks]
        self._stopping, self._look_again = threading.Event(), threading.Event()
        self._loop = threading.Thread(target=self._poll, name="worker", daemon=True)
        self._errors: dict[str, str] = {}
        self._beats_at = 0.0

    def start(self) -> None:
        # Threads that import parts of one package at once can leave it half loaded for good.
        for state in self._states:
            import_string(state.task.step)
        if self._states:
            self._loop.start()

    def stop(self, patience: float = 5.0) -> None:
        """Let the current steps finish. One that is cut off is safe, and is done again later."""
        self._stopping.set()
        self._look_again.set()
        deadline = time.monotonic() + patience
        for thread in [self._loop, *(each for state in self._states for each in state.threads)]:
            if thread.is_alive():
                thread.join(max(deadline - time.monotonic(), 0))

    def _poll(self) -> None:
        """This thread keeps its connection, since the pool would test it with a query each time."""
        failures = 0
        while not self._stopping.is_set():
            self._look_again.clear()
            try:
                self._start_what_is_due()
                self._beat()
            except Exception:
                logger.exception("The worker could not look for work, and will try again")
                connection.close()
                failures += 1
                self._stopping.wait(_back_off(failures))
            else:
                failures = 0
                self._look_again.wait(self._seconds_to_next_look())
        connection.close()

    def _start_what_is_due(self) -> None:
        now = time.monotonic()
        free = [state for state in self._states if state.can_start(now)]
        with_work = _with_work([state.task for state in free])
        # One at a time, or an idle worker would open a connection for each.
        timed = next((each for each in free if now >= each.runs_at and not each.threads), None)
        for state in free:
            if state.task.name in with_work or state is timed:
                thread = threading.Thread(
                    target=self._run, args=[state], name=state.task.name, daemon=True
                )
                state.step_began_at = now
                state.threads.append(thread)
                thread.start()

    def _seconds_to_next_look(self) -> float:
        now = time.monotonic()
        rests = [state.rests_until - now for state in self._states if state.task.jobs]
        return min([POLL_SECONDS, *(rest for rest in rests if rest > 0)])

    def _beat(self) -> None:
        now = time.monotonic()
        errors = {state.task.name: state.error for state in self._states}
        if errors != self._errors or now >= self._beats_at:
            going_round = [state.task.name for state in self._states if not state.is_stuck(now)]
            with suppress(*UNAVAILABLE):
                heartbeats.beat_all({name: errors[name] for name in going_round})
                self._errors, self._beats_at = errors, now + BEAT_SECONDS

    def _run(self, state: _State) -> None:
        task = state.task
        try:
            # Even a busy task pauses a moment, so that other writers get their turn.
            while self._step(state) and not self._stopping.wait(0.005):
                pass
        except Exception as exception:
            logger.exception("The job %s failed and will be tried again", task.name)
            state.failures, state.error = state.failures + 1, describe(exception)
            state.rests_until = state.runs_at = time.monotonic() + _back_off(state.failures)
        else:
            state.rests_until = time.monotonic() + task.rest
            state.runs_at = time.monotonic() + task.every
        finally:
            connection.close()

    def _step(self, state: _State) -> bool:
        state.step_began_at = time.monotonic()
        step = state.task.step
        has_more = processes.apart(_take_step, step) if state.task.is_heavy else _take_step(step)
        state.failures, state.error = 0, ""
        if state.task.jobs:
            self._look_again.set()  # It may have made work, as an alert does for delivery.
        return has_more


def _take_step(path: str) -> bool:
    has_more: bool = import_string(path)()
    release_connection()
    return has_more


def _with_work(tasks: Sequence[Task]) -> set[str]:
    """Name those that have work now. It is one query, and plain SQL as the ORM takes far longer."""
    conditions = {task.name: _condition(task) for task in tasks if task.jobs or task.timers}
    if not conditions:
        return set()
    (answers,) = query(
        f"SELECT {', '.join(conditions.values())}", {"now": sql_time(timezone.now())}
    )
    return {name for name, has_work in zip(conditions, answers, strict=True) if has_work}


def _condition(task: Task) -> str:
    timers = (timer.split(".") for timer in task.timers)
    run_out = [f"SELECT 1 FROM {table} WHERE {column} <= %(now)s" for table, column in timers]
    selects = [*map(queue.projects_sql, task.jobs), *run_out]
    return " OR ".join(f"EXISTS ({select})" for select in selects)


def _back_off(failures: int) -> float:
    return min(0.5 * failures, LONGEST_PAUSE_SECONDS)
