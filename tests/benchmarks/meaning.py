"""Measures meaning scores on the real server: speed, memory, and the cost to ingest.

Run on Linux, with the semantic extra: python -m tests.benchmarks.meaning
"""

import json
import random
import statistics
import tempfile
import time
from pathlib import Path

from tests.benchmarks.measuring import peak_mb, processor_seconds
from tests.meaning import samples
from tests.support.server import Server, eventually

PROSE = [text for texts in samples.LONG_PARAPHRASES.values() for text in texts]
WORDS = " ".join([*PROSE, samples.LONG_OPENING]).split()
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


def seconds_to_score(server, batches):
    start = time.monotonic()
    server.api("batches", batches)
    while server.api("summary")["meaning_pending"]:
        time.sleep(0.25)
    return time.monotonic() - start


def ingest_rate(server, per_request, requests):
    bodies = [json.dumps(records(per_request)).encode() for _ in range(requests)]
    start = time.monotonic()
    for body in bodies:
        server.api("batches", body)
    return per_request * requests / (time.monotonic() - start)


def ingest_rates(server):
    shapes = {"1 a request": (1, 200), "100 a request": (100, 10)}
    return {
        name: statistics.median(ingest_rate(server, *shape) for _ in range(3))
        for name, shape in shapes.items()
    }


def main(folder):
    with Server(folder / "off") as server:
        alone = ingest_rates(server)
    with Server(folder / "on", DIVERSITY_SEMANTIC="auto") as server:
        seconds_to_score(server, records(1))
        before = processor_seconds(server)
        seconds = seconds_to_score(server, records(150))
        cores = (processor_seconds(server) - before) / seconds
        print(f"Texts of 1 kB a second: {600 / seconds:.1f}, using {cores:.1f} cores")
        print(f"Peak memory: {peak_mb(server):.0f} MB")
        for students, size in [(5, 200_000), (256, 1000), (256, 20_000)]:
            seconds = seconds_to_score(server, records(1, students, size))
            peak = peak_mb(server)
            print(f"{students} answers of {size // 1000} kB: {seconds:.1f} s, peak {peak:.0f} MB")
        server.api("batches", records(1000))
        eventually(lambda: server.api("summary")["meaning_pending"] < 1000)
        for name, rate in ingest_rates(server).items():
            print(
                f"Ingest, {name}: {alone[name]:.0f} batches a second with scoring off, "
                f"{rate:.0f} ({rate / alone[name]:.0%}) during a backlog"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
