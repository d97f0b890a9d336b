"""How soon today's server answers on a large database of release 1.0.0, and what it does next."""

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
from urllib.parse import urlsplit

from tests.benchmarks.measuring import median_ms, peak_mb, processor_seconds
from tests.benchmarks.traffic import DAY, Tab, Traffic, post
from tests.release.old_release import check_out, old_server
from tests.support.server import Server, eventually

DAYS = 365
PAGES = ("", "batches/", "batches/?q=task77", "students/", "repeats/", "settings/status/")


def fill(folder, batches):
    """Have 1.0.0 store a year of batches, unless an earlier run has. Return how to get at them."""
    note = folder / "filled.json"
    if note.exists():
        return json.loads(note.read_text())
    with old_server(check_out(folder / "release"), folder) as old:
        traffic, count = Traffic(answer_bytes=200), -(-batches // DAYS)
        start = (time.time() // DAY - DAYS) * DAY
        for body in traffic.bodies(traffic.record(start + DAY * n / count) for n in range(count)):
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


def measure(server, watched_seconds):
    started = time.monotonic()
    server.process = server.spawn("serve", "--port", str(server.port))
    eventually(server.answers, 3600)
    taken, processor = time.monotonic() - started, processor_seconds(server)
    print(*re.findall(r"^\S+ INFO .*", server.log, re.MULTILINE), sep="\n")
    print(f"{server.api('summary')['batches']:,} batches; first answer after {taken:.1f} s")
    print(f"The server's own processor time: {processor:.1f} s; memory: {peak_mb(server):.0f} MB")

    tab, traffic = Tab(server), Traffic()
    print("While the worker goes through the old batches:")
    for page in PAGES:
        print(
            f"  /p/default/{page:20} {median_ms(lambda p=page: tab.get(f'/p/default/{p}')):6.0f} ms"
        )
    print(f"  {'Storing a record':31} {median_ms(lambda: post(server, traffic.record())):6.0f} ms")
    time.sleep(watched_seconds)
    print(f"Batches left, {time.monotonic() - started - taken:.0f} s after the first answer:")
    metrics = server.request("GET", "/metrics").data.decode()
    for queue, left in re.findall(r'queue_length.*queue="(reindex|upgrade)"} (.*)', metrics):
        print(f"  {queue:12} {float(left):9,.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=1_000_000)
    parser.add_argument("--folder", type=Path, help="keep the filled database here, for reuse")
    parser.add_argument("--watch", type=int, default=20, help="seconds to give the worker")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.folder or Path(temporary)
        with on_a_copy(folder, fill(folder, options.batches)) as server:
            measure(server, options.watch)


if __name__ == "__main__":
    main()
