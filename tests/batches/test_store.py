import pytest
from django.core.management import CommandError, call_command
from django.db.models import F
from django.utils import timezone

from dashboard.alerts import engine
from dashboard.batches import search, store
from dashboard.batches.models import BatchLabel, Content, Label
from dashboard.batches.total_models import Rollup
from dashboard.batches.upkeep import recount
from dashboard.projects.models import Project
from dashboard.runtime import indexing
from dashboard.work.models import Due
from tests.support.meaning import give_meaning
from tests.support.queries import indexed
from tests.support.records import ago, collapsed, diverse


def ids(project):
    return list(project.batches.order_by("pk").values_list("pk", flat=True))


def test_deleting_a_batch_takes_it_out_of_totals_filters_and_search(api, project):
    api.send(collapsed(prompt="zebra", tags={"k": "v"}), diverse(prompt="zebra"))
    search.catch_up(project)
    store.delete(project, ids(project)[:1])
    assert (api.get("summary")["batches"], api.get("summary")["collapsed"]) == (1, 0)
    assert indexed("zebra") == ids(project)
    assert not Label.objects.filter(kind="tag").exists()
    assert list(recount.wrong_days(project)) == []


def test_deleting_every_batch_leaves_no_trace_of_them(api, project):
    api.send(collapsed(), diverse(difficulty="hard"))
    store.delete(project, ids(project))
    indexing.catch_up(project)
    engine.evaluate(project)
    assert not any(model.objects.exists() for model in (Content, BatchLabel, Due, Label))


def test_a_changed_verdict_moves_between_totals_exactly(api, project):
    api.send(diverse(), diverse())
    before = api.get("summary")

    give_meaning(project, 1, ids(project)[:1])
    changes = {"diverse": 1, "converged": 1, "mean_meaning_vendi": 1, "mean_ideas": 2}
    assert api.get("summary") == before | changes
    assert list(recount.wrong_days(project)) == []


def test_dropping_texts_keeps_the_scores(api, project):
    before = api.stored(diverse(prompt="zebra"))
    search.catch_up(project)
    store.drop_texts(project, ids(project))
    after = api.get(f"batches/{before['id']}")
    assert (after["vendi_score"], after["texts_dropped"]) == (before["vendi_score"], True)
    assert api.get("batches", q="zebra")["results"] == []
    assert list(recount.wrong_days(project)) == []


def test_wrong_totals_are_found_and_repaired(api, project):
    api.send(diverse(timestamp=ago(days=3)), collapsed())
    right = api.get("summary")
    Rollup.objects.update(diverse=F("diverse") + 1)
    with pytest.raises(CommandError, match="--repair"):
        call_command("check_totals")
    call_command("check_totals", "--repair")
    assert api.get("summary") == right
    call_command("check_totals")


def test_a_repair_leaves_pruned_history_alone(api, project):
    api.send(diverse(timestamp=ago(days=9)), diverse())
    midnight = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
    Project.objects.update(pruned_before=midnight)
    store.delete(project, ids(project)[:1], keep_totals=True)
    call_command("check_totals", "--repair")
    assert api.get("summary")["batches"] == 2
