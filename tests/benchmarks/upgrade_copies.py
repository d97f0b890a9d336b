"""Copies one day of batches to each of the next days. An earlier release runs this.

The copies are left out of the indexes for search and labels. Those would take most of the time,
and no migration reads them.
"""

import os

from django.db import connection, transaction
from django.db.models import F

from dashboard.batches import rollups
from dashboard.batches.models import Batch, Content
from dashboard.batches.rollups import Rollup
from dashboard.common.db import is_sqlite, query

DAYS = int(os.environ["DAYS"])
LATER = (
    f"WITH RECURSIVE days(day) AS (SELECT 1 UNION SELECT day + 1 FROM days WHERE day < {DAYS - 1})"
)

last_id = Batch.objects.latest("pk").pk
changed = {
    **{column: f"{column} + day * {last_id}" for column in ("id", "batch_id")},
    "uid": "substr(uid, 4) || (day + 100)",
    "source_id": "source_id || '-' || day",
    "timestamp": "timestamp + day * interval '24 hours'",
    "start": "start + day * 86400",
}

if is_sqlite():
    query("PRAGMA journal_mode = OFF")
    query("PRAGMA cache_size = -1000000")
    changed["timestamp"] = "date(timestamp, day || ' days') || substr(timestamp, 11)"
else:
    query("SET session_replication_role = replica")  # It checks no foreign keys.
    query("SET statement_timeout = 0")

with connection.constraint_checks_disabled(), transaction.atomic():
    for model in (Batch, Content, Rollup):
        table = model._meta.db_table
        columns = [field.column for field in model._meta.concrete_fields]
        values = ",".join(changed.get(column, f'"{column}"') for column in columns)
        where = f"WHERE span != {rollups.EVER}" if model is Rollup else ""
        query(
            f"INSERT INTO {table} ({','.join(columns)}) "
            f"{LATER} SELECT {values} FROM days CROSS JOIN {table} {where}"
        )
    counters = Rollup.objects.filter(span=rollups.EVER)
    counters.update(**{name: F(name) * DAYS for name in rollups.COLUMNS})

if not is_sqlite():
    query("SELECT setval('batches_batch_id_seq', max(id)) FROM batches_batch")
    query("VACUUM ANALYZE")
