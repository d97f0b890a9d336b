"""The background work: each job runs in a thread of its own, so none holds up another."""

import logging
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from django.db import connection
from django.utils.module_loading import import_string

from dashboard.common.db import UNAVAILABLE, release_connection
from dashboard.common.logs import describe
from dashboard.projects import heartbeats

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Loop:
    name: str
    # The path of a function that does a little work and returns whether more is waiting.
    step: str
    idle_seconds: float
    threads: int = 1


LOOPS = [
    Loop("alerts", "dashboard.alerts.engine.evaluate_next", 0.2),
    Loop("delivery", "dashboard.alerts.delivery.dispatch", 0.2),
    Loop("alert links", "dashboard.alerts.pruning.prune_next", 3600.0),
    Loop("meaning", "dashboard.meaning.scorer.score_next", 0.5, threads=4),
    Loop("judge", "dashboard.judge.backlog.judge_next", 0.5),
    Loop("verdicts", "dashboard.batches.upkeep.sweeps.advance_next", 2.0),
    Loop("imports", "dashboard.transfer.upload_worker.import_next", 0.5),
    Loop("old imports", "dashboard.transfer.upload_worker.tidy_next", 5.0),
    Loop("spans", "dashboard.traces.batching.settle_next", 0.5),
    Loop("span expiry", "dashboard.traces.expiry.expire_next", 2.0),
    Loop("search", "dashboard.batches.search.index_next", 2.0),
    Loop("reindexing", "dashboard.batches.upkeep.reindexing.advance_next", 2.0),
    Loop("repeats", "dashboard.repeats.intake.look_at_next", 2.0),
    Loop("old repeats", "dashboard.repeats.backfill.advance_next", 1.0),
    Loop("retention", "dashboard.batches.upkeep.retention.advance_next", 5.0),
]
LONGEST_PAUSE_SECONDS = 10.0


class Worker:
    def __init__(self, jobs: list[Loop]) -> None:
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._run, args=[job], name=job.name, daemon=True)
            for job in jobs
            for _ in range(job.threads)
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self, patience: float = 5.0) -> None:
        """Let the current steps finish. One that is cut off is safe, and is done again later."""
        self._stopping.set()
        deadline = time.monotonic() + patience
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def _run(self, job: Loop) -> None:
        step = import_string(job.step)
        failures, reported, beat_due = 0, "", 0.0
        while not self._stopping.is_set():
            try:
                # Even a busy job pauses a moment, so that other writers get their turn.
                pause, failures, error = 0.005 if step() else job.idle_seconds, 0, ""
            except Exception as exception:
                logger.exception("The job %s failed and will be tried again", job.name)
                connection.close()
                failures, error = failures + 1, describe(exception)
                pause = min(0.5 * failures, LONGEST_PAUSE_SECONDS)
            if error != reported or time.monotonic() >= beat_due:
                with suppress(*UNAVAILABLE):
                    heartbeats.beat(job.name, error)
                    reported = error
                    beat_due = time.monotonic() + heartbeats.BEAT_INTERVAL.total_seconds()
            release_connection()
            self._stopping.wait(pause)
        connection.close()
