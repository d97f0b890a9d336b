"""Faults against the real server, on both databases, under senders that retry."""

import json
import os
import random
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from tests.support import records
from tests.support.installs import need_postgresql
from tests.support.load import Load, assert_exactly_once, signed_in, stored_ids, three_records
from tests.support.postgres import Cluster
from tests.support.server import Server, eventually, parents

pytestmark = pytest.mark.slow


def test_twenty_kills_under_load_lose_nothing_and_double_nothing(install):
    chance = random.Random(1)
    with Load(install, pause=0.005) as load:
        for _ in range(20):
            load.wait_for_more()
            time.sleep(chance.uniform(0, 0.3))
            install.kill()
            install.start()
    assert load.statuses["no answer"] >= 20
    assert_exactly_once(install, load)


def many_records(name):
    return [record for number in range(80) for record in three_records(f"{name}-{number}")]


def working_helper(server):
    """Wait for a helper process that has started, and has since done some work."""

    def find():
        for pid in server.children():
            with suppress(OSError):
                written = int(Path(f"/proc/{pid}/io").read_text().split()[3])
                if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes() and written > 300_000:
                    return pid
        return None

    return eventually(find, 60, "a helper to work")


@pytest.mark.skipif(os.cpu_count() < 2, reason="helpers need a second core")
def test_killed_helpers_lose_nothing_and_a_killed_server_leaves_none(install):
    with Load(install, senders=2, pause=0.3, make=many_records) as load:
        for _ in range(3):
            os.kill(helper := working_helper(install), signal.SIGKILL)
            eventually(lambda helper=helper: helper not in parents())
        working_helper(install)
        assert set(load.statuses) == {200}
        children = set(install.children())
        install.kill()
        eventually(lambda: not children & parents().keys(), 5, "the helpers to end")
        install.start()
        load.wait_for_more()
    assert_exactly_once(install, load)
    assert "Traceback" not in install.log


def test_postgresql_restarts_and_crashes_under_load(cluster, tmp_path):
    with Server(tmp_path, DATABASE_URL=cluster.new_database()) as server:
        visitor = signed_in(server)
        with Load(server) as load:
            for mode in ["fast", "immediate"] * 2:
                load.wait_for_more()
                cluster.stop(mode)
                assert server.request("GET", "/healthz").status == 503
                assert visitor.get("/p/default/").status == 503
                cluster.start()
            load.wait_for_more()
        assert load.statuses["no answer"] == 0 < load.statuses[503]
        assert_the_worker_recovers(server)
        assert visitor.get("/p/default/").status == 200
        assert_exactly_once(server, load)


def test_a_stuck_writer_gives_503_and_not_a_hang(install):
    hold = (
        "import sys; from dashboard.projects.models import Project\n"
        "with Project.objects.get().writing(): print('held', flush=True); sys.stdin.read()"
    )
    command = [*install.process.args[:2], "shell", "-v0", "-c", hold]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    install.api("summary")
    with subprocess.Popen(command, env=install.environment, **pipes) as holder:
        assert holder.stdout.readline() == b"held\n"
        assert install.request("POST", "/api/v1/batches", records.diverse(id=1)).status == 503
        assert install.api("summary")["batches"] == 0
    assert install.api("batches", records.diverse(id=1))["created"] == 1


def assert_the_worker_recovers(server):
    def is_well():
        lines = server.request("GET", "/metrics").data.decode().splitlines()
        values = {line.partition("{")[0]: line.split()[-1] for line in lines}
        beat = float(values["diversity_worker_last_beat_timestamp_seconds"])
        return beat > since and float(values["diversity_failing_jobs"]) == 0

    since = time.time()
    eventually(is_well, 60, "the worker to recover")


@contextmanager
def small_disk(folder, megabytes):
    folder.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m,mode=755", "tmpfs", folder]
    if os.geteuid() != 0 or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(folder):
    with (folder / "ballast").open("ab", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(1 << 16))


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_full_disk_refuses_records_until_there_is_room_again(database, open_folder, tmp_path):
    with ExitStack() as stack:
        disk, url = stack.enter_context(small_disk(open_folder / "disk", 128)), ""
        if database == "postgresql":
            need_postgresql()
            url = stack.enter_context(Cluster(disk)).new_database()
        server = Server(tmp_path, DATABASE_URL=url, DIVERSITY_DATA_DIR=str(disk / "data"))
        visitor = signed_in(stack.enter_context(server))
        with Load(server) as load:
            load.wait_for_more()
            fill(disk)
            eventually(lambda: load.statuses[503] >= 40, 120, "the disk to refuse records")
            for page in ("/p/default/", "/p/default/batches/", "/healthz"):
                assert visitor.get(page).status == 200
            (disk / "ballast").unlink()
            load.wait_for_more(100)
        assert load.statuses["no answer"] == 0
        assert_the_worker_recovers(server)
        assert_exactly_once(server, load)


def begin_upload(server, record, held_back):
    """Send all but the end of a request, and return the socket and the rest."""
    body = json.dumps(record).encode()
    head = (
        f"POST /api/v1/batches HTTP/1.1\r\nHost: 127.0.0.1\r\n"
        f"Authorization: Bearer {server.token}\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    whole = head.encode() + body
    upload = socket.create_connection(("127.0.0.1", server.port), timeout=100)
    upload.sendall(whole[:-held_back])
    return upload, whole[-held_back:]


def test_stalled_uploads_hold_nobody_up_store_nothing_and_are_dropped(install):
    # Some stall in the body, and some in the headers.
    stalled = [begin_upload(install, records.diverse(), n)[0] for n in [1, 50, 300, 350] * 50]
    with Load(install) as load:
        load.wait_for_more(300)
    assert set(load.statuses) == {200}
    for upload in stalled:
        with upload:
            assert upload.recv(1) == b""
    assert_exactly_once(install, load)


def test_stalled_downloads_hold_nobody_up_and_are_dropped(server):
    for _ in range(3):
        server.api("batches", [{"vendi_score": 2, "prompt": "word " * 40_000}] * 60)
    with ExitStack() as stack:
        asked = [server.request("GET", "/api/v1/export", preload_content=False) for _ in range(8)]
        for response in asked:
            stack.callback(response.close)
        assert [response.status for response in asked] == [200] * 3 + [503] * 5
        assert server.api("batches", records.diverse())["created"] == 1
        small = "/api/v1/export?q=pointers"
        eventually(lambda: time.sleep(1) or server.request("GET", small).status == 200, 90)


def test_sigterm_finishes_requests_in_flight_and_waits_for_no_others(install):
    large = [{"vendi_score": 2, "domain": "large", "prompt": "pointers " * 20_000}] * 150
    stored = install.api("batches", large)["results"]
    with Load(install, pause=0) as load:
        load.wait_for_more()
        stalled, _ = begin_upload(install, records.diverse(), 10)
        slow = install.request("GET", "/api/v1/export?domain=large", preload_content=False)
        with stalled:
            install.process.terminate()
            eventually(lambda: "Stopping" in install.log)
            eventually(lambda: set(load.answers[-4:]) <= {503, "no answer"})
            lines = [time.sleep(0.01) or line for line in slow]
            assert install.process.wait(60) == 0
        assert (len(lines), "unfinished" in install.log) == (150, False)
        install.start()
    load.acknowledged += [(result["id"], None) for result in stored]
    assert_exactly_once(install, load)


def of_every_age(name):
    ages = {"textless": 10, "pruned": 40}
    old = [
        records.diverse(id=f"{name}-{k}", timestamp=records.ago(days=d)) for k, d in ages.items()
    ]
    return three_records(name) + old


def test_eight_writers_retention_and_a_polling_page_at_once(install):
    visitor, reader, polls = signed_in(install), signed_in(install), []

    def poll():
        while not load.finishing.wait(0.1):
            for page in ("/p/default/", "/p/default/batches/?q=pointers"):
                polls.append(reader.get(page, **{"X-Revision": "0", "HX-Request": "true"}).status)

    def is_pruned():
        return not stored_ids(install, f"until={records.ago(days=35)[:10]}")

    with ThreadPoolExecutor() as pool, Load(install, senders=8, make=of_every_age) as load:
        polling = pool.submit(poll)
        load.wait_for_more(1250)
        page = "/p/default/settings/data/"
        assert (
            visitor.submit(page, f"{page}retention/", texts_days=5, batches_days=30).status == 302
        )
        eventually(is_pruned, 90)
        load.wait_for_more(300)
    polling.result()
    assert set(load.statuses) == set(polls) == {200}

    def ids(*endings):
        found = [uid for uid, record in load.acknowledged if record.get("id", "").endswith(endings)]
        return set(found)

    assert len(ids("pruned")) >= 250
    assert set(stored_ids(install)) == ids("") - ids("pruned")
    assert install.api("summary")["batches"] == len(load.acknowledged)
    with_texts = ids("") - ids("pruned", "textless")
    eventually(lambda: set(stored_ids(install, "q=pointers")) == with_texts, 60)
    assert install.manage("check_totals") == "The totals equal a recount."
    assert " ERROR " not in install.log


def test_kills_during_pruning_and_deletion_leave_exact_totals(install):
    old = [records.diverse(id=n, timestamp=records.ago(days=40, minutes=n)) for n in range(4000)]
    install.api("batches", [*old, records.diverse()])
    visitor, page = signed_in(install), "/p/default/settings/data/"
    visitor.submit(page, f"{page}retention/", batches_days=30)
    for _ in range(3):
        install.kill()
        install.start()
    eventually(lambda: len(stored_ids(install)) == 1, 90)
    assert install.api("batches", old)["skipped"] == 4000
    assert install.api("summary")["batches"] == 4001

    install.api("batches", [records.diverse()] * 4000)
    assert visitor.submit(page, f"{page}delete/", slug="default").status == 302
    for _ in range(3):
        install.kill()
        install.start()
    counts = "print(Project.objects.count(), Content.objects.count(), Rollup.objects.count())"
    eventually(lambda: install.manage("shell", "-v0", "-c", counts) == "0 0 0", 120)
