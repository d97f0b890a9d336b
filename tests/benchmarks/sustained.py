"""Bulk ingest of new records, timed until search, repeats and alerts have seen the last of them."""

import argparse
import re
import tempfile
import time

from tests.benchmarks.traffic import Traffic, post
from tests.support.server import Server, eventually

_LENGTH = re.compile(r'queue_length.*queue="(?:search|repeats|alerts)"} (.*)')


def longest_queue(server):
    lengths = _LENGTH.findall(server.request("GET", "/metrics").data.decode())
    assert len(lengths) == 3, "/metrics no longer lists the three queues"
    return max(map(float, lengths))


def rates(server, count):
    """Return batches a second until all are acknowledged, and until the worker has done them."""
    traffic = Traffic(seed=time.time())
    bodies = list(traffic.bodies(traffic.spread(count, days=0.01)))
    start = time.perf_counter()
    for body in bodies:
        post(server, body)
    acknowledged, behind = time.perf_counter() - start, longest_queue(server)
    while longest_queue(server):
        time.sleep(0.2)
    return count / acknowledged, count / (time.perf_counter() - start), behind


def report(name, server, count):
    acknowledged, done, behind = rates(server, count)
    print(
        f"{name}: {done:,.0f} a second with all work done; {acknowledged:,.0f} acknowledged, "
        f"and then the worker was {behind:,.0f} behind",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=30_000)
    count = parser.parse_args().batches
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        report("As it comes", server, count)
    with tempfile.TemporaryDirectory() as folder, Server(folder, "--no-worker") as server:
        worker = server.spawn("worker")
        try:
            eventually(lambda: "The worker is running" in server.log)
            report("With the worker in a process of its own", server, count)
        finally:
            worker.terminate()
            worker.wait()


if __name__ == "__main__":
    main()
