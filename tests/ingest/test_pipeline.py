from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from dashboard.batches import queueing, search
from dashboard.batches.models import Batch
from dashboard.ingest import group_commit, pipeline
from dashboard.ingest.items import Item
from dashboard.projects.models import Project
from dashboard.runtime import indexing
from dashboard.work.models import Job
from tests.support.records import diverse
from tests.support.server import eventually


def unindexed():
    return queueing.count(Job.SEARCH, Project.objects.get())


def test_a_request_split_over_transactions_keeps_its_order_and_results(api, project, monkeypatch):
    monkeypatch.setattr(pipeline, "LABELS_A_TRANSACTION", 6)
    sent = [diverse(id=1), {}, diverse(id=2), diverse(id=1), diverse(id=3), diverse(id=4)]
    statuses = [result["status"] for result in api.post(sent).json()["results"]]
    assert statuses == ["created", "rejected", "created", "duplicate", "created", "created"]
    assert [batch["source_id"] for batch in api.get("batches")["results"]] == list("4321")
    project.refresh_from_db()
    assert project.revision == 3


@pytest.fixture
def send_together(transactional_db, project, monkeypatch):
    """Send records from a thread each, while a write seems under way, so that all of them wait."""
    monkeypatch.setitem(group_commit._lines, project.pk, line := group_commit._Line())

    def send(record):
        try:
            return pipeline.ingest(project, [Item(record)])[0]
        finally:
            connection.close()

    def together(*records):
        eventually(lambda: not line._has_writer)
        line._has_writer = True
        with ThreadPoolExecutor(len(records)) as pool:
            sent = []
            for record in records:
                sent.append(pool.submit(send, record))
                eventually(lambda: len(line._waiting) == len(sent))
            line._hand_over()
        return sent

    return together


def test_waiting_requests_share_a_transaction_and_get_their_own_results(send_together, project):
    sent = send_together(diverse(id=1), diverse(id=1), diverse(id=1, domain="x"), diverse(id=2))
    outcomes = [each.result() for each in sent]
    assert [each.status for each in outcomes] == ["created", "duplicate", "rejected", "created"]
    assert Batch.objects.get(uid=outcomes[3].uid).source_id == "2"
    project.refresh_from_db()
    assert project.revision == 1


def test_a_failed_transaction_acknowledges_none_of_its_requests(send_together, monkeypatch):
    def full_disk(*_, **__):
        raise OperationalError("database or disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(queueing, "add_new", full_disk)
        sent = send_together(diverse(id=1), diverse(id=2))
    assert [type(each.exception()) for each in sent] == [OperationalError] * 2
    assert not Batch.objects.exists()
    assert send_together(diverse(id=1))[0].result().status == "created"


@pytest.mark.parametrize(("ages", "left"), [((5, 0), 2), ((5, 2), 0), ((11, 0), 0)])
def test_the_search_index_waits_only_for_a_short_burst(api, monkeypatch, ages, left):
    sent = api.send(diverse(), diverse())
    now = timezone.now()
    for result, age in zip(sent, ages, strict=True):
        Batch.objects.filter(uid=result["id"]).update(received_at=now - timedelta(seconds=age))
    monkeypatch.setattr(timezone, "now", lambda: now)
    indexing.index_next()
    assert unindexed() == left
    assert len(api.get("batches", q="pointers")["results"]) == 2


def test_bulk_ingest_never_gets_far_ahead_of_the_search_index(api, monkeypatch):
    monkeypatch.setattr(search, "MOST_WAITING", 30)
    monkeypatch.setattr(search, "BATCHES_A_STEP", 10)
    api.send(*[diverse()] * 75)
    assert unindexed() == 25
