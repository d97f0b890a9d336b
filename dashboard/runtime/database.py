"""Brings the database up to date before a command uses it."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.files import locks
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from dashboard.common.db import is_sqlite, query

_SETUP_LOCK = 0x64_69_76_65


def prepare() -> None:
    with setup_lock():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


@contextmanager
def setup_lock() -> Iterator[None]:
    """Let one process at a time set things up, as several may start together."""
    if is_sqlite():
        with (settings.DATA_DIR / "setup.lock").open("a") as file:
            locks.lock(file, locks.LOCK_EX)
            yield
        return
    query("SELECT pg_advisory_lock(%s)", [_SETUP_LOCK])
    try:
        yield
    finally:
        query("SELECT pg_advisory_unlock(%s)", [_SETUP_LOCK])
