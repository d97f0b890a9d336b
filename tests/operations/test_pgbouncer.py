"""The real server behind a real PgBouncer, whose settings are the defaults but for its mode."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.release.old_release import check_out, old_server, upgraded
from tests.support import postgres, records
from tests.support.installs import need_program, one_line
from tests.support.load import Load, signed_in
from tests.support.server import Server, eventually

pytestmark = pytest.mark.slow


@pytest.fixture
def direct(cluster):
    url = cluster.new_database()
    # Django then has to set the zone, which is one more setting of the session.
    sql(url, f"ALTER DATABASE {url.rpartition('/')[2]} SET timezone = 'Asia/Kathmandu'")
    return url


@pytest.fixture(params=["session", "transaction"])
def pooled(request, cluster, direct):
    with postgres.pgbouncer(need_program("pgbouncer"), cluster, request.param) as port:
        yield direct.replace(f":{cluster.port}/", f":{port}/")


def sql(url, statement):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def test_a_new_install_works_under_load(pooled, direct, tmp_path):
    with Server(tmp_path, DATABASE_URL=pooled) as server:
        visitor = signed_in(server)
        with Load(server, senders=24) as load:
            load.wait_for_more()
            late = records.collapsed(timestamp="2026-06-28T23:59:30Z", prompt="aardvark", run="r")
            server.api("batches", late)
            for page in ("", "batches/", "batches/?q=aardvark", "students/", "alerts/"):
                assert visitor.get(f"/p/default/{page}").status == 200
            (found,) = server.api("batches?q=aardvark")["results"]
            assert found["timestamp"] == "2026-06-28T23:59:30Z"
            minute = "since=2026-06-28T23:59:10Z&until=2026-06-28T23:59:50Z"
            assert server.api(f"summary?{minute}")["batches"] == 1
            eventually(lambda: server.api("repeats")["responses"], 60)
            server.manage("check_totals")
            assert "aardvark" in server.manage("export")
            load.wait_for_more()
        assert set(load.statuses) == {200}
        assert server.api("summary")["batches"] == len(server.manage("export").splitlines())
        assert "ERROR" not in server.log
    assert sql(direct, "SELECT 1 FROM pg_locks WHERE locktype = 'advisory'") == []


def test_processes_that_start_together_upgrade_once(pooled, direct, tmp_path):
    with old_server(check_out(tmp_path / "old"), tmp_path, DATABASE_URL=direct) as old:
        old.api("batches", records.diverse(id="before"))
    old.environment["DATABASE_URL"] = pooled
    servers = [upgraded(old), upgraded(old, "--no-worker"), upgraded(old, "--no-worker")]
    try:
        with ThreadPoolExecutor(len(servers)) as pool:
            list(pool.map(Server.start, servers))
        for server in servers:
            assert server.api("batches", records.diverse(id="before"))["duplicates"] == 1
        assert sum(server.log.count("The database is upgraded") for server in servers) == 1
    finally:
        for server in servers:
            server.stop()


def test_a_stuck_writer_gives_503_and_not_a_hang(pooled, direct, tmp_path):
    import psycopg

    with Server(tmp_path, DATABASE_URL=pooled) as server:
        server.api("summary")
        with psycopg.connect(direct) as holder:
            holder.execute("SELECT FROM projects_project FOR NO KEY UPDATE")
            assert server.request("POST", "/api/v1/batches", records.diverse(id=1)).status == 503
        assert server.api("batches", records.diverse(id=1))["created"] == 1


def test_channels_that_hang_leave_connections_for_requests(cluster, tmp_path):
    settings = {"DATABASE_URL": cluster.new_database(), "DIVERSITY_WEBHOOK_ALLOW": "127.0.0.1"}
    with Server(tmp_path, **settings) as server, ExitStack() as stack:
        silent = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        silent.settimeout(8)
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        add = f"for n in range(20): call_command('add_channel', 'webhook', '{url}/%d' % n)"
        server.manage("shell", "-c", f"from django.core.management import call_command\n{add}")
        server.api("batches", records.collapsed())
        for _ in range(20):
            stack.enter_context(silent.accept()[0])
        assert server.api("batches", records.diverse())["created"] == 1


def test_a_database_that_cannot_be_reached_is_named_in_one_line(cluster, tmp_path):
    done = Server(tmp_path, DATABASE_URL=f"{cluster.url}_typo").run("serve")
    assert 'database "postgres_typo" does not exist' in one_line(done)
