"""Moves the scores that are above a bin's edge only by rounding into that bin."""

from collections import Counter
from typing import Any

from django.db import migrations
from django.db.models import Q

EDGES = (1.05, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 5.0, 6.0, 8.0, 16.0)
SPANS = (60, 900, 3_600, 21_600, 86_400)
ROUNDING = 1e-6
MOVE = """
    UPDATE batches_rollup SET bin_{low} = bin_{low} + %s, bin_{high} = bin_{high} - %s
    WHERE project_id = %s AND scope = %s AND span = %s AND start = %s
"""


def move(apps: Any, schema_editor: Any) -> None:
    near = [Q(vendi_score__gt=edge, vendi_score__lte=edge + ROUNDING) for edge in EDGES]
    batches = apps.get_model("batches", "Batch").objects.using(schema_editor.connection.alias)
    found = batches.filter(Q(*near, _connector=Q.OR)).exclude(verdict="unmeasured")
    columns = ("project_id", "domain_id", "timestamp", "vendi_score")
    moves: list[Counter[tuple[int, ...]]] = [Counter() for _ in EDGES]
    for project, domain, time, score in found.values_list(*columns).iterator():
        second = int(time.replace(microsecond=0).timestamp())
        rows = moves[sum(edge + ROUNDING < score for edge in EDGES)]
        for span in SPANS:
            rows.update((project, scope, span, second - second % span) for scope in (0, domain))
    with schema_editor.connection.cursor() as cursor:
        for low, rows in enumerate(moves):
            changes = [(count, count, *key) for key, count in rows.items()]
            cursor.executemany(MOVE.format(low=low, high=low + 1), changes)


class Migration(migrations.Migration):
    dependencies = [("batches", "0013_calls")]

    operations = [migrations.RunPython(move, migrations.RunPython.noop)]
