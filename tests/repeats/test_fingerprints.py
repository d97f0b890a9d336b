import time

import pytest
from django.utils import timezone

from dashboard.batches import drafts, store
from dashboard.batches.upkeep import project_deletion, recompare, retention
from dashboard.repeats import fingerprints
from dashboard.repeats.models import Fingerprints
from dashboard.runtime import indexing
from dashboard.runtime.demo import sums
from dashboard.work import queue
from dashboard.work.models import Due, Job
from tests.repeats.conftest import GIVING_UP, GIVING_UP_AGAIN, counts, record, repeats_of
from tests.support.records import ago


def test_an_answer_is_known_again_in_a_later_step(api, project):
    for number, answer in enumerate([GIVING_UP, GIVING_UP_AGAIN, GIVING_UP_AGAIN]):
        api.send(record(number, answer))
        assert indexing.step(project)
    assert counts(repeats_of(api)) == [(3, 3, 3)]


def test_the_demo_s_collapsing_run_gives_one_answer_up(api, project):
    records = [r for r in sums.training_records(int(time.time())) if r.extra["step"] % 5 == 0]
    store.save(project, [drafts.draft(project, each, timezone.now()) for each in records])
    answers = [phase.response for each in records for phase in each.phases]
    first = repeats_of(api)["results"][0]
    assert first["text"] in sums.GIVING_UP
    assert first["responses"] == sum(answer in sums.GIVING_UP for answer in answers)


def test_two_workers_at_once_give_one_answer_one_id(api, project, monkeypatch):
    api.send(record(1, GIVING_UP), record(2, GIVING_UP_AGAIN))
    monkeypatch.setattr(indexing, "BATCHES_A_STEP", 1)
    rows = fingerprints._rows

    def overtaken(*arguments):
        monkeypatch.setattr(fingerprints, "_rows", rows)
        assert indexing.step(project)
        return rows(*arguments)

    monkeypatch.setattr(fingerprints, "_rows", overtaken)
    indexing.step(project)
    assert counts(repeats_of(api)) == [(2, 2, 2)]


def test_a_batch_deleted_during_a_step_leaves_nothing(api, project, monkeypatch):
    api.send(record(1, GIVING_UP))
    rows = fingerprints._rows

    def deleted(*arguments):
        store.delete(project, [project.batches.get().pk])
        return rows(*arguments)

    monkeypatch.setattr(fingerprints, "_rows", deleted)
    indexing.step(project)
    assert not Fingerprints.objects.exists()


@pytest.mark.parametrize("remove", [store.delete, store.drop_texts])
def test_fingerprints_and_samples_go_with_the_texts(api, project, remove):
    api.send(record(0, GIVING_UP), record(1, GIVING_UP_AGAIN), record(2, GIVING_UP_AGAIN))
    assert repeats_of(api)["results"][0]["text"] == GIVING_UP
    remove(project, [project.batches.earliest("pk").pk])
    found = repeats_of(api)
    assert (counts(found), found["pending"], Fingerprints.objects.count()) == ([(2, 2, 2)], 0, 2)
    assert found["results"][0]["text"] == GIVING_UP_AGAIN


@pytest.mark.parametrize("how", ["retention", "erasure"])
def test_retention_and_deleting_a_project_leave_none(api, project, how):
    api.send(*(record(n, GIVING_UP, timestamp=ago(days=9)) for n in range(3)))
    assert counts(repeats_of(api)) == [(3, 3, 3)]
    if how == "retention":
        retention.configure(project, 1, None)
    else:
        project_deletion.delete_project(project)
    for _ in range(20):
        if Fingerprints.objects.exists():
            retention.advance_next()
    assert not Fingerprints.objects.exists()


def test_batches_from_before_the_upgrade_are_pending_until_the_worker_has_them(
    api, project, monkeypatch
):
    api.send(*(record(n, GIVING_UP) for n in range(5)))
    Due.objects.all().delete()
    queue.add(Job.REINDEX, project)
    api.send(record(5, GIVING_UP))
    assert repeats_of(api)["pending"] == 5
    monkeypatch.setattr(recompare, "STEP", 2)
    while recompare.advance_next() or indexing.step(project):
        pass
    found = repeats_of(api)
    assert (found["pending"], counts(found)) == (0, [(6, 6, 6)])
    assert not Due.objects.filter(job__in=[Job.REINDEX, Job.REPEATS]).exists()
