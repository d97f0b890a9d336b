import gzip
import json
import threading

import pytest

from dashboard.api import admission
from dashboard.common.errors import Busy
from dashboard.common.limits import REQUEST_BYTES
from tests.support.records import diverse
from tests.support.server import eventually

LARGE = admission.LARGE_BYTES


@pytest.fixture
def limiter(monkeypatch):
    monkeypatch.setattr(admission, "limiter", admission.Limiter())
    return admission.limiter


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_large_request_without_room_gets_503_and_stores_nothing(api, limiter, monkeypatch, pack):
    monkeypatch.setattr(admission, "PATIENCE_SECONDS", 0)
    body = pack(json.dumps(diverse(id="large")).encode() + b" " * LARGE)
    with limiter.admit(1, REQUEST_BYTES):
        refused = api.post(body)
        api.send(diverse(id="small"))
    assert (refused.status_code, refused["Retry-After"]) == (503, "2")
    assert [batch["source_id"] for batch in api.get("batches")["results"]] == ["small"]
    assert [api.post(body).status_code for _ in range(3)] == [200] * 3


def test_those_who_wait_enter_in_order_and_one_too_many_is_turned_away(limiter, monkeypatch):
    monkeypatch.setattr(admission, "MOST_WAITING", 2)
    entered = []

    def enter(size):
        with limiter.admit(1, size):
            entered.append(size)

    threads = [threading.Thread(target=enter, args=[size]) for size in (REQUEST_BYTES, LARGE)]
    with limiter.admit(1, LARGE):
        for count, thread in enumerate(threads, 1):
            thread.start()
            eventually(lambda count=count: len(limiter._line) == count)
        with pytest.raises(Busy):
            enter(LARGE)
        assert entered == []
    for thread in threads:
        thread.join()
    assert entered == [REQUEST_BYTES, LARGE]


def line_up(limiter, entered, *requests):
    """Start the requests in order, each once the one before it waits."""

    def enter(project, size):
        with limiter.admit(project, size):
            entered.append(project)

    threads = [threading.Thread(target=enter, args=request) for request in requests]
    for count, thread in enumerate(threads, 1):
        thread.start()
        eventually(lambda count=count: len(limiter._line) == count)
    return threads


def test_a_project_with_slow_requests_leaves_a_place_for_another(limiter):
    entered = []
    with limiter.admit(1, LARGE), limiter.admit(1, LARGE):
        threads = line_up(limiter, entered, *[(1, LARGE)] * 6)
        with pytest.raises(Busy), limiter.admit(1, LARGE):
            pass
        with limiter.admit(2, LARGE):
            assert entered == []
    for thread in threads:
        thread.join()
    assert entered == [1] * 6


def test_projects_take_turns(limiter):
    entered = []
    with limiter.admit(1, REQUEST_BYTES):
        threads = line_up(limiter, entered, *[(n, REQUEST_BYTES) for n in (1, 1, 1, 2, 2, 3)])
    for thread in threads:
        thread.join()
    assert entered == [1, 2, 3, 1, 2, 1]
