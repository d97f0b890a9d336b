import time
from typing import Any

from django.core.management import CommandError
from django.db.models import F

from dashboard.batches.models import Batch
from dashboard.meaning import backlog, sweeps
from dashboard.meaning.embedder import EmbedderUnavailable
from dashboard.meaning.method import Method
from dashboard.meaning.models import Sweep
from dashboard.projects.models import Project
from dashboard.runtime.commands import ProjectCommand, project_to_read
from dashboard.stats.totals import total

REPORT_SECONDS = 5


class Command(ProjectCommand):
    help = "Scores the meaning of a project's batches again, as after a change of model."

    def handle(self, *, project: str, **_: Any) -> None:
        chosen = project_to_read(project)
        try:
            method = backlog.load_method()
            sweeps.start(chosen, Sweep.Kind.RESCORE)
            sweeps.advance(chosen, seconds=float("inf"))
            self._score(chosen, method)
        except EmbedderUnavailable as error:
            raise CommandError(str(error)) from None
        except KeyboardInterrupt:
            raise CommandError("Stopped. The worker scores the batches that are left.") from None

    def _score(self, project: Project, method: Method) -> None:
        count, report_at = _pending(project), time.monotonic() + REPORT_SECONDS
        self.stdout.write(f"Scoring {count:,} batches with {method.name}.")
        # Oldest first, to meet a running worker in the middle and not repeat its work.
        queue = backlog.waiting().reverse()
        # Adding 0 keeps the database on the queue's index, off the project's far longer one.
        mine = queue.alias(owner=F("project_id") + 0).filter(owner=project.pk)
        while batches := list(mine[: backlog.STEP_BATCHES]):
            backlog.score(method, batches)
            if time.monotonic() >= report_at:
                self.stdout.write(f"{max(count - _pending(project), 0):,} of {count:,}")
                report_at = time.monotonic() + REPORT_SECONDS
        failed = project.batches.filter(meaning_state=Batch.Meaning.FAILED).count()
        self.stdout.write(f"Done. {failed:,} could not be scored." if failed else "Done.")


def _pending(project: Project) -> int:
    return total(project).count("meaning_pending")
