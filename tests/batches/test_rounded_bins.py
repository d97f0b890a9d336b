from importlib import import_module
from types import SimpleNamespace

from django.apps import apps
from django.db import connection

from dashboard.batches import rollups, store
from dashboard.batches.total_models import Rollup
from dashboard.stats import totals
from tests.support.records import unmeasured


def test_an_upgrade_moves_rounded_scores_so_that_deleting_them_leaves_nothing(
    api, project, monkeypatch
):
    scores = [2.0000000000000004, 2.0000000000000004, 2, 2.1, 16.00000001]
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(rollups, "_BIN_LIMITS", rollups.BIN_EDGES)
        api.send(*({"id": n, "vendi_score": score} for n, score in enumerate(scores)))
        api.send(unmeasured(vendi_score=scores[0]))
    migration = import_module("dashboard.batches.migrations.0014_rounded_bins")
    migration.move(apps, SimpleNamespace(connection=connection))
    assert totals.total(project, None, None).histogram == [0, 0, 3, 1, 0, 0, 0, 0, 0, 0, 1, 0]
    store.delete(project, list(project.batches.values_list("pk", flat=True)))
    left = Rollup.objects.exclude(span=rollups.EVER).values_list(*(f"bin_{n}" for n in range(12)))
    assert not any(map(any, left))
