"""A request that comes again, because its sender gave up on the first try."""

import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest
from django.db import connection

from dashboard import comparers
from dashboard.batches import late_grades
from dashboard.comparers import scoring
from dashboard.ingest import grades, group_commit, overlapping_requests, pipeline
from dashboard.ingest.items import Item
from tests.support.server import eventually

MANY = group_commit.SMALL_RECORDS + 1


def records(ids):
    return [{"id": n, "phase_responses": [f"first {n}", f"second {n}"]} for n in ids]


@pytest.fixture
def compared(monkeypatch):
    """The first answer of each batch that was compared."""
    seen, compare = [], comparers.compare
    monkeypatch.setattr(comparers, "compare", lambda a: seen.append(a.texts[0]) or compare(a))
    return seen


def overlapping(monkeypatch, module, name, first, second):
    """Start `second` while `first` is held up in a function, and return the results of both."""
    function, entered, go_on = getattr(module, name), threading.Event(), threading.Event()

    def slow(*arguments):
        if not entered.is_set():
            entered.set()
            go_on.wait(20)
        return function(*arguments)

    def run(action):
        try:
            return [outcome.status for outcome in action()]
        finally:
            connection.close()

    monkeypatch.setattr(module, name, slow)
    with ThreadPoolExecutor(2) as pool:
        earlier = pool.submit(run, first)
        assert entered.wait(20)
        later = pool.submit(run, second)
        eventually(lambda: later.done() or len(overlapping_requests._requests) == 2)
        go_on.set()
    return earlier.result(), later.result()


def test_only_what_is_new_is_compared_again(api, compared):
    first = api.send(*records(range(MANY)))
    compared.clear()
    changed = {"id": 0, "phase_responses": ["other", "answers"]}
    results = api.post([changed, *records(range(1, MANY + 1))]).json()["results"]
    assert [r["status"] for r in results] == ["rejected", *["duplicate"] * (MANY - 1), "created"]
    assert results[1:-1] == [result | {"status": "duplicate"} for result in first[1:]]
    assert compared == [f"first {MANY}"]


@pytest.mark.parametrize("count", [1, MANY])
@pytest.mark.parametrize("identity", ["id", "timestamp", "key"])
def test_a_duplicate_is_not_scored_and_a_new_record_only_once(api, monkeypatch, identity, count):
    monkeypatch.setattr(scoring, "wording_matrix", scored := Mock(wraps=scoring.wording_matrix))
    sent = [{"phase_responses": [f"<think>{n}</think> a", "b"]} for n in range(count)]
    if identity != "key":
        sent = [record | {identity: 1_700_000_000 + n} for n, record in enumerate(sent)]
    for outcome in ("created", "duplicates"):
        assert api.post(sent, **{"Idempotency-Key": "k"}).json()[outcome] == count
        assert scored.call_count == count


def test_a_retry_waits_for_its_first_try_and_repeats_none_of_its_work(
    transactional_db, project, compared, monkeypatch
):
    def send(count):
        return lambda: pipeline.ingest(project, [Item(each) for each in records(range(count))])

    statuses = overlapping(monkeypatch, comparers, "compare", send(2 * MANY), send(MANY))
    assert statuses == (["created"] * 2 * MANY, ["duplicate"] * MANY)
    assert len(compared) == 2 * MANY


def test_a_slow_grade_does_not_replace_a_newer_one(transactional_db, project, api, monkeypatch):
    def grade(correct):
        return lambda: grades.ingest(project, [Item({"source_id": 1, "correct": [correct] * 2})])

    api.send(*records([1]))
    overlapping(monkeypatch, late_grades, "apply", grade(False), grade(True))
    assert api.get("batches")["results"][0]["grade"] == "all_right"
