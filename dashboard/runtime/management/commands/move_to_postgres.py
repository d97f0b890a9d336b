from typing import Any

from django.core.management import CommandError

from dashboard.common.db import is_sqlite
from dashboard.runtime import database, postgres_move
from dashboard.runtime.commands import DatabaseCommand


class Command(DatabaseCommand):
    help = "Copies the data folder's SQLite database into the empty one that DATABASE_URL names."

    def handle(self, **_: Any) -> None:
        if is_sqlite():
            raise CommandError("Set DATABASE_URL to the PostgreSQL database to move to.")
        file = database.existing_sqlite_file()
        counts = postgres_move.copy_tables(file)
        for table, count in sorted(counts.items()):
            if count:
                self.stdout.write(f"{count:>12,} {table}")
        self.stdout.write("Copied. Building the search index…")
        self.stdout.flush()
        postgres_move.finish()
        self.stdout.write(f"Done. Keep DATABASE_URL set from now on; {file} is no longer used.")
