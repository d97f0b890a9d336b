"""A server's processor time to store a request, and to get it again: duplicates [FILE...]

Each file holds run records. Machine-made prose is always measured. The worker is off, so the work
that a new batch causes later is not counted.
"""

import argparse
import json
import tempfile
from itertools import count, cycle, islice
from pathlib import Path

from tests.benchmarks.measuring import processor_seconds
from tests.benchmarks.traffic import Traffic
from tests.release.old_release import COMMITS, check_out, old_server
from tests.support.server import Server

# Records a request, and requests a round.
SIZES = ((500, 2), (1, 150))
ROUNDS = 3
IDS = count()


def microseconds_a_record(server, records, size, requests):
    """Return the time for new records and for duplicates."""
    seconds = {"created": 0, "duplicates": 0}
    for _ in range(ROUNDS):
        bodies = [
            json.dumps([each | {"id": next(IDS)} for each in islice(records, size)]).encode()
            for _ in range(requests)
        ]
        for outcome in seconds:
            started = processor_seconds(server)
            for body in bodies:
                assert server.api("batches", body)[outcome] == size
            seconds[outcome] += processor_seconds(server) - started
    return [each * 1e6 / (ROUNDS * requests * size) for each in seconds.values()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--release", choices=COMMITS, help="measure an earlier release")
    options = parser.parse_args()
    kinds = {"machine-made prose": list(Traffic(domains=5).spread(1000, days=30))}
    for file in options.files:
        kinds[file.name] = list(map(json.loads, file.read_bytes().splitlines()))
    with tempfile.TemporaryDirectory() as folder:
        server = Server(folder, "--no-worker")
        if options.release:
            source = check_out(Path(folder) / "release", options.release)
            server = old_server(source, folder, "--no-worker")
        with server:
            for name, records in kinds.items():
                for size, requests in SIZES:
                    new, again = microseconds_a_record(server, cycle(records), size, requests)
                    times = f"{new:6,.0f} µs a record, {again:6,.0f} µs again ({again / new:.0%})"
                    print(f"{name:24} {size:3} a request: {times}", flush=True)


if __name__ == "__main__":
    main()
