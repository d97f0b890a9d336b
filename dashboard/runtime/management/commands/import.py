import json
import os
import sys
from argparse import ArgumentParser
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

from dashboard.projects.models import Project
from dashboard.runtime.commands import ProjectCommand, project_to_write
from dashboard.runtime.server import stop_signal
from dashboard.transfer import importing
from dashboard.transfer.files import File
from dashboard.transfer.following import Follower
from dashboard.transfer.importing import Tally, printable

STANDARD_INPUT = "-"


class Command(ProjectCommand):
    help = "Loads JSON, JSON Lines and CSV files, plain or gzip. Exits 1 if a record is rejected."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("files", nargs="+", metavar="FILE", help="- is standard input")
        parser.add_argument("--follow", action="store_true", help="keep watching the files")
        parser.add_argument(
            "--json", action="store_true", dest="as_json", help="print the four counts as JSON"
        )

    def handle(
        self, *, project: str, files: list[str], follow: bool, as_json: bool, **_: Any
    ) -> None:
        for name in files:
            _check(name, follow)
        target, tally = project_to_write(project), Tally()
        try:
            if follow:
                stopping = stop_signal()
                self.stderr.write("Watching for records. Stop with Ctrl-C.", str)
                Follower(target, list(map(Path, files)), tally, _report).run(stopping)
            else:
                for name in files:
                    _import(target, name, tally)
        except Project.DoesNotExist as error:
            raise CommandError(str(error)) from None
        finally:
            # Also after Ctrl-C or an error, since what was stored stays.
            self.stdout.write(json.dumps(tally.counts) if as_json else _summary(tally))
        if tally.counts["rejected"]:
            sys.exit(1)


def _check(name: str, follow: bool) -> None:
    """Refuse a mistyped name before anything is stored. A followed file may come later."""
    if name == STANDARD_INPUT:
        if follow:
            raise CommandError("--follow watches files, not standard input.")
    elif os.path.isdir(name):
        raise CommandError(f"{name} is a folder. Name the files in it.")
    elif not os.path.exists(name):
        if not follow:
            raise CommandError(f"There is no file {name}.")
    elif follow and not os.path.isfile(name):
        raise CommandError(f"--follow watches files, and {name} is a pipe or a device.")


def _import(project: Project, name: str, tally: Tally) -> None:
    is_piped, console = name == STANDARD_INPUT, Console(stderr=True)
    label = "<stdin>" if is_piped else name
    try:
        with (
            nullcontext(sys.stdin.buffer) if is_piped else open(name, "rb") as stream,
            Progress(console=console, transient=True, disable=not console.is_terminal) as progress,
        ):
            size = None if is_piped else os.fstat(stream.fileno()).st_size or None
            bar, file = progress.add_task(escape(printable(label)), total=size), File(stream)
            for step in importing.steps(importing.entries(file.items())):
                for rejection in importing.store(project, step, tally):
                    _report(rejection.located(label))
                progress.update(bar, completed=file.position)
    except OSError as error:
        raise CommandError(f"Cannot read {label}: {error.strerror}.") from None


def _report(line: str) -> None:
    # Looked up each time, because the progress bar puts itself in its place.
    print(line, file=sys.stderr)


def _summary(tally: Tally) -> str:
    counts = ", ".join(f"{count:,} {name}" for name, count in tally.counts.items())
    skips = [f"{count:,} skipped: {reason}" for reason, count in tally.skips.items()]
    return "\n".join([counts, *skips])
