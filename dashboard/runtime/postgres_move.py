"""Copies a whole install from SQLite into an empty PostgreSQL database."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.apps import apps
from django.contrib.auth.models import Permission
from django.contrib.contenttypes.models import ContentType
from django.core.management import CommandError
from django.db import DatabaseError, connection, models
from django.db.migrations.recorder import MigrationRecorder

from dashboard.batches import search
from dashboard.common.db import query, write_transaction
from dashboard.projects.models import Project

Model = type[models.Model]

# Migrating fills these. They are replaced, because other rows refer to their ids.
_GENERATED: tuple[Model, ...] = (ContentType, Permission)


def copy_tables(file: Path) -> dict[str, int]:
    """Copy every table in one transaction, and return the number of rows in each."""
    every = [m for m in apps.get_models(include_auto_created=True) if not m._meta.proxy]
    with _sole_use(file) as source, write_transaction():
        _check_versions(source)
        query(f"LOCK TABLE {', '.join(map(_table, every))} IN EXCLUSIVE MODE")
        _check_empty(every)
        for model in _GENERATED:
            query(f"DELETE FROM {_table(model)}")
        # Foreign keys are checked at the commit, so any order will do.
        counts = {model._meta.db_table: _copy(source, model) for model in every}
        _continue_sequences(source, every)
        search.queue_all()
    return counts


def finish() -> None:
    """Build what is not copied. The worker and autovacuum would also do it, but later."""
    query("ANALYZE")
    for project in Project.objects.all():
        search.catch_up(project)


@contextmanager
def _sole_use(file: Path) -> Iterator[sqlite3.Connection]:
    """Open the file, unless a server has it open: what that stored later would be left behind."""
    try:
        with closing(sqlite3.connect(file, timeout=1, isolation_level=None)) as source:
            source.execute("PRAGMA locking_mode = EXCLUSIVE")
            source.execute("BEGIN EXCLUSIVE")
            yield source
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise CommandError(f"{file} is in use. Stop the server and the worker first.") from None
        raise CommandError(f"Cannot read {file}: {error}.") from None


def _check_versions(source: sqlite3.Connection) -> None:
    applied = set(source.execute("SELECT app, name FROM django_migrations"))
    if applied != set(MigrationRecorder(connection).applied_migrations()):
        raise CommandError(
            "The SQLite database is from another release. "
            "Run check_totals without DATABASE_URL, which upgrades it, and try again."
        )


def _check_empty(every: list[Model]) -> None:
    used = [m._meta.db_table for m in every if m not in _GENERATED and m._base_manager.exists()]
    if used:
        raise CommandError(
            f"The PostgreSQL database already holds data, in {', '.join(used)}. "
            "Nothing was copied. Use a new, empty database."
        )


def _copy(source: sqlite3.Connection, model: Model) -> int:
    """Stream the rows as SQLite holds them: COPY reads its times, booleans and JSON as text."""
    table, fields = _table(model), model._meta.local_concrete_fields
    columns = ", ".join(f'"{field.column}"' for field in fields)
    rows = source.execute(f"SELECT {', '.join(map(_readable, fields))} FROM {table}")
    try:
        with connection.cursor() as cursor, connection.wrap_database_errors:
            with cursor.copy(f"COPY {table} ({columns}) FROM STDIN") as stream:
                for row in rows:
                    stream.write_row(row)
            return int(cursor.rowcount)
    except DatabaseError as error:
        cause = str(error).partition("\n")[0]
        raise CommandError(f"Cannot copy {table}: {cause}. Nothing was copied.") from None


def _readable(field: models.Field) -> str:
    unit = " || ' microseconds'" if isinstance(field, models.DurationField) else ""
    return f'"{field.column}"{unit}'


def _continue_sequences(source: sqlite3.Connection, every: list[Model]) -> None:
    """Go on from the last id ever given, since rows may still name batches that are gone."""
    last_ids = dict(source.execute("SELECT name, seq FROM sqlite_sequence"))
    for model in every:
        if (field := model._meta.auto_field) and (last := last_ids.get(model._meta.db_table)):
            sql = "SELECT setval(pg_get_serial_sequence(%s, %s), %s)"
            query(sql, [_table(model), field.column, last])


def _table(model: Model) -> str:
    return f'"{model._meta.db_table}"'
