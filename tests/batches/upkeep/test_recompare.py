import pytest

from dashboard.alerts import engine
from dashboard.batches import queueing, rework, store
from dashboard.batches.identity import hash64
from dashboard.batches.models import Batch
from dashboard.batches.upkeep import recompare, recount
from dashboard.comparers import version
from dashboard.meaning import source
from dashboard.runtime import indexing
from dashboard.work.models import Due, Job
from tests.meaning.endpoint_server import EmbeddingsServer
from tests.meaning.records import SAME, record, score_all
from tests.support.records import ago


@pytest.fixture
def raise_version(monkeypatch):
    def by_one():
        monkeypatch.setattr(version, "VERSION", version.VERSION + 1)
        recompare.start_upgrade()

    return by_one


def walk():
    while recompare.advance_next():
        pass


def test_an_upgrade_says_how_sure_old_batches_are_and_trusts_no_texts_that_are_gone(
    api, project, raise_version
):
    answers = [["0.5", "1/2"], ["0.5", "1/2"], ["0.5", "0.5"]]
    ids = [each["id"] for each in api.send(*({"phase_responses": texts} for texts in answers))]
    with project.writing():
        store.drop_texts(project, [Batch.objects.get(uid=uid).pk for uid in ids[1:]])
    project.batches.update(sure=None, unread=None)
    list(recount.wrong_days(project, repair=True))
    raise_version()
    walk()
    assert [api.get(f"batches/{uid}")["sure"] for uid in ids] == [True, False, True]
    assert not list(recount.wrong_days(project))


def test_raising_the_version_has_old_batches_compared_once_and_quietly(
    api, project, monkeypatch, raise_version
):
    api.send(*({"phase_responses": ["0.5", "1/2"], "timestamp": ago(minutes=n)} for n in range(5)))
    engine.evaluate(project)
    recompare.start_upgrade()
    assert not recompare.running(project).exists()
    project.batches.update(verdict="diverse", ideas=2, idea_of=[0, 1])
    list(recount.wrong_days(project, repair=True))

    monkeypatch.setattr(recompare, "STEP", 2)
    raise_version()
    recompare.advance_next()
    verdicts = [batch["verdict"] for batch in api.get("batches")["results"]]
    assert verdicts == ["converged"] * 2 + ["diverse"] * 3
    progress = recompare.reached(project, Job.UPGRADE)
    recompare.start_upgrade()  # As when the worker is restarted.
    assert recompare.reached(project, Job.UPGRADE) == progress
    walk()
    assert (api.get("summary")["converged"], list(recount.wrong_days(project))) == (5, [])
    assert not any(batch.is_outdated for batch in Batch.objects.all())
    assert queueing.count(Job.ALERTS, project) == 0

    recompare.start(project, Job.UPGRADE)
    monkeypatch.setattr(rework.Rework, "settle", pytest.fail)
    walk()
    assert not recompare.running(project).exists()


def test_a_meaning_score_that_an_upgrade_asks_for_opens_no_alert(
    api, project, settings, raise_version
):
    api.send(record(SAME))
    engine.evaluate(project)
    Due.objects.all().delete()
    project.batches.update(meaning_state=Batch.Meaning.FAILED)
    with EmbeddingsServer() as endpoint:
        settings.MEANING_SOURCE = source.Endpoint(endpoint.url, "counts")
        settings.MEANING_ENABLED = True
        raise_version()
        walk()
        score_all()
    assert (Batch.objects.get().verdict, Due.objects.count()) == ("converged", 0)


def test_fingerprints_of_old_batches_are_no_news_to_the_rules(api, project):
    api.send(record(SAME))
    engine.evaluate(project)
    project.rules.update(kind="repeat", parameters={})
    Due.objects.all().delete()
    recompare.start(project, Job.REINDEX)
    walk()
    indexing.catch_up(project)
    assert (api.get("repeats")["batches"], Due.objects.count()) == (1, 0)


def test_a_prompt_is_one_task_however_its_accents_are_encoded(api, project, raise_version):
    composed, decomposed = "Un caf\u00e9 ?", "Un cafe\u0301 ?"
    api.send(*({"prompt": each, "phase_responses": ["a", "b"]} for each in (composed, decomposed)))
    (task_id,) = {batch["task_id"] for batch in api.get("batches")["results"]}
    # Earlier releases hashed the prompt as it was sent.
    project.batches.filter(content__prompt=decomposed).update(prompt_hash=hash64(decomposed))
    raise_version()
    walk()
    assert len(api.get("batches", task_id=task_id)["results"]) == 2
