from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from dashboard.common.db import is_sqlite
from dashboard.runtime import backups, database
from dashboard.runtime.commands import PlainCommand


# Not a DatabaseCommand: a backup must show the database as it is, without migrating it first.
class Command(PlainCommand):
    help = "Takes a consistent copy of the SQLite database, also while serving."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "file", type=Path, help="the file to write; an earlier backup is replaced"
        )

    def handle(self, *, file: Path, **_: Any) -> None:
        if not is_sqlite():
            raise CommandError("DATABASE_URL names PostgreSQL. Back that up with pg_dump.")
        target = file.expanduser()
        backups.copy(database.existing_sqlite_file(), target)
        self.stdout.write(f"Backed up to {target} ({target.stat().st_size / 1e6:,.1f} MB).")
