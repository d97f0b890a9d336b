"""The reporter across exits, forks and kills, each in a real process."""

import os
import signal
import textwrap
import threading
import time

import pytest

from diversity.reporter import Reporter
from tests.library.servers import run_code

PRELUDE = """
import multiprocessing, os, signal, sys, time
from diversity.reporter import Reporter
reporter = Reporter(sys.argv[1], "token", sys.argv[2])
def report(*bounds):
    for number in range(*bounds):
        reporter.report({"id": number, "vendi_score": 2.0})
"""
posix = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and signals")


def harness(code, server, spool):
    return run_code(PRELUDE + textwrap.dedent(code), server.url, spool)


def test_an_exit_sends_what_was_reported(dashboard, spool):
    result = harness("report(100)", dashboard, spool)
    assert (result.returncode, result.stderr) == (0, "")
    assert dashboard.ids == list(range(100))


@pytest.mark.parametrize(
    "ending", ["pass", pytest.param("os.kill(os.getpid(), signal.SIGKILL)", marks=posix)]
)
def test_after_an_exit_or_a_kill_the_next_reporter_sends_each_record_once(offline, spool, ending):
    result = harness(f"report(100); {ending}", offline, spool)
    assert "Traceback" not in result.stderr
    offline.start()
    for _ in range(2):
        assert Reporter(offline.url, "token", spool).close()
    assert offline.ids == list(range(100))


def test_an_exit_waits_while_a_busy_dashboard_keeps_taking_records(dashboard, spool):
    dashboard.script = [lambda request: time.sleep(0.2) or dashboard.respond(request)] * 8
    code = """
        import diversity.reporter, diversity.reporting.uploader
        diversity.reporter._EXIT_TIMEOUT = 1
        diversity.reporting.uploader.MOST_RECORDS = 1
        report(8)
    """
    assert harness(code, dashboard, spool).stderr == ""
    assert dashboard.ids == list(range(8))


def test_a_hanging_server_does_not_hold_up_the_exit(dashboard, spool):
    release = threading.Event()
    dashboard.script = [lambda request: release.wait(120) and None]
    result = harness("report(3)", dashboard, spool)
    assert result.returncode == 0
    assert "3 record(s) were not sent yet. To send them, run: python -m diversity" in result.stderr
    assert len(dashboard.requests) <= 1
    release.set()
    assert len(list((spool / "pending").iterdir())) == 3


@posix
def test_parent_and_child_of_a_fork_deliver_each_record_once(dashboard, spool):
    code = """
        report(0, 10)
        if os.fork() == 0:
            report(10, 20)
            sys.exit(0 if reporter.flush() else 1)
        report(20, 30)
        sys.exit(os.wait()[1] != 0)
    """
    assert harness(code, dashboard, spool).returncode == 0
    assert dashboard.ids == list(range(30))


@posix
def test_the_parent_sends_for_workers_that_end_without_clean_up(dashboard, spool):
    code = """
        context = multiprocessing.get_context("fork")
        workers = [context.Process(target=report, args=(first, 60, 3)) for first in range(3)]
        for worker in workers: worker.start()
        for worker in workers: worker.join()
    """
    assert harness(code, dashboard, spool).returncode == 0
    assert dashboard.ids == list(range(60))


@posix
def test_a_child_takes_over_from_a_parent_killed_while_sending(dashboard, spool):
    release = threading.Event()

    def hang(request):
        (spool / "request-seen").touch()
        release.wait(120)

    dashboard.script = [hang]
    code = """
        report(5)
        while not (reporter.spool_dir / "request-seen").exists():
            time.sleep(0.01)
        if os.fork():
            os.kill(os.getpid(), signal.SIGKILL)
        print(reporter.flush())
    """
    result = harness(code, dashboard, spool)
    release.set()
    assert (result.returncode, result.stdout) == (-signal.SIGKILL, "True\n")
    assert dashboard.ids == list(range(5))
