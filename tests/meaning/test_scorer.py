"""Threads and workers that score at once. The endpoint holds back requests, so nothing is timed."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from dashboard.batches.models import Batch
from dashboard.batches.upkeep import recount
from dashboard.meaning import backlog
from dashboard.meaning.models import ScorerStatus
from dashboard.meaning.scorer import Scorer
from dashboard.runtime.worker import TASKS
from dashboard.work import queue
from dashboard.work.models import Job
from tests.meaning.records import SAME, record, score_all
from tests.support.server import eventually

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("scoring_on")]

(THREADS,) = [task.threads for task in TASKS if task.name == "meaning"]


def slow_records(count, sender="one"):
    return [
        record(
            [f"SLOW plan {number} of {sender} is to walk.", f"Swim far, says {sender} {number}."]
        )
        for number in range(count)
    ]


def pending(api):
    return api.get("summary")["meaning_pending"]


def closing(action, *arguments):
    try:
        return action(*arguments)
    finally:
        connection.close()


@pytest.fixture
def start_step(endpoint):
    """Starts a step in a thread, and returns once it has ended or the endpoint holds it back."""
    endpoint.goes_on.clear()

    def start(scorer):
        held = endpoint.held
        step = pool.submit(closing, scorer.step)
        eventually(lambda: step.done() or endpoint.held > held)
        return step

    with ThreadPoolExecutor(2 * THREADS) as pool:
        yield start
        endpoint.goes_on.set()


def test_a_project_is_scored_while_anothers_batches_are_under_way(api, other_api, start_step):
    api.send(*slow_records(10))
    scorer = Scorer()
    steps = [start_step(scorer) for _ in range(THREADS)]
    assert sum(not step.done() for step in steps) == 2 < THREADS

    other_api.send(record(SAME))
    assert start_step(scorer).result()
    assert (pending(api), other_api.get("summary")["converged"]) == (10, 1)


def test_two_busy_projects_hold_one_thread_each(api, other_api, start_step, endpoint):
    scorer = Scorer()
    for sender in (api, other_api):
        sender.send(*slow_records(5, sender.token))
    projects = queue.projects_with(Job.MEANING)
    with pytest.MonkeyPatch.context() as patch:
        for order in (projects, projects[::-1]):
            patch.setattr(queue, "projects_with", lambda job, order=order: order)
            start_step(scorer)
    assert start_step(scorer).result() is False
    assert endpoint.held == 2


def test_one_thread_gives_each_project_a_turn_before_any_gets_a_second(api, other_api, monkeypatch):
    monkeypatch.setattr(backlog, "TURN_SECONDS", 0)
    api.send(*slow_records(5))
    other_api.send(record(SAME))
    Scorer().step()
    assert (pending(api), pending(other_api)) == (4, 0)


def test_a_worker_leaves_slow_batches_for_a_second_one(api, start_step, endpoint, monkeypatch):
    monkeypatch.setattr(backlog, "TURN_SECONDS", 0)
    api.send(*slow_records(4))
    workers = [Scorer(), Scorer()]
    steps = [start_step(worker) for worker in workers * 2]
    assert endpoint.held == 4

    endpoint.goes_on.set()
    assert all(step.result() for step in steps)
    assert (pending(api), len(endpoint.texts)) == (0, 8)


def test_workers_and_their_threads_score_no_batch_twice(api, project, monkeypatch):
    sent = api.send(*slow_records(40))
    scored, real = [], backlog.score

    def noting(method, each):
        scored.append(each.batch.uid)
        real(method, each)

    monkeypatch.setattr(backlog, "score", noting)
    with ThreadPoolExecutor(2 * THREADS) as pool:
        list(pool.map(lambda worker: closing(score_all, worker), [Scorer(), Scorer()] * THREADS))
    assert Counter(scored) == Counter(result["id"] for result in sent)
    assert Batch.objects.filter(meaning_state=Batch.Meaning.SCORED).count() == 40
    assert list(recount.wrong_days(project)) == []


def test_threads_that_meet_one_outage_pause_once(api, start_step, endpoint, monkeypatch):
    now = timezone.now() + timedelta(seconds=5)
    api.send(*slow_records(2))
    monkeypatch.setattr(timezone, "now", lambda: now)
    endpoint.status, scorer = 401, Scorer()
    steps = [start_step(scorer), start_step(scorer)]
    endpoint.goes_on.set()
    assert [step.result() for step in steps] == [False, False]
    status = ScorerStatus.objects.get()
    assert (status.retry_at - now, "HTTP 401" in status.problem) == (timedelta(seconds=2), True)
