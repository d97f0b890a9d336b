import os
import sys
from argparse import ArgumentParser
from dataclasses import fields
from typing import Any

from django.core.management import CommandError
from django.http import QueryDict

from dashboard.common.errors import BadValue
from dashboard.runtime.commands import ProjectCommand, project_to_read
from dashboard.stats import listing
from dashboard.stats.filters import Filters
from dashboard.transfer import exporting

FILTERS = {each.name: each.metadata["description"] for each in fields(Filters)}


class Command(ProjectCommand):
    help = "Writes the matching batches to standard output, oldest first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--format",
            type=str.lower,
            choices=exporting.FORMATS,
            default="jsonl",
            help="the format to write (default: %(default)s)",
        )
        parser.add_argument(
            "--per",
            type=str.lower,
            choices=list(exporting.ROWS),
            default="batch",
            help="what one row holds (default: %(default)s)",
        )
        group = parser.add_argument_group("only batches")
        for name, meaning in FILTERS.items():
            flags = ["-q", "--q", "--search"] if name == "q" else [f"--{name.replace('_', '-')}"]
            group.add_argument(*flags, dest=name, action="append", help=meaning)

    def handle(self, *, project: str, format: str, per: str, **options: Any) -> None:
        chunks = exporting.export(
            listing.everything(project_to_read(project), _filters(options)), format, per
        )
        try:
            # Bytes, so that neither the locale nor the platform's line ends change the file.
            sys.stdout.buffer.writelines(chunks)
            sys.stdout.buffer.flush()
        except OSError as error:
            # Python would otherwise try the same write again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if not isinstance(error, BrokenPipeError):
                raise CommandError(f"The export is incomplete: {error.strerror}.") from None


def _filters(options: dict[str, Any]) -> Filters:
    parameters = QueryDict(mutable=True)
    for name in FILTERS:
        parameters.setlist(name, options[name] or [])
    try:
        return Filters.read(parameters)
    except BadValue as error:
        raise CommandError(str(error)) from None
