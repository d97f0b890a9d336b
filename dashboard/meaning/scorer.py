"""The worker's part: which project is scored next, and what happens while the model is away."""

import logging
import threading
import time
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from dashboard.common.db import write_transaction
from dashboard.meaning import backlog
from dashboard.meaning.embedder import EmbedderUnavailable
from dashboard.meaning.method import Method
from dashboard.meaning.models import ScorerStatus
from dashboard.projects.models import Project
from dashboard.work import queue
from dashboard.work.models import Job

logger = logging.getLogger(__name__)

# With two turns at once, one can compare its answers while the other's are embedded.
OVERLAPPING_TURNS = 2
FIRST_RETRY_SECONDS = 2
LONGEST_RETRY_SECONDS = 300


class Scorer:
    """Several threads call `step` and share one model, so a huge batch holds up only its own."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._method: Method | None = None
        self._retry_at = timezone.now()
        self._wait_seconds = 0
        # The project of each turn that is under way.
        self._turns: list[int] = []
        # How many batches fit in each project's turn. To claim more would keep others from them.
        self._batches_a_turn: dict[int, int] = {}

    def step(self) -> bool:
        """Give each project with waiting batches a turn, and say whether any batch was scored."""
        method = self._usable_method() if settings.MEANING_ENABLED else None
        if method is None:
            return False
        projects = queue.projects_with(Job.MEANING)
        scored = sum(self._take_turn(method, project) for project in projects)
        with self._lock:
            if scored or not self._turns:
                self._recover()
        return scored > 0

    def _usable_method(self) -> Method | None:
        with self._lock:
            if self._method is None and not self._is_paused():
                self._load()
            return None if self._is_paused() else self._method

    def _load(self) -> None:
        if not self._wait_seconds:
            self._report()
        try:
            self._method = backlog.load_method()
        except EmbedderUnavailable as error:
            self._back_off(str(error))
        else:
            self._report()

    def _take_turn(self, method: Method, project: Project) -> int:
        with self._lock:
            # The other threads are kept for projects that have no turn under way.
            has_enough = project.pk in self._turns and len(self._turns) >= OVERLAPPING_TURNS
            if has_enough or self._is_paused():
                return 0
            self._turns.append(project.pk)
        try:
            return self._score_some(method, project)
        except EmbedderUnavailable as error:
            self._back_off(str(error))
            return 0
        except Project.DoesNotExist:
            return 0
        finally:
            with self._lock:
                self._turns.remove(project.pk)

    def _score_some(self, method: Method, project: Project) -> int:
        start = time.perf_counter()
        scored = backlog.score_some(method, project, self._batches_a_turn.get(project.pk, 1))
        fitting = int(scored * backlog.TURN_SECONDS / (time.perf_counter() - start))
        self._batches_a_turn[project.pk] = min(max(fitting, 1), backlog.TURN_BATCHES)
        return scored

    def _is_paused(self) -> bool:
        return timezone.now() < self._retry_at

    def _back_off(self, problem: str) -> None:
        with self._lock:
            if self._is_paused():
                return  # Another thread has met the same outage.
            longer = 2 * self._wait_seconds or FIRST_RETRY_SECONDS
            self._wait_seconds = min(longer, LONGEST_RETRY_SECONDS)
            self._retry_at = timezone.now() + timedelta(seconds=self._wait_seconds)
            logger.warning("Meaning scores pause for %d s. %s", self._wait_seconds, problem)
            self._report(problem)

    def _recover(self) -> None:
        if self._wait_seconds and not self._is_paused():
            self._report()
            self._wait_seconds = 0

    def _report(self, problem: str = "") -> None:
        status = {
            "method": self._method.name if self._method else "",
            "problem": problem,
            "retry_at": self._retry_at if problem else None,
        }
        with write_transaction():
            ScorerStatus.objects.update_or_create(pk=1, defaults=status)


# The worker's step.
score_next = Scorer().step
