"""Grades through the reporter."""

import json
import math
import time

import numpy as np
import pytest

from diversity.reporter import Reporter, Status
from tests.library.servers import run_code, wait_until


def batch(batch_id):
    return {"id": batch_id, "phase_responses": ["1", "2"]}


def routes(dashboard):
    return [request.path.rpartition("/")[2] for request in dashboard.requests]


def spool_graded(spool, *ids):
    with Reporter(spool_dir=spool) as unconnected:
        for batch_id in ids:
            unconnected.grade(unconnected.report(batch(batch_id)), correct=[True, False])


@pytest.mark.parametrize("path", ["/div", "/div/api/v1/batches"])
def test_a_grade_follows_its_batch(dashboard, spool, path):
    with Reporter(dashboard.url + path, "token", spool) as reporter:
        batch_id = reporter.report({"phase_responses": ["1", "2"]})
        reporter.grade(batch_id, correct=np.array([True, False]), reward=(0.5, math.nan))
        assert reporter.flush()
    grade = {"source_id": dashboard.ids[0], "correct": [True, False], "reward": [0.5, None]}
    assert dashboard.grades == [grade]
    assert [r.path for r in dashboard.requests] == ["/div/api/v1/batches", "/div/api/v1/grades"]
    assert reporter.status() == Status(2, 0, 0, 0)


def test_a_grade_from_another_process_waits_while_its_batch_cannot_be_stored(dashboard, spool):
    with Reporter(spool_dir=spool) as unconnected:
        unconnected.report(batch("a"))
    code = """
        import sys
        from diversity.reporter import Reporter
        Reporter(spool_dir=sys.argv[1]).grade("a", expected=1)
    """
    assert run_code(code, spool).returncode == 0
    dashboard.script = [(503, {})]
    with Reporter(dashboard.url, "token", spool) as reporter:
        assert reporter.flush()
    assert routes(dashboard) == ["batches", "batches", "grades"]


def test_after_a_refused_token_a_grade_waits_for_its_batch_and_holds_up_no_other(dashboard, spool):
    spool_graded(spool, "a")
    dashboard.script = [(401, {"error": "no such token"})]
    with Reporter(dashboard.url, "token", spool) as reporter:
        assert not reporter.flush()
        reporter.grade(reporter.report(batch("b")), expected="2")
        wait_until(lambda: dashboard.grades)
    assert routes(dashboard) == ["batches", "batches", "grades"]
    assert len(dashboard.requests[-1].records) == 1
    with Reporter(dashboard.url, "token", spool) as reporter:
        assert reporter.flush()
    assert [grade["source_id"] for grade in dashboard.grades] == ["b", "a"]


@pytest.mark.parametrize("status", [404, 401, 500, 503])
def test_grades_that_are_not_taken_hold_up_no_batch(dashboard, spool, status):
    spool_graded(spool, "a")
    dashboard.refuses_grades = (status, {}, {"Retry-After": 300})
    with Reporter(dashboard.url, "token", spool) as reporter:
        wait_until(lambda: "grades" in routes(dashboard))
        reporter.report(batch("b"))
        wait_until(lambda: dashboard.ids == ["a", "b"])
        assert not reporter.flush(timeout=1)
        reporter.close(timeout=0)
    dashboard.refuses_grades = None
    with Reporter(dashboard.url, "token", spool) as reporter:
        assert reporter.flush()
    assert len(dashboard.grades) == 1


def test_grades_of_a_batch_from_another_spool_wait_and_keep_their_order(dashboard, spool, caplog):
    with Reporter(dashboard.url, "token", spool) as reporter:
        reporter.grade("a", expected="old")
        assert not reporter.flush()
        assert "no batch with the id 'a'" in caplog.text
        dashboard.received.append(batch("a"))
        reporter.grade("a", expected="new")
        wait_until(lambda: not reporter.status().waiting)
    assert [grade["expected"] for grade in dashboard.grades] == ["old", "new"]


def test_a_grade_whose_batch_never_comes_is_set_aside_after_a_day(dashboard, spool, monkeypatch):
    with monkeypatch.context() as yesterday, Reporter(spool_dir=spool) as unconnected:
        long_ago = time.time_ns() - 25 * 3600 * 10**9
        yesterday.setattr(time, "time_ns", lambda: long_ago)
        unconnected.grade("typo", expected="1")
    spool_graded(spool, "a")
    with Reporter(dashboard.url, "token", spool) as reporter:
        assert reporter.flush()
    (kept,) = (spool / "rejected-grades").iterdir()
    assert json.loads(kept.read_text())["source_id"] == "typo"
    assert reporter.status() == Status(2, 1, 0, 0)


def test_a_damaged_grade_costs_no_other(dashboard, spool):
    spool_graded(spool, "a", "b")
    min((spool / "grades").iterdir()).write_bytes(b"")
    with Reporter(dashboard.url, "token", spool) as reporter:
        assert reporter.flush()
    assert reporter.status() == Status(3, 1, 0, 0)


def test_the_expected_answer_is_as_private_as_any_text(spool):
    with Reporter(spool_dir=spool, include_text=False) as reporter:
        reporter.grade("a", expected="secret", correct=[True, True])
    with Reporter(spool_dir=spool, redact=lambda text: "x") as reporter:
        reporter.grade("b", expected=["secret", 42])
    assert [json.loads(path.read_text()) for path in sorted((spool / "grades").iterdir())] == [
        {"source_id": "a", "correct": [True, True]},
        {"source_id": "b", "expected": ["x", "x"]},
    ]


@pytest.mark.parametrize(
    ("batch_id", "grade", "cause"),
    [
        (None, {"expected": 1}, "needs the id"),
        ("a", {}, "needs correct"),
        ("a", {"correct": True}, "must be lists"),
    ],
)
def test_a_bad_grade_is_logged_and_never_raises(spool, caplog, batch_id, grade, cause):
    with Reporter(spool_dir=spool) as reporter:
        reporter.grade(batch_id, **grade)
    assert cause in caplog.text
    assert reporter.status() == Status(0, 0, 1, 0)
