"""What our management commands share."""

import re
import sys
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from dashboard.common.db import UNAVAILABLE, is_sqlite, write_transaction
from dashboard.common.logs import describe
from dashboard.projects.models import Project
from dashboard.runtime import database

DEFAULT_PROJECT = "default"


class PlainCommand(BaseCommand):
    # Django's checks would load every page and double the time to start.
    requires_system_checks: list[str] = []
    # These still work, but would bury the command's own flags in its help.
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath"),
        *("--traceback", "--no-color", "--force-color"),
    }


class DatabaseCommand(PlainCommand):
    """Prepares the database first, and reports trouble with it in one line."""

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            database.prepare()
            return super().execute(*args, **options)
        except UNAVAILABLE as error:
            raise CommandError(f"Cannot use the database. {describe(error)}") from None


class ProjectCommand(DatabaseCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--project",
            default=DEFAULT_PROJECT,
            help="the project's short name (default: %(default)s)",
        )


def add_reading_flags(parser: ArgumentParser) -> list[str]:
    """Add the flags that say how files are read, and return their names among the options."""
    add = parser.add_argument
    flags = [
        add(
            "--map",
            action="append",
            default=[],
            dest="maps",
            metavar="FIELD=COLUMN",
            help="say which column or dotted path is a field; repeat response= for each student",
        ),
        add(
            "--set",
            action="append",
            default=[],
            dest="sets",
            metavar="FIELD=VALUE",
            help="give a field one value in all records, as in domain=maths",
        ),
        add(
            "--encoding",
            default="",
            metavar="NAME",
            help="the encoding of the text files, such as windows-1252 (default: detected)",
        ),
        add(
            "--group-by",
            action="append",
            default=[],
            metavar="COLUMN",
            help="say which column tells the batches apart",
        ),
        add(
            "--anyway",
            action="store_true",
            help="read the columns as given or guessed, even if their contents cast doubt on that",
        ),
    ]
    return [flag.dest for flag in flags]


def table(heads: list[str], rows: list[list[str]]) -> str:
    """Align columns, one line a row. Control characters in a name must not reach the terminal."""
    lines = [[re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", cell) for cell in row] for row in [heads, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def project_to_read(slug: str) -> Project:
    try:
        return Project.objects.get(slug=slug) if slug != DEFAULT_PROJECT else project_to_write(slug)
    except Project.DoesNotExist:
        known = ", ".join(Project.objects.values_list("slug", flat=True)) or "none"
        raise CommandError(f"There is no project {slug!r}. Projects: {known}.") from None


def project_to_write(slug: str) -> Project:
    """Return the project, creating it if need be."""
    if not re.fullmatch(r"[\w-]{1,50}", slug, re.ASCII):
        raise CommandError("--project takes up to 50 letters, digits, hyphens and underscores.")
    if project := Project.objects.filter(slug=slug).first():
        return project
    if sys.stderr.isatty():  # A mistyped name or folder must not pass unseen.
        where = settings.DATA_DIR if is_sqlite() else "the PostgreSQL database"
        print(f"Creating the project {slug!r} in {where}.", file=sys.stderr)
    with write_transaction():
        return Project.objects.get_or_create(slug=slug, defaults={"name": slug})[0]
