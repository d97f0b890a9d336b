from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.management.commands import migrate
from django.db import connection, transaction

from dashboard.common.db import is_sqlite, query


class Command(migrate.Command):
    """Django's command, in one transaction.

    By itself it commits some changes before it notes them, so that a kill could leave a database
    that neither the old release nor the new one can open.
    """

    help = "Creates or upgrades the tables, wholly or not at all."

    def handle(self, *args: Any, **options: Any) -> None:
        with _sqlite_transaction() if is_sqlite() else _postgresql_transaction():
            super().handle(*args, **options)


@contextmanager
def _postgresql_transaction() -> Iterator[None]:
    with transaction.atomic():
        # A table cannot be altered while checks of its new rows are put off.
        query("SET CONSTRAINTS ALL IMMEDIATE")
        yield


@contextmanager
def _sqlite_transaction() -> Iterator[None]:
    with connection.constraint_checks_disabled(), transaction.atomic():
        # Django would check every foreign key of every row after each migration. Once is enough.
        connection.check_constraints = lambda table_names=None: None  # type: ignore[method-assign]
        try:
            yield
        finally:
            del connection.check_constraints
        connection.check_constraints()
