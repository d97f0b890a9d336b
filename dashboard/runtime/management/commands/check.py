"""`cli.py` points this command at an empty data folder, and removes that afterwards."""

import json
import re
from argparse import ArgumentParser, ArgumentTypeError
from contextlib import redirect_stderr
from io import StringIO
from itertools import takewhile, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from django.conf import settings
from django.core.management import CommandError, call_command

from dashboard.batches.models import Batch
from dashboard.batches.records import Task
from dashboard.common.values import read_number
from dashboard.pages.check_result import Result, unreadable
from dashboard.projects.models import Project
from dashboard.runtime.commands import PlainCommand, add_reading_flags
from dashboard.stats import sampling
from dashboard.stats.compare import gate, scores
from dashboard.work import queue
from dashboard.work.models import Job

SIDES = ("baseline", "candidate")
CANNOT_READ = 2
MOST_CAUSES = 10
_REJECTION = re.compile(r".+:\d+: ")
STATUS = {gate.Verdict.NOT_WORSE: 0, gate.Verdict.WORSE: 1, gate.Verdict.CANNOT_TELL: 2}


class Command(PlainCommand):
    help = (
        "Says whether a candidate's results are worse than a baseline's. It reads what import "
        "reads, and stores nothing. Exits 0 if they are not worse, 1 if they are, and 2 if it "
        "cannot tell or cannot read. Alone or with --deploy, it is Django's check."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        for side, when in zip(SIDES, ("before", "after"), strict=True):
            what = f"the files or folders of results from {when} the change"
            add(f"--{side}", nargs="+", action="extend", required=True, metavar="FILE", help=what)
        for name, what in (("right", "right answers"), ("diversity", "diversity")):
            allows = f"the percentage points of {what} that may be lost (default: 0)"
            add(f"--max-{name}-drop", type=_share, metavar="POINTS", help=allows)
        add("--json", action="store_true", dest="as_json", help="print JSON, and not Markdown")
        add("--html", type=Path, metavar="FILE", help="also write a report to this HTML file")
        add("--texts", action="store_true", help="put the answers that changed most in the report")
        self.reading_flags = add_reading_flags(parser)

    def handle(self, *, html: Path | None, texts: bool, **options: Any) -> None:
        if texts and not html:
            raise CommandError("--texts needs --html.", returncode=CANNOT_READ)
        files = {side: options[side] for side in SIDES}
        flags = {name: options[name] for name in self.reading_flags}
        as_json = options["as_json"]
        try:
            baseline, candidate = (self._load(side, files[side], flags) for side in SIDES)
            without_model = self._score_meaning(baseline, candidate)
        except CommandError as error:
            causes = [str(error), *getattr(error, "__notes__", ())]
            self.stdout.write(unreadable(causes[:MOST_CAUSES], as_json=as_json))
            raise
        batches = Batch.objects.filter(project__in=(baseline, candidate))
        ids = list(batches.order_by("timestamp", "pk").values_list("pk", flat=True))
        sample = sampling.of_batches(ids, (*scores.COLUMNS, "project_id"), len(ids))
        decision = gate.decide(
            scores.of_sample(candidate, sample),
            np.equal(sample.columns["project_id"], candidate.pk),
            gate.Allowed(options["max_right_drop"], options["max_diversity_drop"]),
            is_same=_are_same(baseline, candidate),
        )
        result = Result(decision, files, without_model, _other_keys(baseline, candidate))
        self.stdout.write(json.dumps(result.as_json()) if as_json else result.as_markdown())
        try:
            if html:
                html.write_text(result.as_html(with_texts=texts), "utf-8", "replace")
        except OSError as error:
            cause = f"Cannot write {html}: {error.strerror}."
            raise CommandError(cause, returncode=CANNOT_READ) from None
        if status := STATUS[decision.verdict]:
            raise SystemExit(status)

    def _load(self, side: str, names: list[str], flags: dict[str, Any]) -> Project:
        """Import one side into a project of its own, since both may use the same ids."""
        notes = StringIO()
        try:
            said = {"project": side, "as_json": True, "stdout": StringIO()}
            with redirect_stderr(notes):
                call_command("import", *names, **said, **flags)
        except CommandError as error:
            raise CommandError(f"--{side}: {error}", returncode=CANNOT_READ) from None
        except SystemExit:
            cause = f"--{side}: not every record could be read, so nothing was compared."
            failure = CommandError(cause, returncode=CANNOT_READ)
            # The rejections come first, each after its file's name and its line.
            for line in takewhile(_REJECTION.match, notes.getvalue().splitlines()):
                failure.add_note(line)
            raise failure from None
        finally:
            # One answer a task is usual here, and the result says what was not compared.
            for line in notes.getvalue().splitlines():
                if "no fan-out" not in line:
                    self.stderr.write(line, str)
        project = Project.objects.get(slug=side)
        if not project.batches.exists():
            raise CommandError(f"--{side}: the files hold no batch.", returncode=CANNOT_READ)
        return project

    def _score_meaning(self, *projects: Project) -> int:
        """Returns how many batches of prose are left without a score."""
        waiting = Batch.objects.filter(project__in=projects, meaning_state=Batch.Meaning.PENDING)
        # Copies are one idea under any model.
        copies, waiting = waiting.filter(sure=True), waiting.exclude(sure=True)
        for project in projects:
            queue.remove(Job.MEANING, project, copies.values_list("pk", flat=True))
        if settings.MEANING_ENABLED and waiting.exists():
            self._run_model(projects)
        return waiting.count()

    def _run_model(self, projects: tuple[Project, ...]) -> None:
        # Most evaluations have no prose, and start sooner without these.
        from dashboard.meaning import backlog
        from dashboard.meaning.embedder import EmbedderUnavailable

        try:
            method = backlog.load_method()
        except EmbedderUnavailable as error:
            return self.stderr.write(str(error))
        try:
            for project in projects:
                while backlog.score_some(method, project):
                    pass
        except EmbedderUnavailable as error:
            # One side by meaning and the other by wording would differ for that reason alone.
            raise CommandError(str(error), returncode=CANNOT_READ) from None


def _share(text: str) -> float:
    try:
        return read_number(text.removesuffix("%"), low=0, high=100) / 100
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None


def _other_keys(baseline: Project, candidate: Project) -> int:
    """Count the tasks whose right answer differs, as when each side numbers its own tasks."""

    def keys(project: Project) -> dict[object, object]:
        rows = project.batches.values_list("sent_task_id", "prompt_hash", "content__extra")
        found = {
            sent or prompt: Task.of(extra).expected for sent, prompt, extra in rows.iterator(100)
        }
        return {task: key for task, key in found.items() if task and key}

    before, after = keys(baseline), keys(candidate)
    return sum(before[task] != after[task] for task in before.keys() & after.keys())


def _are_same(baseline: Project, candidate: Project) -> bool:
    """Whether both have the same answers and grades. Students may be named after their files."""

    def results(project: Project) -> Any:
        batches = project.batches.order_by("sent_task_id", "prompt_hash", "pk")
        names = ("content__phase_responses", "facts", "sent_task_id", "prompt_hash", "vendi_score")
        for phases, facts, *rest in batches.values_list(*names).iterator(100):
            yield [each.get("response") for each in phases], (facts or {}).get("correct"), rest

    return all(one == other for one, other in zip_longest(results(baseline), results(candidate)))
