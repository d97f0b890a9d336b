"""Write transactions and fast multi-row statements, alike on SQLite and PostgreSQL."""

import json
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache, lru_cache
from itertools import chain, islice
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

import msgspec
import orjson
from django.db import (
    DEFAULT_DB_ALIAS,
    InterfaceError,
    OperationalError,
    connection,
    connections,
    models,
    transaction,
)

from dashboard.common.limits import DATABASE_WAIT_SECONDS

T = TypeVar("T")
M = TypeVar("M", bound=models.Model)

# What Django raises when the database is busy, full or out of reach.
UNAVAILABLE = (OperationalError, InterfaceError)
ROWS_A_STATEMENT = 100

_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))
_sqlite_writer = threading.Lock()


@cache
def is_sqlite() -> bool:
    return connection.vendor == "sqlite"


@contextmanager
def write_transaction() -> Iterator[None]:
    """Open a transaction that writes. Do no scoring and no network call inside it."""
    if not is_sqlite():
        with transaction.atomic():
            # Without a limit, one stuck writer would hold every thread of every process.
            query(f"SET LOCAL lock_timeout = '{DATABASE_WAIT_SECONDS}s'")
            yield
        return
    # Inside a transaction SQLite's lock is already ours, and waiting for another would deadlock.
    if connection.in_atomic_block:
        with transaction.atomic():
            yield
        return
    # SQLite's own wait sleeps and retries, which starves some threads; a lock takes turns.
    if not _sqlite_writer.acquire(timeout=DATABASE_WAIT_SECONDS):
        raise OperationalError("database is locked")
    try:
        with transaction.atomic():
            yield
    finally:
        _sqlite_writer.release()


def release_connection() -> None:
    """Give this thread's connection back to PostgreSQL's pool, before a wait that may be long."""
    if not is_sqlite() and not connection.in_atomic_block:
        connection.close()


def chunked(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def chunked_by_size(
    items: Iterable[T], size_of: Callable[[T], int], size: int
) -> Iterator[list[T]]:
    """Yield lists that each end with the item that brings them to this size."""
    chunk: list[T] = []
    total = 0
    for item in items:
        chunk.append(item)
        total += size_of(item)
        if total >= size:
            yield chunk
            chunk, total = [], 0
    if chunk:
        yield chunk


def query(sql: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> list[tuple[Any, ...]]:
    """Run one statement and return its rows, if it has any."""
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchall() if cursor.description else []


def placeholders(count: int) -> str:
    return f"({','.join(['%s'] * count)})"


def insert_rows(
    table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]], suffix: str = ""
) -> list[tuple[Any, ...]]:
    """Insert many rows a statement; `suffix` may hold ON CONFLICT and RETURNING clauses."""
    returned = []
    for chunk in chunked(rows, ROWS_A_STATEMENT):
        sql = _insert_sql(table, tuple(columns), len(chunk), suffix)
        if is_sqlite():
            returned += _query_sqlite(sql, list(chain.from_iterable(chunk)))
        else:
            objects = [dict(zip(columns, row, strict=True)) for row in chunk]
            returned += query(sql, [orjson.dumps(objects, default=_as_bytea).decode()])
    return returned


def new_model(model: type[M], **columns: Any) -> M:
    """Like `model(**columns)`, but by position: keywords would cost bulk ingest 7% of its speed."""
    constant, fresh = _defaults(model)
    row = constant | {field.attname: field.get_default() for field in fresh} | columns
    return model(*row.values())


def insert_models(instances: Sequence[models.Model], suffix: str = "") -> list[tuple[Any, ...]]:
    """Insert instances of one model as plain rows, leaving any `id` to the database.

    `bulk_create` prepares each value by itself, which costs bulk ingest a fifth of its speed.
    """
    if not instances:
        return []
    model = type(instances[0])
    columns = _columns(model, without=("id",))
    rows = list(map(list, map(attrgetter(*columns.names), instances)))
    _convert(rows, columns.json, to_json)
    _convert(rows, columns.sqlite_times, sql_time)
    return insert_rows(model._meta.db_table, columns.names, rows, suffix)


def select_values(
    model: type[models.Model], where: str, parameters: Sequence[Any], without: tuple[str, ...] = ()
) -> list[dict[str, Any]]:
    """Like `values()` under an SQL condition, for the queries that every request makes.

    The ORM takes several times as long to compile such a query as the database does to answer it.
    """
    columns = _columns(model, without)
    found = query(f"SELECT {columns.sql} FROM {model._meta.db_table} WHERE {where}", parameters)
    rows = list(map(list, found))
    _convert(rows, columns.json, msgspec.json.decode)
    _convert(rows, columns.sqlite_times, lambda moment: moment.replace(tzinfo=UTC))
    return [dict(zip(columns.names, row, strict=True)) for row in rows]


def select_by_id(
    model: type[models.Model], ids: Iterable[int], without: tuple[str, ...] = ()
) -> dict[int, dict[str, Any]]:
    return {
        row["id"]: row
        for part in chunked(ids, 500)
        for row in select_values(model, f"id IN {placeholders(len(part))}", part, without)
    }


def select_models(model: type[M], where: str, parameters: Sequence[Any]) -> list[M]:
    return [as_model(model, row) for row in select_values(model, where, parameters)]


def as_model(model: type[M], row: dict[str, Any]) -> M:
    """Return the instance of a row that was selected. Columns that it lacks are deferred."""
    return model.from_db(DEFAULT_DB_ALIAS, row.keys(), list(row.values()))


class _Columns(NamedTuple):
    names: list[str]
    sql: str
    # The positions of those whose values the driver does not take or give as they are.
    json: list[int]
    sqlite_times: list[int]


@cache
def _columns(model: type[models.Model], without: tuple[str, ...]) -> _Columns:
    fields = [field for field in model._meta.concrete_fields if field.attname not in without]
    names = [field.attname for field in fields]
    json = [at for at, field in enumerate(fields) if isinstance(field, ExactJSONField)]
    times = [at for at, field in enumerate(fields) if isinstance(field, models.DateTimeField)]
    return _Columns(names, _quoted(names), json, times if is_sqlite() else [])


@cache
def _defaults(model: type[models.Model]) -> tuple[dict[str, Any], list[Any]]:
    """Return each column's default, and the fields that make a new one for each row."""
    fields = model._meta.concrete_fields
    fresh = [field for field in fields if field.has_default() and callable(field.default)]
    return {field.attname: field.get_default() for field in fields}, fresh


@lru_cache
def _insert_sql(table: str, columns: tuple[str, ...], count: int, suffix: str) -> str:
    if is_sqlite():
        source = "VALUES " + ",".join([f"({','.join('?' * len(columns))})"] * count)
    else:
        # One parameter, because psycopg takes longer over each than PostgreSQL does.
        source = f"SELECT {_quoted(columns)} FROM json_populate_recordset(NULL::{table}, %s)"
    return f"INSERT INTO {table} ({_quoted(columns)}) {source} {suffix}"


def _quoted(columns: Iterable[str]) -> str:
    return ",".join(f'"{column}"' for column in columns)


def _convert(rows: list[list[Any]], positions: list[int], convert: Callable[[Any], Any]) -> None:
    for position in positions:
        for row in rows:
            if row[position] is not None:
                row[position] = convert(row[position])


def _query_sqlite(sql: str, parameters: Sequence[Any]) -> list[tuple[Any, ...]]:
    """Go straight to the driver. Django's rewriting of each %s costs bulk ingest a tenth."""
    database = connections[DEFAULT_DB_ALIAS]
    database.ensure_connection()
    database.validate_no_broken_transaction()
    with database.wrap_database_errors:
        return list(database.connection.execute(sql, parameters))


def _as_bytea(value: bytes | memoryview) -> str:
    return f"\\x{memoryview(value).hex()}"


def sql_time(moment: datetime) -> str | datetime:
    """Return a time as Django stores it, for use as a parameter of plain SQL."""
    return moment.astimezone(UTC).isoformat(" ").removesuffix("+00:00") if is_sqlite() else moment


def to_json(value: object) -> str:
    try:
        return orjson.dumps(value).decode()
    except TypeError:  # It refuses integers past 64 bits, named tuples and lone surrogates.
        return _ENCODER.encode(value)


class ExactJSONField(models.Field):
    """JSON kept as text, because PostgreSQL's jsonb reorders keys and respells numbers."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *_: object) -> Any:
        return None if value is None else msgspec.json.decode(value)

    def get_prep_value(self, value: object) -> str | None:
        return None if value is None else to_json(value)

    def value_to_string(self, obj: models.Model) -> Any:
        return self.value_from_object(obj)
