"""Measures meaning scores on the real server. It needs Linux and the semantic extra.

make bench ARGS=meaning runs speed, fairness and workers. The other cases run when they are named.
"""

import argparse
import json
import random
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.benchmarks.measuring import peak_mb, processor_seconds, seconds
from tests.meaning import samples
from tests.meaning.endpoint_server import EmbeddingsServer
from tests.support.server import Server, eventually

PROSE = [text for texts in samples.LONG_PARAPHRASES.values() for text in texts]
WORDS = " ".join([*PROSE, samples.LONG_OPENING]).split()
ENDPOINT_SECONDS = 0.25
chance = random.Random(1)


def text(size):
    """Prose that no cache has seen: short runs of sample words, joined at random."""
    starts = (chance.randrange(len(WORDS) - 3) for _ in range(size // 8))
    return " ".join(word for start in starts for word in WORDS[start : start + 3])[:size]


def records(count, students=4, size=1000):
    return [
        {"prompt": text(60), "phase_responses": [text(size) for _ in range(students)]}
        for _ in range(count)
    ]


def pending(server):
    return server.api("summary")["meaning_pending"]


def seconds_to_score(server, batches):
    start = time.monotonic()
    server.api("batches", batches)
    while pending(server):
        time.sleep(0.2)
    return time.monotonic() - start


def with_model(folder):
    return Server(folder, DIVERSITY_SEMANTIC="auto")


def speed(folder):
    with with_model(folder) as server:
        seconds_to_score(server, records(1))
        for count, students in [(200, 4), (6, 64)]:
            before, texts = processor_seconds(server), count * students
            took = seconds_to_score(server, records(count, students))
            used = processor_seconds(server) - before
            print(
                f"Texts of 1 kB in batches of {students}: {texts / took:.1f} a second, "
                f"{1000 * used / texts:.1f} ms of processor time each, {used / took:.1f} cores, "
                f"peak {peak_mb(server):.0f} MB"
            )


def fairness(folder, count=100, students=64, size=1000):
    with with_model(folder) as server:
        heavy = server.token
        small = server.manage("create_token", "--project", "small")
        seconds_to_score(server, records(1))
        for _ in range(count):
            server.api("batches", records(1, students, size))
        server.token, waits = small, []
        for _ in range(8):
            time.sleep(chance.random())
            waits.append(seconds_to_score(server, records(1)))
        server.token = heavy
        assert pending(server), "the backlog ran out before the last verdict"
        print(
            f"Another project's verdict behind {count} batches of {students} x {size // 1000} kB: "
            f"median {statistics.median(waits):.1f} s, slowest of 8 {max(waits):.1f} s, "
            f"peak {peak_mb(server):.0f} MB"
        )
        server.kill()


def large(folder):
    with with_model(folder / "alone") as server:
        seconds_to_score(server, records(1))
        for students, size in [(5, 200_000), (256, 20_000)]:
            took = seconds_to_score(server, records(1, students, size))
            peak = peak_mb(server)
            print(f"One batch of {students} x {size // 1000} kB: {took:.1f} s, peak {peak:.0f} MB")
    fairness(folder / "long", size=8000)
    fairness(folder / "wide", count=3, students=256, size=20_000)


def workers(folder):
    one, two = (batches_a_second(folder / str(count), count) for count in (1, 2))
    print(
        f"With an endpoint that takes {ENDPOINT_SECONDS} s a request: one worker scores {one:.1f} "
        f"batches a second and two score {two:.1f}, {two / one:.2f} times as many. None twice."
    )


def batches_a_second(folder, count):
    with EmbeddingsServer() as endpoint:
        endpoint.on_request = lambda: time.sleep(ENDPOINT_SECONDS)
        chosen = {"DIVERSITY_EMBEDDINGS_URL": endpoint.url, "DIVERSITY_EMBEDDINGS_MODEL": "counts"}
        with Server(folder, "--no-worker", DIVERSITY_SEMANTIC="auto", **chosen) as server:
            processes = [server.spawn("worker") for _ in range(count)]
            try:
                eventually(lambda: server.log.count("The worker is running") == count, 60)
                seconds_to_score(server, records(4 * count))
                endpoint.requests.clear()
                batches = records(100 * count)
                took = seconds_to_score(server, batches)
            finally:
                for process in processes:
                    process.terminate()
                    process.wait()
        # One batch is one request, and each worker's cache would hide only its own repeats.
        asked = Counter(tuple(request["input"]) for _, _, request in endpoint.requests)
        assert len(asked) == asked.total() == len(batches)
    return len(batches) / took


def ingest(folder):
    with Server(folder / "off") as server:
        alone = ingest_rates(server)
    with with_model(folder / "on") as server:
        server.api("batches", records(1000))
        eventually(lambda: pending(server) < 1000)
        for name, rate in ingest_rates(server).items():
            print(
                f"Ingest, {name}: {alone[name]:.0f} batches a second with scoring off, "
                f"{rate:.0f} ({rate / alone[name]:.0%}) during a backlog"
            )


def ingest_rates(server):
    shapes = {"1 a request": (1, 200), "100 a request": (100, 10)}
    return {
        name: statistics.median(ingest_rate(server, *shape) for _ in range(3))
        for name, shape in shapes.items()
    }


def ingest_rate(server, per_request, requests):
    bodies = [json.dumps(records(per_request)).encode() for _ in range(requests)]
    took = seconds(lambda: [server.api("batches", body) for body in bodies])
    return per_request * requests / took


CASES = {case.__name__: case for case in (speed, fairness, workers, large, ingest)}
USUAL = ["speed", "fairness", "workers"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    names = parser.parse_args().cases or USUAL
    if unknown := set(names) - set(CASES):
        parser.error(f"there is no case {unknown.pop()}; choose from {', '.join(CASES)}")
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            CASES[name](Path(scratch))
