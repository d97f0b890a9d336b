"""What a second web process adds on PostgreSQL, for one project. Set TEST_DATABASE_URL."""

import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle

from tests.benchmarks.measuring import seconds
from tests.benchmarks.traffic import Traffic, post
from tests.support.server import Server


def rate(servers, traffic, count, size, connections):
    bodies = list(traffic.bodies(traffic.spread(count, days=0.01), size))
    with ThreadPoolExecutor(connections) as pool:
        return count / seconds(lambda: list(pool.map(post, cycle(servers), bodies)))


def measure(count):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        servers = [stack.enter_context(Server(folder, "--no-worker"))]
        database = servers[0].environment["DATABASE_URL"]
        for _ in range(count - 1):
            servers.append(Server(folder, "--no-worker", DATABASE_URL=database))
            stack.enter_context(servers[-1]).token = servers[0].token
        traffic = Traffic()
        rate(servers, traffic, 2_000, 500, 2)  # This starts the helper processes.
        bulk, single = rate(servers, traffic, 8_000, 500, 2), rate(servers, traffic, 1_500, 1, 8)
    print(f"Web processes: {count}. In bulk, {bulk:,.0f} a second; one by one, {single:,.0f}")


if __name__ == "__main__":
    if not os.environ.get("TEST_DATABASE_URL"):
        sys.exit(__doc__)
    measure(1)
    measure(2)
