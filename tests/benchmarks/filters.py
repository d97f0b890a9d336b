"""Lists under filters and sorts at a million batches, and the longest write of indexing.

The table is filled by SQL. DATABASE_URL may name an empty PostgreSQL database. Times are the
processor's on SQLite, where the work is in this process, and the clock's on PostgreSQL.
"""

import argparse
import os
import random
import tempfile
import time
from unittest.mock import patch

import django

# Each column's value in batch number n. The others are copied from a batch that was sent.
FILLING = {
    "uid": "'u' || n",
    "domain_id": "1 + n % 20",
    "verdict": "CASE WHEN n % 97 = 0 THEN 'unmeasured' WHEN n % 7 = 0 THEN 'collapsed' "
    "ELSE 'diverse' END",
    "vendi_score": "CASE WHEN n % 7 = 0 THEN 1 ELSE 1.1 + n * 7919 % 29000 / 10000.0 END",
    "ideas": "CASE WHEN n % 7 = 0 THEN 1 ELSE 2 + n % 3 END",
    "grade": "CASE WHEN n % 2 = 0 THEN 'mixed' END",
    "run": "'run-' || n / 100000",
    "step": "n / 100 % 1000",
    "prompt_hash": "n % 5000",
}
NO_MATCH = [
    *("size=9", "drop_rate=0.3", "score_above=9", "ideas=9", "compared_by=code", "has=meaning"),
    *("grade=all_wrong", "task_id=none", "run=none", "step=5000", "mode=shared", "q=nowhere"),
    *("domain=none", "student=none", "verdict=diverse&ideas=1", "domain=d3&ideas=9"),
    *("student=a&ideas=9", "grade=mixed&size=9", "size=9&sort=score", "size=9&sort=oldest"),
    "run=run-3&size=9",
]
MATCHES = ["", "ideas=1", "sort=score", "sort=-score", "sort=score&domain=d3"]
MATCHES += ["sort=score&student=a"]


def fill(project, count):
    from dashboard.batches.models import Batch, BatchLabel
    from dashboard.common.db import is_sqlite, query, write_transaction

    store(
        project, [{"domain": f"d{n}", "phase_responses": {"a": "1", "b": "2"}} for n in range(20)]
    )
    since = "datetime('2025-01-01', (n * 31) || ' seconds')"
    if not is_sqlite():
        since = "timestamptz '2025-01-01' + n * interval '31 seconds'"
    columns = [field.column for field in Batch._meta.concrete_fields if not field.primary_key]
    values = [(FILLING | {"timestamp": since}).get(name, f'"{name}"') for name in columns]
    with write_transaction():
        query(
            "WITH RECURSIVE numbers (n) AS (SELECT CAST(1 AS bigint) UNION ALL SELECT n + 1 "
            f"FROM numbers WHERE n < {count}) INSERT INTO batches_batch ({','.join(columns)}) "
            f"SELECT {','.join(values).replace('%', '%%')} FROM numbers, batches_batch WHERE id = 1"
        )
        for label in BatchLabel.objects.filter(batch=1).values_list("label", flat=True):
            query(
                "INSERT INTO batches_batchlabel (label, timestamp, batch_id) "
                f"SELECT {label}, timestamp, id FROM batches_batch WHERE id > 20"
            )
    if not is_sqlite():
        query("VACUUM ANALYZE")


def store(project, records):
    from django.utils import timezone

    from dashboard.batches import drafts, identity, store
    from dashboard.ingest import shapes

    now = timezone.now()
    store.save(
        project,
        drafts.draft_all(project, [identity.identify(shapes.read(each), now) for each in records]),
    )


def milliseconds(action):
    clock = time.perf_counter if os.environ.get("DATABASE_URL") else time.process_time
    start = clock()
    action()
    return 1000 * (clock() - start)


def lists(project):
    from django.http import QueryDict

    from dashboard.stats import listing
    from dashboard.stats.filters import Filters

    for text in NO_MATCH + MATCHES:
        filters = Filters.read(QueryDict(text))
        assert bool(listing.page(project, filters, 50).batches) == (text in MATCHES), text
        best = min(milliseconds(lambda f=filters: listing.page(project, f, 50)) for _ in range(2))
        print(f"{text or 'no filter':28} {best:6.0f} ms", flush=True)


def upgrade():
    from dashboard.batches.models import Batch

    with django.db.connection.schema_editor() as editor:
        for index in Batch._meta.indexes:
            if index.name in ("batch_by_project", "batch_by_entry"):
                editor.remove_index(Batch, index)
                spent = milliseconds(lambda index=index: editor.add_index(Batch, index))
                print(f"Building {index.name:19} {spent:6.0f} ms", flush=True)


def indexing(project):
    from dashboard.batches import search

    chance, held, insert = random.Random(0), [], search._insert
    languages = {
        "50,000 words": [f" w{n:05}" for n in range(50_000)],
        "3,000 ideographs": [chr(0x4E00 + n) for n in range(3_000)],
    }
    for name, vocabulary in languages.items():
        # Zipf's law, as in real text.
        weights = [1 / rank for rank in range(1, len(vocabulary) + 1)]
        length = 8_000 // len(vocabulary[0].encode())
        answers = ["".join(chance.choices(vocabulary, weights, k=length)) for _ in range(256)]
        store(project, [{"phase_responses": answers}] * 2)
        held.clear()
        with patch.object(
            search, "_insert", lambda d: held.append(milliseconds(lambda: insert(d)))
        ):
            search.catch_up(project)
        print(f"Indexing 256 answers of 8 kB from {name}: the longest write is {max(held):.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=1_000_000)
    parser.add_argument("--folder", help="keep the filled database here, for reuse")
    parser.add_argument("--only", default="lists upgrade indexing")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["DIVERSITY_DATA_DIR"] = options.folder or folder
        os.environ["DIVERSITY_SEMANTIC"] = "off"
        os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
        django.setup()
        from dashboard.projects.models import Project
        from dashboard.runtime import database

        database.prepare()
        project, is_new = Project.objects.get_or_create(slug="default")
        if is_new:
            fill(project, options.batches)
        if "lists" in options.only:
            lists(project)
        if "upgrade" in options.only:
            upgrade()
        if "indexing" in options.only:
            indexing(Project.objects.get_or_create(slug="rollouts")[0])


if __name__ == "__main__":
    main()
