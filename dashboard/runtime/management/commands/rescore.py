import time
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db.models import QuerySet

from dashboard.batches.models import Batch
from dashboard.batches.upkeep import recompare
from dashboard.judge.backlog import judge_one
from dashboard.meaning import backlog
from dashboard.meaning.embedder import EmbedderUnavailable
from dashboard.projects.models import Project
from dashboard.runtime.commands import ProjectCommand, project_to_read
from dashboard.stats import totals
from dashboard.work import queue
from dashboard.work.models import Due, Job

REPORT_SECONDS = 5


class Command(ProjectCommand):
    help = (
        "Compares a project's stored batches again, as after a change of model. It opens no alert."
    )

    def handle(self, *, project: str, **_: Any) -> None:
        chosen = project_to_read(project)
        try:
            self._compare(chosen)
            if settings.MEANING_ENABLED:
                self._score(chosen)
                self._judge(chosen)
        except EmbedderUnavailable as error:
            raise CommandError(str(error)) from None
        except KeyboardInterrupt:
            raise CommandError("Stopped. The worker does the batches that are left.") from None
        failed = chosen.batches.filter(meaning_state=Batch.Meaning.FAILED).count()
        self.stdout.write(f"Done. {failed:,} could not be scored." if failed else "Done.")

    def _compare(self, project: Project) -> None:
        count = totals.total(project, project.pruned_before).batches
        self.stdout.write(f"Comparing {count:,} batches.")
        recompare.start(project, Job.RESCORE)
        self._work_through(
            queue.waiting(Job.RESCORE, project),
            step=lambda: recompare.step(project),
            progress=lambda: f"{totals.walked(project, Job.RESCORE):,} of {count:,}",
        )

    def _score(self, project: Project) -> None:
        waiting = queue.waiting(Job.MEANING, project)
        count, method = waiting.count(), backlog.load_method()
        self.stdout.write(f"Scoring the meaning of {count:,} batches with {method.name}.")
        self._work_through(
            waiting,
            step=lambda: backlog.score_some(method, project) > 0,
            progress=lambda: f"{max(count - waiting.count(), 0):,} of {count:,}",
        )

    def _judge(self, project: Project) -> None:
        waiting = queue.waiting(Job.JUDGE, project)
        count = waiting.count()
        if count:
            self.stdout.write(f"Asking the judge about {count:,} batches.")
        self._work_through(
            waiting,
            step=lambda: judge_one(project),
            progress=lambda: f"{max(count - waiting.count(), 0):,} of {count:,}",
        )

    def _work_through(
        self, work: QuerySet[Due], step: Callable[[], bool], progress: Callable[[], str]
    ) -> None:
        report_at = time.monotonic() + REPORT_SECONDS
        while work.exists():
            if not step():
                time.sleep(0.2)  # A running worker has the rest.
            if time.monotonic() >= report_at:
                self.stdout.write(progress())
                report_at = time.monotonic() + REPORT_SECONDS
