import json
import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from rich.console import Console
from rich.progress import Progress

from dashboard.batches.records import Origin
from dashboard.batches.upkeep import scrubbing
from dashboard.common.db import write_transaction
from dashboard.common.errors import BadValue
from dashboard.common.links import absolute_url
from dashboard.projects import audit_log
from dashboard.projects.models import Project
from dashboard.runtime.commands import (
    ProjectCommand,
    add_reading_flags,
    project_to_read,
    project_to_write,
)
from dashboard.runtime.server import stop_signal
from dashboard.transfer import files, previews, runner, storing, suggestions
from dashboard.transfer.choices import NEW, UPDATE, Choices, Unclear
from dashboard.transfer.duplicates.positions import steps
from dashboard.transfer.following import Follower
from dashboard.transfer.models import Import
from dashboard.transfer.reading import Reading
from dashboard.transfer.sources import Source, files_in
from dashboard.transfer.storing import Entries, Rejection, Tally, printable

STANDARD_INPUT = "-"
COLUMNS_SHOWN = 60


class Command(ProjectCommand):
    help = (
        "Loads run records, tables (CSV, JSON, .xlsx, Parquet) and the logs of evaluation and "
        "training tools. Exits 1 if a record is rejected."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        add = parser.add_argument
        add("files", nargs="*", metavar="FILE", help="a file or a folder; - is standard input")
        add_reading_flags(parser)
        add(
            "--again",
            choices=[UPDATE, NEW],
            default="",
            help="say that a file is a new version of an imported one, or another file",
        )
        alerts = parser.add_mutually_exclusive_group().add_argument
        alerts("--alerts", action="store_true", help="let these batches open alerts")
        alerts("--no-alerts", action="store_true", help="open no alert, even with --follow")
        add("--json", action="store_true", dest="as_json", help="print the four counts as JSON")
        way = parser.add_mutually_exclusive_group().add_argument
        way("--dry-run", action="store_true", help="show what would be stored, and store nothing")
        way("--follow", action="store_true", help="keep importing what is added to the files")
        way("--undo", type=int, metavar="NUMBER", help="undo the import that printed this number")

    def handle(self, *, project: str, files: list[str], undo: int | None, **options: Any) -> None:
        if bool(files) == (undo is not None):
            raise CommandError("Name the files to import, or use --undo alone.")
        if undo is not None:
            self._undo(project_to_read(project), undo)
            return
        for name in files:
            _check(name, options["follow"])
        self.tally, self.as_json = Tally(), options["as_json"]
        self.is_quiet = options["no_alerts"] or not (options["alerts"] or options["follow"])
        act = (
            self._follow if options["follow"] else self._try if options["dry_run"] else self._store
        )
        try:
            said = ("maps", "sets", "encoding", "group_by", "again", "anyway")
            act(project, files, Choices.parse(**{name: options[name] for name in said}))
        except BadValue as error:
            raise CommandError(printable(f"{error.field}: {error}.")) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise CommandError(
                f"Cannot read {error.filename or 'a file'}: {error.strerror}."
            ) from None
        except Project.DoesNotExist as error:
            raise CommandError(str(error)) from None
        except runner.Interrupted:
            raise CommandError("The import was stopped on the Import page.") from None
        if self.tally.counts["rejected"]:
            sys.exit(1)

    def _follow(self, slug: str, names: list[str], choices: Choices) -> None:
        paths, origin = list(map(Path, names)), Origin(is_quiet=self.is_quiet)
        follower = Follower(project_to_write(slug), paths, self.tally, _report, choices, origin)
        stopping = stop_signal()
        self.stderr.write("Watching for records. Stop with Ctrl-C.", str)
        try:
            follower.run(stopping)
        finally:
            self._summarise()

    def _try(self, slug: str, names: list[str], choices: Choices) -> None:
        project = Project.objects.filter(slug=slug).first() or Project(slug=slug)
        sources, samples = _sources(names), list[previews.Sample]()
        with (
            _bar() as show,
            Reading(sources, choices, show) as reading,
            Entries(project, reading) as entries,
        ):
            for step in steps(entries):
                previews.add_samples(samples, step)
                _report_all(storing.dry_run(project, step, self.tally), sources)
        lines = [line for sample in samples for line in _lines_of(sample)]
        self._summarise(*_notes(reading), *lines, "", "This was a dry run: nothing was stored.")
        _ask(reading)

    def _store(self, slug: str, names: list[str], choices: Choices) -> None:
        sources = _sources(names)
        reading = Reading(sources, choices)
        job = runner.new_import(project_to_write(slug), [(s.name, s.size) for s in sources])
        job.state, job.is_from_command, job.is_quiet = Import.State.IMPORTING, True, self.is_quiet
        job.choices, job.columns_hash = asdict(choices), reading.columns_hash
        with job.project.writing():
            job.save()
        run = runner.Runner(job)
        self.tally, state = run.tally, Import.State.STOPPED
        try:
            with _bar(run.progress) as reading.progress, reading:
                _report_all(run.store(reading), sources)
            state = Import.State.DONE
        finally:
            # Also after Ctrl-C or an error, since what was stored stays.
            self._summarise(*_notes(reading) if reading.has_guessed or not self.as_json else ())
            self._close(job, state)
        _ask(reading)

    def _close(self, job: Import, state: str) -> None:
        dates, ours = runner.dates_of(job), Import.objects.filter(pk=job.pk)
        has_changed = runner.has_changed(job)
        with write_transaction():
            ours.filter(state=Import.State.IMPORTING).update(state=state)
            if not has_changed:
                ours.delete()
                scrubbing.request_for_log(job.project_id)
        if dates and not self.as_json:
            first, last = (f"{moment:%Y-%m-%d %H:%M}" for moment in dates)
            when = f"dated {first}" if first == last else f"dated {first} to {last}"
            self._say(f"The new batches are {when} UTC:")
            self._say(f"{absolute_url('activity', job.project.slug)}?import_id={job.pk}")
            if page := runner.next_page(job):
                self._say(f"{page.purpose}:")
                self._say(f"{absolute_url(page.route, job.project.slug)}?{page.query}")
        if has_changed and not self.as_json:
            undo = f"diversity-dashboard import --project {job.project.slug} --undo {job.pk}"
            self._say(f"To {'take them out again' if dates else 'undo this'}: {undo}")

    def _undo(self, project: Project, number: int) -> None:
        job = project.imports.filter(pk=number).first()
        if job is None or (job.state == Import.State.DONE and not runner.can_be_undone(job)):
            raise CommandError(f"The project {project.slug} has no import {number} to undo.")
        # A command that was killed has left its import running.
        with project.writing():
            project.imports.filter(pk=number).update(state=Import.State.STOPPED, preview={})
        job.state = Import.State.STOPPED
        audit_log.record(None, project, "data", f"Undid the import of {job.name}.")
        run = runner.Runner(job)
        gone, restored = run.undo()
        run.save(state=Import.State.UNDONE)
        self.stdout.write(f"{gone:,} deleted" + f", {restored:,} restored" * bool(restored))

    def _summarise(self, *more: str) -> None:
        counts = ", ".join(f"{count:,} {name}" for name, count in self.tally.counts.items())
        skips = [f"{count:,} skipped: {reason}" for reason, count in self.tally.skips.items()]
        self.stdout.write(
            json.dumps(self.tally.counts) if self.as_json else "\n".join([counts, *skips])
        )
        for line in more:
            self._say(line)

    def _say(self, line: str) -> None:
        """With --json, standard output has nothing but the counts."""
        (self.stderr if self.as_json else self.stdout).write(printable(line), str)


def _check(name: str, follow: bool) -> None:
    """Refuse a mistyped name before anything is stored. A followed file may come later."""
    if name == STANDARD_INPUT:
        if follow:
            raise CommandError("--follow watches files, not standard input.")
    elif os.path.isdir(name):
        if follow:
            raise CommandError(f"{name} is a folder. Name the files in it.")
        if not files_in(name):
            raise CommandError(f"{name} has no CSV, JSON, .xlsx, Parquet or .eval file.")
    elif not os.path.exists(name):
        if not follow:
            raise CommandError(f"There is no file {name}.")
    elif follow and not os.path.isfile(name):
        raise CommandError(f"--follow watches files, and {name} is a pipe or a device.")


def _sources(names: list[str]) -> list[Source]:
    """A file that is named twice is read once, or it would agree with itself."""
    names = [each for name in names for each in files_in(name)]
    return [
        Source.of_pipe("<stdin>", sys.stdin.buffer)
        if name == STANDARD_INPUT
        else Source.of_path(name)
        for name in {os.path.realpath(name): name for name in names}.values()
    ]


@contextmanager
def _bar(*others: files.Progress) -> Iterator[files.Progress]:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Opening", total=100)

        def show(stage: str, share: float) -> None:
            if not bar.disable:
                bar.update(task, description=stage, completed=100 * share)
            for other in others:
                other(stage, share)

        yield show


def _notes(reading: Reading) -> list[str]:
    lines = []
    for subject, notes in groupby(reading.notes, lambda note: note.subject):
        lines += [f"{subject}:", *(f"  {note.text}" for note in notes)]
    return lines


def _lines_of(sample: previews.Sample) -> list[str]:
    def with_facts(text: str, facts: dict[str, str]) -> str:
        listed = ", ".join(f"{name} {value}" for name, value in facts.items())
        return " ".join(f"{text} [{listed}]".removesuffix("[]").split())

    lines = ["", with_facts(sample.prompt or "(no prompt)", sample.facts)]
    lines += [f"  {each.student}: {with_facts(each.text, each.facts)}" for each in sample.answers]
    return lines + [f"  and {sample.answers_left_out} more"] * bool(sample.answers_left_out)


def _ask(reading: Reading) -> None:
    """Say what would settle the files' question, if they have one."""
    if not reading.asking:
        return
    lines = ["", "Nothing was stored."]
    if any(isinstance(file.fault, Unclear) for file in reading.asking):
        columns = previews.columns(reading.asking)[:COLUMNS_SHOWN]
        width = min(max((len(column.path) for column in columns), default=0), 40)
        lines.append("These are the columns, each with its first value:")
        lines += [f"  {each.path:{width}}  {''.join(each.examples[:1])}" for each in columns]
        found = suggestions.tried(reading)
        for each in found:
            lines += ["", f"On the first rows, these flags give {each.gives}:"]
            lines.append(f"  {each.flags}")
            lines += [
                f"    {line[:130]}" for line in _lines_of(previews.sample_of(each.first))[1:4]
            ]
        if found and reading.files[0].choices.responses and found[0].answer[0][0] == "response":
            lines += ["", "Use those in place of your own --map response."]
        if reading.is_doubted:
            lines += ["", "If the files do mean what was read, add: --anyway"]
        elif not found:
            lines += ["", "No reading that was tried fits. See --map and --group-by in --help."]
    else:
        lines.append("If it is another file, which is to be stored whole, add: --again new")
        if reading.can_update:
            lines.append("If it is a new version, to replace what changed, add: --again update")
    for line in lines:
        _report(printable(line))


def _report_all(rejections: Iterable[Rejection], sources: list[Source]) -> None:
    for rejection in rejections:
        _report(rejection.located(sources[rejection.file].name))


def _report(line: str) -> None:
    # Looked up each time, because the progress bar puts itself in its place.
    print(line, file=sys.stderr)
