import dataclasses
import json
import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pytest

from diversity.isolated_reasoning import run_isolated_phases
from diversity.reporter import Reporter, Status
from tests.library.servers import wait_until


def report_many(reporter, ids, **fields):
    for number in ids:
        reporter.report({"id": number, "vendi_score": 2.0, **fields})


def deliver(dashboard, spool, ids, **fields):
    """Spool first, so that the first request holds every record."""
    with Reporter(spool_dir=spool) as unconnected:
        report_many(unconnected, ids, **fields)
    with Reporter(dashboard.url, "token", spool) as reporter:
        assert reporter.flush()
    return reporter.status()


def shelved(spool, shelf):
    return [json.loads(path.read_text())["id"] for path in sorted((spool / shelf).iterdir())]


def test_records_go_in_gzipped_bulk_and_in_order(dashboard, spool):
    assert deliver(dashboard, spool, range(600)) == Status(600, 0, 0, 0)
    assert [record["id"] for record in dashboard.received] == list(range(600))
    assert [len(request.records) for request in dashboard.requests] == [500, 100]
    assert dashboard.requests[0].headers["Content-Encoding"] == "gzip"


@pytest.mark.parametrize("path", ["/div", "/div/", "/div/api/v1/batches"])
def test_the_environment_gives_the_token_and_an_address_with_a_sub_path(
    dashboard, monkeypatch, path
):
    monkeypatch.setenv("DIVERSITY_URL", dashboard.url + path)
    monkeypatch.setenv("DIVERSITY_TOKEN", " token\n")
    with Reporter() as reporter:
        report_many(reporter, [1])
    (request,) = dashboard.requests
    assert request.path == "/div/api/v1/batches"
    assert request.headers["Authorization"] == "Bearer token"


def test_equal_records_get_their_own_id_and_time_unasked_and_unflushed(dashboard, spool):
    record = {"vendi_score": 1.0}
    state = random.getstate()
    with Reporter(dashboard.url, "token", spool) as reporter:
        reporter.report(record)
        reporter.report(record)
        wait_until(lambda: len(dashboard.received) == 2)
    assert len(set(dashboard.ids)) == 2
    assert datetime.fromisoformat(dashboard.received[0]["timestamp"]).tzinfo == UTC
    assert record == {"vendi_score": 1.0}
    assert random.getstate() == state


@pytest.mark.parametrize("convert", [lambda result: result, dataclasses.asdict])
def test_an_isolation_result_is_sent_in_the_canonical_shape(dashboard, spool, convert):
    result = run_isolated_phases("t", ["a", "b"], {"k": "v"}, lambda student, *_: student * 3)
    with Reporter(dashboard.url, "token", spool) as reporter:
        reporter.report(convert(result))
    (record,) = dashboard.received
    assert (record["mode"], record["response"], record["vendi_score"]) == ("isolated", "aaa", 2)
    phase = record["phase_responses"][1]
    assert (phase["student"], phase["response"], phase["context_blocks"]) == (
        "b",
        "bbb",
        {"k": "v"},
    )


def test_odd_values_do_not_cost_the_record(dashboard, spool):
    loop = []
    loop.append(loop)
    odd = {
        "vendi_score": np.float32(2.5),
        "collapsed": np.False_,
        "timestamp": datetime(2026, 1, 2, tzinfo=UTC),
        "prompt": "x\ud83e\0",
        "extra": {(1, 2): {3}, "loop": loop, "ratio": float("inf")},
    }
    deliver(dashboard, spool, [1], **odd)
    assert dashboard.received == [
        {
            "id": 1,
            "vendi_score": 2.5,
            "collapsed": False,
            "timestamp": "2026-01-02T00:00:00+00:00",
            "prompt": "x\ud83e\0",
            "extra": {"(1, 2)": [3], "loop": ["(circular reference)"], "ratio": "inf"},
        }
    ]


@pytest.mark.parametrize("record", [None, "text", [1], object()])
def test_what_is_no_record_is_logged_not_raised(spool, caplog, record):
    with Reporter(spool_dir=spool) as reporter:
        reporter.report(record)
    assert "must be a dict or a dataclass" in caplog.text
    assert reporter.status() == Status(0, 0, 1, 0)


def test_a_malformed_address_is_logged_and_records_wait(spool, caplog):
    with Reporter("localhost:8000", "token", spool) as reporter:
        report_many(reporter, [1])
        assert not reporter.flush()
    assert "Check DIVERSITY_URL" in caplog.text
    assert shelved(spool, "pending") == [1]


@pytest.mark.parametrize("good", [[], [2]])
def test_a_rejected_record_is_logged_with_the_reason_and_kept(dashboard, spool, caplog, good):
    with Reporter(spool_dir=spool) as unconnected:
        report_many(unconnected, [1], vendi_score=-1)
    assert deliver(dashboard, spool, good) == Status(len(good), 1, 0, 0)
    assert "vendi_score: -1 is not a score" in caplog.text
    assert (dashboard.ids, shelved(spool, "rejected")) == (good, [1])


@pytest.mark.parametrize("status", [401, 403])
def test_a_bad_token_keeps_records_for_the_next_reporter(dashboard, spool, caplog, status):
    dashboard.script = [(status, {"error": "This token was revoked."})]
    assert deliver(dashboard, spool, [1, 2]) == Status(0, 2, 0, 0)
    assert "This token was revoked." in caplog.text
    assert len(dashboard.requests) == 1
    assert Reporter(dashboard.url, "better", spool).close()
    assert dashboard.ids == [1, 2]


@pytest.mark.parametrize("status", [400, 413])
def test_a_refused_request_is_split_down_to_the_record_at_fault(dashboard, spool, caplog, status):
    def refuse_five(request):
        is_bad = any(record["id"] == 5 for record in request.records)
        return (status, {"error": "over the limit"}) if is_bad else dashboard.respond(request)

    dashboard.script = [refuse_five] * 99
    deliver(dashboard, spool, range(8))
    assert (dashboard.ids, shelved(spool, "rejected")) == ([0, 1, 2, 3, 4, 6, 7], [5])
    assert "over the limit" in caplog.text


@pytest.mark.parametrize(
    "fault",
    [
        None,
        (502, b""),
        (404, b"<html>"),
        (200, b"<html>Sign in</html>"),
        (200, {"results": []}),
        (302, b"", {"Location": "/login"}),
    ],
)
def test_an_answer_that_proves_nothing_is_retried(dashboard, spool, fault):
    dashboard.script = [fault]
    deliver(dashboard, spool, [1])
    first, second = dashboard.requests
    assert (second.path, second.records) == (first.path, first.records)
    assert dashboard.ids == [1]


def test_retry_after_holds_even_against_a_flush(dashboard, spool):
    dashboard.script = [(503, {"error": "busy"}, {"Retry-After": 1})]
    deliver(dashboard, spool, [1])
    first, second = dashboard.requests
    assert second.at - first.at >= 1


def test_a_record_that_crashes_the_server_does_not_block_the_rest(dashboard, spool, monkeypatch):
    def crash_on_zero(request):
        return (500, b"") if request.records[0]["id"] == 0 else dashboard.respond(request)

    monkeypatch.setattr("diversity.reporting.sender._POLL", 0.01)
    dashboard.script = [crash_on_zero] * 99
    reporter = Reporter(dashboard.url, "token", spool)
    report_many(reporter, range(4))
    wait_until(lambda: reporter.status().waiting == 1)
    assert not reporter.close(timeout=0)
    assert (dashboard.ids, shelved(spool, "pending")) == ([1, 2, 3], [0])


def test_records_outlast_an_outage(offline, spool):
    with Reporter(offline.url, "token", spool) as reporter:
        report_many(reporter, range(5))
        assert not reporter.flush(timeout=0.1)
        offline.start()
        assert reporter.flush()
    assert offline.ids == list(range(5))


def test_reporting_goes_on_while_the_server_hangs(dashboard, spool):
    release = threading.Event()
    dashboard.script = [lambda request: release.wait(30) and dashboard.respond(request)]
    with Reporter(dashboard.url, "token", spool) as reporter:
        report_many(reporter, [0])
        wait_until(lambda: dashboard.requests)
        report_many(reporter, [1, 2])
        assert dashboard.received == []
        release.set()
    assert dashboard.ids == [0, 1, 2]


def test_threads_and_reporters_share_a_spool_and_send_each_record_once(dashboard, spool):
    def work(first):
        report_many(reporters[first % 2], range(first, 400, 4))
        return reporters[first % 2].flush()

    reporters = [Reporter(dashboard.url, "token", spool) for _ in range(2)]
    with reporters[0], reporters[1], ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(4)))
    assert dashboard.ids == list(range(400))


def test_a_full_spool_drops_the_oldest_and_says_so(spool, caplog):
    with Reporter(spool_dir=spool, max_spool_bytes=10 * 4096) as reporter:
        report_many(reporter, range(25))
        report_many(reporter, [99], prompt="x" * 50_000)
    assert shelved(spool, "pending") == list(range(15, 25))
    assert reporter.status().dropped == 16
    assert "reached its cap" in caplog.text


def test_a_damaged_file_costs_no_other_record_and_a_strangers_is_left(dashboard, spool):
    with Reporter(spool_dir=spool) as unconnected:
        report_many(unconnected, [1, 2])
    min((spool / "pending").iterdir()).write_bytes(b"")
    (spool / "pending" / "notes.json").write_text("{}")
    assert deliver(dashboard, spool, []) == Status(1, 1, 0, 0)
    assert dashboard.ids == [2]
    assert (spool / "pending" / "notes.json").exists()


def test_records_still_arrive_when_the_spool_cannot_be_written(dashboard, spool, caplog):
    spool.write_text("a file in the way")
    with Reporter(dashboard.url, "token", spool) as reporter:
        report_many(reporter, [1, 2])
    assert dashboard.ids == [1, 2]
    assert "records wait in memory" in caplog.text


def test_a_deleted_spool_is_made_again(spool):
    with Reporter(spool_dir=spool) as reporter:
        report_many(reporter, [1])
        shutil.rmtree(spool)
        report_many(reporter, [2])
    assert shelved(spool, "pending") == [2]


def test_default_spools_keep_projects_apart(offline):
    with Reporter(offline.url, "one") as first, Reporter(offline.url, "two") as second:
        report_many(first, [1])
        assert (first.status().waiting, second.status().waiting) == (1, 0)
    with Reporter(f"{offline.url}/", "one") as later:
        assert later.status().waiting == 1
