from random import Random

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from dashboard.alerts import engine, new_batches
from dashboard.batches import queueing, search, store, texts
from dashboard.common.db import query
from dashboard.repeats.models import Fingerprints
from dashboard.runtime import indexing
from dashboard.work.models import Due, Job
from tests.batches.test_search import terms_left
from tests.support.records import diverse


def ids(project):
    return list(project.batches.order_by("pk").values_list("pk", flat=True))


def test_new_batches_share_one_row_for_each_job_until_it_has_caught_up(api, other_api, project):
    for _ in range(3):
        api.send(*[{"phase_responses": ["1", "2"]}] * 4)
        other_api.send(diverse())
    rows = Due.objects.filter(project=project)
    assert sorted(rows.values_list("job", flat=True)) == ["alerts", "repeats", "search"]
    assert queueing.waiting_ids(Job.SEARCH, project, 100) == ids(project)
    assert queueing.count(Job.ALERTS, project) == 12
    indexing.catch_up(project)
    engine.evaluate(project)
    assert not rows.exists()


def test_two_workers_cut_different_shares_off_one_cursor(api, project):
    api.send(*[diverse()] * 5)
    with (
        queueing.claim(Job.SEARCH, project, 2) as one,
        queueing.claim(Job.SEARCH, project, 2) as other,
    ):
        api.send(diverse())
        assert (one.ids, other.ids) == (ids(project)[:2], ids(project)[2:4])
        search.index(other, texts.first(other.ids[:1]))
    assert queueing.waiting_ids(Job.SEARCH, project, 100) == ids(project)[:2] + ids(project)[3:]


def test_the_rules_see_new_batches_in_order_and_revisions_but_nothing_quiet(
    api, project, monkeypatch
):
    seen, by_domain = [], new_batches.by_domain

    def spy(project, taken, *more):
        seen.extend(observation.batch for _, observation in taken)
        return by_domain(project, taken, *more)

    monkeypatch.setattr(new_batches, "by_domain", spy)
    monkeypatch.setattr(engine, "STEP", 2)
    api.send(*[diverse()] * 2)
    engine.evaluate(project)
    api.send(*[diverse()] * 4)
    a, b, c, quiet, d, e = ids(project)
    project.batches.filter(pk=quiet).update(is_quiet=True)
    store.revise(project, [b, quiet, d], lambda batch: setattr(batch, "verdict", "converged"))
    engine.evaluate(project)
    assert seen == [a, b, b, c, d, e]


def test_search_and_repeats_share_one_reading_of_the_texts(api, project):
    api.send(*[diverse()] * 5)
    with CaptureQueriesContext(connection) as queries:
        indexing.step(project)
    assert sum('AS "phase_responses"' in each["sql"] for each in queries) == 1
    assert (Fingerprints.objects.count(), queueing.count(Job.SEARCH, project)) == (5, 0)


@pytest.mark.parametrize("seed", range(4))
def test_whatever_changes_during_a_claim_each_text_is_indexed_once(
    api, other_api, project, monkeypatch, seed
):
    monkeypatch.setattr(search, "BATCHES_A_STEP", 2)
    chance, prompts, entries = Random(seed), {}, []

    def change(n):
        other_api.send({"vendi_score": 2})
        kind = chance.choice(["add", "add", "add", "replace", "delete"])
        if kind == "add" or not entries:
            choice = {"vendi_score": 2, "batch_id": f"b{n}"}
            (sent,) = api.send({"id": n, "prompt": f"word{n}", "choice": choice})
            entries.append((f"b{n}", sent["id"]))
            prompts[sent["id"]] = f"word{n}"
            return
        name, uid = entries.pop(chance.randrange(len(entries)))
        if kind == "replace":
            api.send(diverse(id=name, prompt=f"word{n}"))
            prompts[uid] = f"word{n}"
        else:
            store.delete(project, [project.batches.get(uid=uid).pk])
            del prompts[uid]

    for n in range(0, 36, 3):
        change(n)
        with queueing.claim(Job.SEARCH, project, chance.randint(1, 5)) as claim:
            found = texts.first(claim.ids[: chance.randint(0, 5)])
            change(n + 1)
            search.index(claim, found)
        change(n + 2)
    search.catch_up(project)

    uids = dict(project.batches.values_list("pk", "uid"))
    holding = {f"word{n}": search.holding([f"word{n}"]) for n in range(36)}
    assert {uids[pk]: w for w, h in holding.items() for (pk,) in query(h.sql, h.params)} == prompts
    store.delete(project, ids(project))
    assert terms_left() == []
