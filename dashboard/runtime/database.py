"""Brings the database up to date before a command uses it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from django.conf import settings
from django.core.files import locks
from django.core.management import CommandError, call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import DatabaseError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from dashboard.common.db import is_sqlite, query
from dashboard.common.environment import SQLITE_FILE
from dashboard.runtime import backups

logger = logging.getLogger(__name__)

_SETUP_LOCK = 0x64_69_76_65


def prepare() -> None:
    try:
        _try_to_connect()
        with setup_lock():
            _migrate()
    except DatabaseError as error:
        # No record is involved yet, so the database's own words are safe to show.
        cause = str(error).partition("\n")[0]
        raise CommandError(f"Cannot use the database: {cause}") from None


def existing_sqlite_file() -> Path:
    file: Path = settings.DATA_DIR / SQLITE_FILE
    if not file.is_file():
        raise CommandError(f"There is no database at {file}. Check DIVERSITY_DATA_DIR.")
    return file


@contextmanager
def setup_lock() -> Iterator[None]:
    """Let one process at a time set things up, as several may start together."""
    if is_sqlite():
        with (settings.DATA_DIR / "setup.lock").open("a") as file:
            locks.lock(file, locks.LOCK_EX)
            yield
        return
    with transaction.atomic():
        query("SET LOCAL lock_timeout = 0")  # Another process's migration may take long.
        query("SELECT pg_advisory_xact_lock(%s)", [_SETUP_LOCK])
        yield


def _try_to_connect() -> None:
    """Go past PostgreSQL's pool, which would only say that no connection came in time."""
    if not is_sqlite():
        import psycopg

        with connection.wrap_database_errors:
            psycopg.connect(**connection.get_connection_params()).close()


def _migrate() -> None:
    executor = MigrationExecutor(connection)
    loader = executor.loader
    _refuse_newer(loader)
    if not executor.migration_plan(loader.graph.leaf_nodes()):
        return
    if not loader.applied_migrations:
        _create_tables(executor)
        return
    if is_sqlite():
        file = Path(connection.settings_dict["NAME"])
        backups.keep_before_upgrade(file, len(loader.applied_migrations))
    logger.info("Upgrading the database. If this is stopped, the database stays as it was.")
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    logger.info("The database is upgraded.")


def _create_tables(executor: MigrationExecutor) -> None:
    """Give an empty database today's tables and note every migration as applied, all at once.

    Replaying the migrations makes a first start five times as long, and three times even when they
    are squashed. A test holds the result equal to that of the migrations.
    """
    # The models as the last migrations leave them, built once rather than after each operation.
    apps = executor.loader.project_state().apps
    executor.recorder.ensure_schema()
    with connection.schema_editor() as editor:
        for model in apps.get_models():
            if model._meta.managed and not model._meta.proxy:
                editor.create_model(model)
        # The search index is the only table that has no model.
        import_module("dashboard.batches.migrations.0001_initial").create_search(apps, editor)
        for app, name in sorted(executor.loader.disk_migrations):
            executor.recorder.record_applied(app, name)
    emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias)


def _refuse_newer(loader: MigrationLoader) -> None:
    squashed = {key for each in loader.disk_migrations.values() for key in each.replaces}
    if unknown := sorted(set(loader.applied_migrations) - set(loader.disk_migrations) - squashed):
        raise CommandError(
            f"The database is from a newer release: it has the migration {'.'.join(unknown[0])}. "
            "Install that release, or restore a backup from before the upgrade."
        )
