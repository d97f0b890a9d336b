"""How long input just past and just inside each limit takes, under a 1 GB memory cap."""

import argparse
import gzip
import json
import random
import resource
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.measuring import peak_mb, seconds
from tests.benchmarks.traffic import Traffic
from tests.support.server import Server

MIB = 1 << 20


def cases():
    traffic, rng = Traffic(), random.Random(1)

    def prose(size):
        return " ".join(rng.choices(traffic.answers, k=size // 1_001))

    def answers(count, size):
        return json.dumps({"phase_responses": [prose(size // count) for _ in range(count)]})

    short = Traffic(answer_bytes=600)
    yield "Past: 32 MiB", " " * (32 * MIB + 1)
    yield "Past: gzip of 1 GiB", gzip.compress(b" " * 64 * MIB) * 16
    yield "Past: 10,001 records", json.dumps([short.record() for _ in range(10_001)])
    yield "Past: 257 students", answers(257, 31 * MIB)
    yield "Past: 65 levels", '{"x":' + "[" * 64 + "]" * 64 + "}"
    yield "Past: 31 MiB of brackets", "[" * (31 * MIB)
    yield "Past: a 31 MiB label", json.dumps({"vendi_score": 2, "domain": "d" * 31 * MIB})
    for count in (1_000, 10_000):
        yield f"Inside: {count:,} records", json.dumps([short.record() for _ in range(count)])
    for count in (1_000, 10_000):
        crowds = [{"phase_responses": rng.choices("abc", k=256)} for _ in range(count)]
        yield f"Inside: {count:,} of 256 students", json.dumps(crowds)
    for size in (3, 31):
        yield f"Inside: 4 students, {size} MiB", answers(4, size * MIB)
        yield f"Inside: 256 students, {size} MiB", answers(256, size * MIB)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a part of the names of the cases to run")
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (10**9, 10**9))
        for name, body in cases():
            if only not in name:
                continue
            data, start = body.encode() if isinstance(body, str) else body, time.perf_counter()
            with ThreadPoolExecutor(1) as pool:
                sent = pool.submit(server.request, "POST", "/api/v1/batches", data, timeout=900)
                waits = [0]
                while not sent.done():
                    waits.append(seconds(lambda: server.api("summary")))
                    time.sleep(0.02)
            took, status = time.perf_counter() - start, sent.result().status
            print(f"{name:32} {status} in {took:5.2f} s; slowest other read {max(waits):.2f} s")
        print(f"Peak memory: {peak_mb(server):.0f} MB")


if __name__ == "__main__":
    main()
