"""A backlog drains, however slow its records are for the dashboard."""

import time

import pytest

from diversity.reporter import Reporter, Status
from diversity.reporting.uploader import Pace
from tests.benchmarks.backlog import sql_records
from tests.library.servers import wait_until
from tests.support.server import Server

KB = 1024


@pytest.fixture
def short_pauses(monkeypatch):
    monkeypatch.setattr("diversity.reporting.sender._POLL", 0.005)
    monkeypatch.setattr("diversity.reporting.grade_uploader._RETRY_WHEN_BUSY", 0)


@pytest.fixture
def hurried(monkeypatch, short_pauses):
    monkeypatch.setattr("diversity.reporting.uploader._TIMEOUT", 0.3)
    monkeypatch.setattr("diversity.reporting.uploader.TARGET_SECONDS", 0.25)


def spool_up(spool, records):
    with Reporter(spool_dir=spool) as unconnected:
        for record in records:
            unconnected.report(record)


def numbered(count):
    return [{"id": number, "vendi_score": 2} for number in range(count)]


def request_sizes(count, size, seconds_for):
    pace, sizes = Pace(least_weight=0), []
    for names in pace.requests(f"{n}-a-{size}.json" for n in range(count)):
        pace.answered(names, seconds_for(len(names)))
        sizes.append(len(names))
    return sizes


def test_requests_grow_while_answers_are_quick_up_to_their_limits():
    assert request_sizes(250, 64 * KB, lambda count: 0.01) == [4, 8, 16, 32, 64, 64, 62]
    assert request_sizes(1_200, 100, lambda count: 0.01) == [500, 500, 200]


def test_requests_grow_no_further_than_three_seconds_of_work():
    assert request_sizes(200, 8 * KB, lambda count: count / 16) == [32, 48, 48, 48, 24]


def test_a_dashboard_that_is_slow_at_any_size_does_not_get_tiny_requests():
    assert request_sizes(128, 8 * KB, lambda count: 10) == [32] * 4


@pytest.mark.parametrize("ending", ["silence", None, (504, b""), (502, b""), (524, b"")])
@pytest.mark.parametrize("route", ["batches", "grades"])
def test_a_request_that_timed_out_is_made_smaller(dashboard, spool, hurried, ending, route):
    def too_slow_for_many(request):
        if not request.path.endswith(route) or len(request.records) <= 7:
            return dashboard.respond(request)
        return time.sleep(0.6) if ending == "silence" else ending

    with Reporter(spool_dir=spool) as unconnected:
        for record in numbered(16):
            unconnected.grade(unconnected.report(record), expected=1)
    dashboard.script = [too_slow_for_many] * 999
    with Reporter(dashboard.url, "token", spool) as reporter:
        assert reporter.flush()
    assert set(dashboard.ids) == {grade["source_id"] for grade in dashboard.grades} == {*range(16)}
    sizes = [len(each.records) for each in dashboard.requests if each.path.endswith(route)]
    assert sizes[:2] == [16, 4]


def test_a_record_slower_than_the_timeout_goes_last_and_gets_more_time(dashboard, spool, hurried):
    def slow_on_zero(request):
        time.sleep(0.4 if request.records[0]["id"] == 0 else 0)
        return dashboard.respond(request)

    spool_up(spool, numbered(4))
    dashboard.script = [slow_on_zero] * 99
    with Reporter(dashboard.url, "token", spool) as reporter:
        assert reporter.flush()
    sent = [[record["id"] for record in request.records] for request in dashboard.requests]
    assert sent[:3] == [[0, 1, 2, 3], [0], [1]]
    assert reporter.status() == Status(4, 0, 0, 0)


def test_an_outage_does_not_change_the_order(dashboard, spool, short_pauses):
    spool_up(spool, numbered(20))
    dashboard.script = [(502, b""), None, (503, b"")] * 2
    with Reporter(dashboard.url, "token", spool) as reporter:
        wait_until(lambda: not reporter.status().waiting)
    assert [record["id"] for record in dashboard.received] == list(range(20))


@pytest.mark.slow
def test_two_backlogs_of_sql_drain_while_another_project_is_served(tmp_path, caplog):
    spools = [tmp_path / "one", tmp_path / "two"]
    for seed, spool in enumerate(spools):
        spool_up(spool, sql_records(500, 8, seed))
    caplog.clear()
    with Server(tmp_path) as server:
        other = {"Authorization": f"Bearer {server.manage('create_token', '--project', 'other')}"}
        large = b'{"vendi_score": 2}' + b" " * 2_000_000
        reporters = [Reporter(server.url, server.token, spool) for spool in spools]
        deadline = time.monotonic() + 900
        while not all(reporter.flush(timeout=1) for reporter in reporters):
            assert server.request("POST", "/api/v1/batches", large, other).status == 200
            assert time.monotonic() < deadline
        assert all(reporter.close() for reporter in reporters)
        assert server.api("summary")["batches"] == 1_000
    assert caplog.text == ""


@pytest.mark.slow
def test_a_record_gets_through_a_timeout_that_cannot_grow(tmp_path, spool, monkeypatch, caplog):
    """As behind a proxy: comparing this record takes several times as long as anyone waits."""
    monkeypatch.setattr("diversity.reporting.uploader._TIMEOUT", 0.25)
    monkeypatch.setattr("diversity.reporting.uploader._MOST_DOUBLINGS", 0)
    (record,) = sql_records(1, 768, 0)
    queries = record["phase_responses"]
    record["phase_responses"] = ["\n".join(queries[n::64]) for n in range(64)]
    with Server(tmp_path) as server, Reporter(server.url, server.token, spool) as reporter:
        reporter.report(record)
        assert reporter.flush(timeout=120)
        assert [batch["compared_by"] for batch in server.api("batches")["results"]] == ["code"]
    assert "timed out" in caplog.text
