from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.db.backends.sqlite3 import base


class DatabaseWrapper(base.DatabaseWrapper):
    """Django's own backend, which can also run all migrations as one."""

    _is_migrating = False

    @contextmanager
    def migrating(self) -> Iterator[None]:
        """Open one transaction, and check the foreign keys once, at its end."""
        with self.constraint_checks_disabled(), transaction.atomic(self.alias):
            self._is_migrating = True
            try:
                yield
            finally:
                self._is_migrating = False
            self.check_constraints()

    def check_constraints(self, table_names: Any = None) -> None:
        # After each migration, Django would check every row of every table.
        if not self._is_migrating:
            super().check_constraints(table_names)
