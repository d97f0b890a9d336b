"""How soon today's server answers on a large database of each release, and what it does next.

It uses PostgreSQL if TEST_DATABASE_URL names a server on this machine.
"""

import argparse
import json
import re
import secrets
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

from tests.benchmarks.measuring import median_ms, peak_mb, processor_seconds
from tests.benchmarks.traffic import DAY, Tab, Traffic, post
from tests.release.old_release import COMMITS, check_out, old_server
from tests.support.server import Server, eventually, parents

BATCHES_A_DAY = 2_740
PAGES = ("", "batches/", "settings/status/")


def one_day(start):
    """Two thirds are prose. The rest are graded options, whose scores lie on the edges of bins."""
    traffic = Traffic()
    for number in range(BATCHES_A_DAY):
        record = traffic.record(start + DAY * number / BATCHES_A_DAY)
        options = {"phase_responses": traffic.rng.choices("ABCD", k=4), "expected": "A"}
        yield record if number % 3 else record | options


def fill(folder, release, batches):
    """Have a release store the batches, unless an earlier run has. Return how to get at them."""
    note = folder / "filled.json"
    if note.exists():
        return json.loads(note.read_text())
    days = max(-(-batches // BATCHES_A_DAY), 2)
    with old_server(check_out(folder / "release", release), folder, DAYS=str(days)) as old:
        for body in Traffic().bodies(one_day((time.time() // DAY - days) * DAY)):
            post(old, body)
        time.sleep(3)  # For the alert rules to pass them.
    script = Path(__file__).with_name("upgrade_copies.py").read_text()
    done = old.run("shell", "--no-imports", "-c", script, timeout=None)
    assert done.returncode == 0, done.stderr
    note.write_text(json.dumps({"database": old.environment["DATABASE_URL"], "log": old.log}))
    return json.loads(note.read_text())


@contextmanager
def on_a_copy(folder, filled):
    """Yield today's server, not yet started, so that the filled database stays as it is."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=folder)))
        shutil.copytree(folder / "data", scratch / "data")
        url = filled["database"] and stack.enter_context(copied_database(filled["database"]))
        subprocess.run(["sync", "--file-system", scratch], check=True)
        server = Server(scratch, DATABASE_URL=url)
        server.log_path.write_text(filled["log"])
        stack.callback(server.stop)
        yield server


@contextmanager
def copied_database(url):
    import psycopg

    parts, name = urlsplit(url), f"upgraded_{secrets.token_hex(6)}"
    with psycopg.connect(parts._replace(path="/postgres").geturl(), autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE {parts.path[1:]} STRATEGY FILE_COPY")
        try:
            yield parts._replace(path=f"/{name}").geturl()
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def database_seconds(server):
    """The processor time of PostgreSQL's processes so far, or 0 on SQLite."""
    if not (url := server.environment["DATABASE_URL"]):
        return 0
    import psycopg

    with psycopg.connect(url) as connection:
        first = SimpleNamespace(pid=parents()[connection.info.backend_pid])
    return processor_seconds(SimpleNamespace(process=first))


def batches_left(server):
    metrics = server.request("GET", "/metrics").data.decode()
    return float(re.search(r'queue_length.*queue="upgrade"} (.*)', metrics)[1])


def measure(server, watched_seconds):
    before, started = database_seconds(server), time.monotonic()
    server.process = server.spawn("serve", "--port", str(server.port))
    eventually(server.answers, 3600)
    taken, own = time.monotonic() - started, processor_seconds(server)
    theirs = database_seconds(server) - before
    print(*re.findall(r"^\S+ INFO .*database.*", server.log, re.MULTILINE), sep="\n")
    print(f"{server.api('summary')['batches']:,} batches; first answer after {taken:.1f} s")
    print(f"Processor time: {own:.1f} s, and {theirs:.1f} s of PostgreSQL's")
    print(f"Memory: {peak_mb(server):.0f} MB")

    tab, traffic = Tab(server), Traffic(seed=2)
    alerts = {alert["id"] for alert in server.api("alerts?limit=1000")["results"]}
    left, started = eventually(lambda: batches_left(server)), time.monotonic()
    time.sleep(watched_seconds)
    rate = (left - batches_left(server)) / (time.monotonic() - started)
    new = {alert["id"] for alert in server.api("alerts?limit=1000")["results"]} - alerts
    print(f"The worker compares {rate:.0f} old batches a second, with {len(new)} new alerts:")
    for page in PAGES:
        taken = median_ms(lambda page=page: tab.get(f"/p/default/{page}"), 5)
        print(f"  /p/default/{page:20} {taken:6.0f} ms")
    print(f"  {'Storing a record':31} {median_ms(lambda: post(server, traffic.record())):6.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=1_000_000)
    parser.add_argument("--release", choices=COMMITS, action="append", help="default: each")
    parser.add_argument("--folder", type=Path, help="keep the filled databases here, for reuse")
    parser.add_argument("--watch", type=int, default=5, help="seconds to give the worker")
    options = parser.parse_args()
    for release in options.release or COMMITS:
        print(f"From release {release}")
        with tempfile.TemporaryDirectory() as temporary:
            folder = (options.folder or Path(temporary)) / release
            with on_a_copy(folder, fill(folder, release, options.batches)) as server:
                measure(server, options.watch)


if __name__ == "__main__":
    main()
