from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from dashboard.common.db import is_sqlite
from dashboard.runtime import backups, database


# Not a DatabaseCommand: a backup must show the database as it is, without migrating it first.
class Command(BaseCommand):
    help = "Takes a consistent copy of the SQLite database, also while serving."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="an earlier backup there is replaced")

    def handle(self, *, file: Path, **_: Any) -> None:
        if not is_sqlite():
            raise CommandError("DATABASE_URL names PostgreSQL. Back that up with pg_dump.")
        target = file.expanduser()
        backups.copy(database.existing_sqlite_file(), target)
        self.stdout.write(f"Backed up to {target} ({target.stat().st_size / 1e6:,.1f} MB).")
