"""Moves model instances in and out of plain SQL, for the paths that every request takes.

With plain constructors and `bulk_create` instead, bulk ingest loses 21% to 26% of its speed.
"""

import json
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, models
from django.db.models.base import ModelState

from dashboard.common.db import ExactJSONField, insert_rows, is_sqlite, query, sqlite_time, to_json

M = TypeVar("M", bound=models.Model)
# The positions in a row whose values need converting, each with its function.
Conversions = list[tuple[int, Callable[[Any], Any]]]


def new(model: type[M], **values: Any) -> M:
    """Like `model(**values)`, but faster. Defaults are shared, so must not be changed."""
    return _instance(model, _defaults(model) | values, is_stored=False)


def attach(instance: models.Model, **related: models.Model | None) -> None:
    """Note what an instance's relations lead to. Assigning them would ask the database router."""
    instance._state.fields_cache.update(related)


def detach(instance: models.Model, relation: str) -> None:
    """Forget what a relation led to, so that it can leave memory."""
    instance._state.fields_cache.pop(relation, None)


def insert_objects(objects: Sequence[models.Model], suffix: str = "") -> list[tuple[Any, ...]]:
    """Insert instances of one model with `insert_rows`, leaving out an automatic id."""
    if not objects:
        return []
    model = type(objects[0])
    columns, conversions = _writing(model)
    rows = _converted(list(map(attrgetter(*columns), objects)), conversions)
    return insert_rows(model._meta.db_table, columns, rows, suffix)


def select_objects(
    model: type[M], where: str, parameters: Sequence[Any], defer: tuple[str, ...] = ()
) -> list[M]:
    """Return the instances that meet an SQL condition, in no particular order."""
    columns, conversions = _reading(model, defer)
    names = ",".join(f'"{column}"' for column in columns)
    rows = query(f"SELECT {names} FROM {model._meta.db_table} WHERE {where}", parameters)
    values = (dict(zip(columns, row, strict=True)) for row in _converted(rows, conversions))
    return [_instance(model, each, is_stored=True) for each in values]


def _instance(model: type[M], values: dict[str, Any], *, is_stored: bool) -> M:
    """Build an instance as unpickling does. A field without a value is deferred."""
    instance = model.__new__(model)
    instance.__dict__ = values
    instance._state = state = ModelState()
    if is_stored:
        state.adding, state.db = False, DEFAULT_DB_ALIAS
    return instance


def _converted(found: Sequence[Sequence[Any]], conversions: Conversions) -> list[list[Any]]:
    rows = list(map(list, found))
    for position, convert in conversions:
        for row in rows:
            if row[position] is not None:
                row[position] = convert(row[position])
    return rows


@cache
def _defaults(model: type[models.Model]) -> dict[str, Any]:
    return {field.attname: field.get_default() for field in model._meta.concrete_fields}


@cache
def _writing(model: type[models.Model]) -> tuple[list[str], Conversions]:
    fields = [field for field in model._meta.concrete_fields if field != model._meta.auto_field]
    return _plan(fields, to_json, sqlite_time)


@cache
def _reading(model: type[models.Model], defer: tuple[str, ...]) -> tuple[list[str], Conversions]:
    fields = [field for field in model._meta.concrete_fields if field.name not in defer]
    return _plan(fields, json.loads, _as_utc)


def _plan(
    fields: Sequence[Any], for_json: Callable[[Any], Any], for_sqlite_time: Callable[[Any], Any]
) -> tuple[list[str], Conversions]:
    conversions: Conversions = []
    for position, field in enumerate(fields):
        if isinstance(field, ExactJSONField):
            conversions.append((position, for_json))
        elif isinstance(field, models.DateTimeField) and is_sqlite():
            conversions.append((position, for_sqlite_time))
    return [field.attname for field in fields], conversions


def _as_utc(moment: datetime) -> datetime:
    return moment.replace(tzinfo=UTC)
