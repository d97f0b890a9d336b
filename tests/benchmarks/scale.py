"""Page times, ingest and polling at 10,000 batches and at many more, over a year."""

import argparse
import json
import re
import shutil
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from tests.benchmarks import sustained
from tests.benchmarks.measuring import memory_mb, seconds
from tests.benchmarks.traffic import DAY, Tab, Traffic, post
from tests.support.server import Server

SMALL = 10_000
DASHBOARDS = 50


def filled(folder, batches):
    """Return a running server that holds so many batches, reusing a folder from an earlier run."""
    note = folder / "filled.json"
    if note.exists():
        earlier = json.loads(note.read_text())
        server = Server(folder, DATABASE_URL=earlier["database"])
        shutil.copy(folder / earlier["log"], server.log_path)
        return server.start()
    server = Server(folder).start()
    # Short answers keep a million batches to a few gigabytes; no measured page reads more than one.
    traffic = Traffic(answer_bytes=200)
    for body in traffic.bodies(traffic.spread(batches, days=365)):
        post(server, body)
    server.api("batches?q=task7&limit=1")
    database = server.environment["DATABASE_URL"]
    note.write_text(json.dumps({"database": database, "log": server.log_path.name}))
    return server


def pages(server):
    half_a_year_ago = int(time.time() - 182 * DAY)
    deep = f"cursor={half_a_year_ago}000000-1"
    batch = server.api(f"batches?limit=1&until={half_a_year_ago}")["results"][0]["id"]
    filters = ["verdict=collapsed", "domain=domain-3", "student=student-7", "tag=release:v2"]
    filters += ["difficulty=hard", "mode=shared", f"until={half_a_year_ago}"]
    return {
        "Overview": "/p/default/",
        **{f"Overview, {name}": f"/p/default/?range={name}" for name in ("24h", "1y")},
        "Activity": "/p/default/batches/",
        **{f"Activity, {f.partition('=')[0]}": f"/p/default/batches/?{f}" for f in filters},
        "Activity, deep page": f"/p/default/batches/?{deep}",
        "Activity, no match": "/p/default/batches/?size=9",
        "Batch": f"/p/default/batches/{batch}/",
        "Alerts": "/p/default/alerts/",
        "Admin list": "/admin/batches/batch/",
        "Admin list, deep page": f"/admin/batches/batch/?{deep}",
        "Search, rare word": "/p/default/batches/?q=task77",
        "Search, word in all": "/p/default/batches/?q=solve",
        "Students, 1y": "/p/default/students/?range=1y",
        "Compare, 1y": "/p/default/compare/?range=1y",
    }


def page_times(servers):
    """Time each page on both servers in turn, so that noise falls on both alike."""
    tabs, paths = [Tab(server) for server in servers], [pages(server) for server in servers]
    for name in paths[0]:
        rounds = [
            [
                seconds(lambda t=tab, p=path[name]: t.get(p))
                for tab, path in zip(tabs, paths, strict=True)
            ]
            for _ in range(21)
        ]
        small, large = (1000 * statistics.median(times) for times in zip(*rounds, strict=True))
        print(f"{name:26} {small:7.1f} ms {large:7.1f} ms {large / small:5.2f}x", flush=True)


def poll_times(server, duration=20):
    """Poll the overview from many tabs, every two seconds each, while ingest runs flat out."""
    cookie, times, done = Tab(server).cookie, [], threading.Event()

    def watch(number):
        tab, revision = Tab(server, cookie), "none"
        done.wait(2 * number / DASHBOARDS)
        while not done.is_set():
            start = time.perf_counter()
            answer = tab.get("/p/default/", **{"X-Revision": revision, "Accept-Encoding": "gzip"})
            times.append(time.perf_counter() - start)
            revision = answer.getheader("X-Revision") or revision
            done.wait(2)

    traffic, end = Traffic(seed=time.time()), time.monotonic() + duration
    with ThreadPoolExecutor(DASHBOARDS) as pool:
        tabs = [pool.submit(watch, number) for number in range(DASHBOARDS)]
        try:
            for body in traffic.bodies(iter(traffic.record, None)):
                post(server, body)
                if time.monotonic() > end:
                    break
        finally:
            done.set()
    for tab in tabs:
        tab.result()
    return 1000 * statistics.median(times), 1000 * statistics.quantiles(times, n=20)[-1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=100_000)
    parser.add_argument("--folder", type=Path, help="keep the filled databases here, for reuse")
    parser.add_argument("--only", default=".", help="a pattern: pages, ingest, polls")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = options.folder or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        servers = []
        for size in (SMALL, options.batches):
            servers.append(filled(folder / str(size), size))
            stack.callback(servers[-1].stop)
        print(f"{'Batches':26} {SMALL:10,} {options.batches:10,}")
        if re.search(options.only, "pages"):
            page_times(servers)
        if re.search(options.only, "ingest"):
            for size, server in zip((SMALL, options.batches), servers, strict=True):
                sustained.report(f"Bulk ingest at {size:,}", server, 10_000)
            small, large = map(memory_mb, servers)
            print(f"{'Memory':26} {small:7.0f} MB {large:7.0f} MB")
        if re.search(options.only, "polls"):
            median, slowest = poll_times(servers[1])
            print(f"Polls during ingest: median {median:.0f} ms, 95th percentile {slowest:.0f} ms")


if __name__ == "__main__":
    main()
