"""The worker's loop: what it starts, and how little it costs when there is nothing to do."""

import re
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.utils import timezone

from dashboard.projects import heartbeats
from dashboard.projects.models import ResetMail
from dashboard.runtime.worker import Task, Worker
from dashboard.work import queue
from dashboard.work.models import Due, Job
from tests.support.records import collapsed
from tests.support.server import Server, eventually

WATCHED_SECONDS = 10
unstuck, mended, has_run = threading.Event(), threading.Event(), threading.Event()


def hang():
    return not unstuck.wait(60)


def fail():
    if not mended.is_set():
        raise OSError


def finish():
    Due.objects.all().delete()


@contextmanager
def running(*tasks):
    worker = Worker(tasks)
    worker.start()
    try:
        yield
    finally:
        unstuck.set()
        worker.stop()


@pytest.mark.django_db(transaction=True)
def test_a_task_that_hangs_or_fails_holds_up_no_other(project):
    with running(
        Task("hanging", f"{__name__}.hang"),
        Task("failing", f"{__name__}.fail"),
        Task("working", f"{__name__}.finish", [Job.IMPORT], rest=0),
    ):
        eventually(lambda: heartbeats.failing_count() == 1)
        for _ in range(2):
            queue.add(Job.IMPORT, project)
            eventually(lambda: not Due.objects.exists())
        mended.set()
        eventually(lambda: heartbeats.failing_count() == 0)


def test_steps_are_imported_before_their_threads_start(transactional_db, tmp_path, monkeypatch):
    code = "import threading\nimported_in = threading.current_thread()\nstep = bool\n"
    (tmp_path / "unimported.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    with running(Task("toy", "unimported.step")):
        eventually(lambda: hasattr(sys.modules.get("unimported"), "step"))
    assert sys.modules.pop("unimported").imported_in is threading.current_thread()


def send_mail():
    ResetMail.objects.filter(due_at__lte=timezone.now()).delete()
    has_run.set()


@pytest.mark.django_db(transaction=True)
def test_a_task_without_jobs_runs_again_when_its_timer_runs_out(admin_user):
    with running(
        Task("mail", f"{__name__}.send_mail", timers=["projects_resetmail.due_at"], rest=0)
    ):
        assert has_run.wait(20)
        ResetMail.objects.create(user=admin_user, asked_at=timezone.now(), due_at=timezone.now())
        eventually(lambda: not ResetMail.objects.exists(), 10)


def test_soon_after_a_burst_an_idle_server_has_few_connections_and_queries(cluster, tmp_path):
    import psycopg

    url = cluster.new_database()
    name, log = url.rpartition("/")[2], cluster.folder / "log"

    def connections():
        sql = "SELECT count(*) FROM pg_stat_activity WHERE datname = %s AND usename IS NOT NULL"
        return admin.execute(sql, [name]).fetchone()[0]

    def statements():
        return len(re.findall(r"LOG:  (?:statement|execute)", log.read_text()))

    with psycopg.connect(cluster.url, autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {name} SET log_statement = 'all'")
        with Server(tmp_path, DATABASE_URL=url) as server:
            server.api("summary")
            with ThreadPoolExecutor(16) as pool:
                records = ([collapsed(domain=f"d{n}")] * 5 for n in range(32))
                list(pool.map(lambda some: server.api("batches", some), records))
            eventually(lambda: not server.api("repeats")["pending"])
            eventually(lambda: connections() <= 5, 30)
            before, began, most = statements(), time.monotonic(), 0
            while time.monotonic() - began < WATCHED_SECONDS:
                most = max(most, connections())
                time.sleep(0.1)
            a_second = (statements() - before) / (time.monotonic() - began)
    assert most <= 5
    # The count takes in each BEGIN and COMMIT, and the pool's tests of its connections.
    assert 0 < a_second <= 7
