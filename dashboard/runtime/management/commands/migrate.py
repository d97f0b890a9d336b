from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.management.commands import migrate
from django.db import DEFAULT_DB_ALIAS, connections, transaction

from dashboard.common.db import query
from dashboard.common.sqlite3.base import DatabaseWrapper


class Command(migrate.Command):
    """Django's command, in one transaction.

    By itself it commits some changes before it notes them, so that a kill could leave a database
    that neither the old release nor the new one can open.
    """

    help = "Creates or upgrades the tables, wholly or not at all."

    def handle(self, *args: Any, **options: Any) -> None:
        database = connections[DEFAULT_DB_ALIAS]
        with database.migrating() if isinstance(database, DatabaseWrapper) else _in_postgresql():
            super().handle(*args, **options)


@contextmanager
def _in_postgresql() -> Iterator[None]:
    with transaction.atomic():
        # A table cannot be altered while checks of its new rows are put off.
        query("SET CONSTRAINTS ALL IMMEDIATE")
        yield
