"""Copies one day of batches to each of the next 364, in every table. Release 1.0.0 runs this."""

from django.db import connection, transaction
from django.db.models import F

from dashboard.batches import rollups, search
from dashboard.batches.models import Batch, BatchLabel, Content, Rollup
from dashboard.common.db import insert_rows, is_sqlite, query
from dashboard.projects.models import Project

DAYS = "WITH RECURSIVE days(day) AS (SELECT 1 UNION SELECT day + 1 FROM days WHERE day < 364)"

search.catch_up(Project.objects.get())
last_id = Batch.objects.latest("pk").pk
changed = {
    **{column: f"{column} + day * {last_id}" for column in ("id", "batch_id")},
    "uid": "substr(uid, 4) || (day + 100)",
    "source_id": "source_id || '-' || day",
    "timestamp": "timestamp + day * interval '24 hours'",
    "start": "start + day * 86400",
}


def copy(table, columns, source):
    values = ",".join(changed.get(column, column) for column in columns)
    query(
        f"INSERT INTO {table} ({','.join(columns)}) "
        f"{DAYS} SELECT {values} FROM days CROSS JOIN {source}"
    )


if is_sqlite():
    query("PRAGMA journal_mode = OFF")
    query("PRAGMA cache_size = -2000000")
    changed["timestamp"] = "date(timestamp, day || ' days') || substr(timestamp, 11)"
    changed["rowid"] = changed["batch_id"]
    # SQLite's search index cannot be read back.
    query("CREATE TEMP TABLE terms (batch_id, words)")
    insert_rows("terms", ("batch_id", "words"), search._documents(range(last_id + 1)).items())
    copy("batches_search", ["rowid", "words"], "terms")
else:
    copy("batches_search", ["batch_id", "words"], "batches_search")

with connection.constraint_checks_disabled(), transaction.atomic():
    for model in (Batch, Content, BatchLabel, Rollup):
        table = model._meta.db_table
        source = f"{table} WHERE span != {rollups.EVER}" if model is Rollup else table
        copy(table, [field.column for field in model._meta.concrete_fields], source)
    counters = Rollup.objects.filter(span=rollups.EVER)
    counters.update(**{name: F(name) * 365 for name in rollups.COLUMNS})

if not is_sqlite():
    query("SELECT setval('batches_batch_id_seq', max(id)) FROM batches_batch")
    query("VACUUM ANALYZE")
