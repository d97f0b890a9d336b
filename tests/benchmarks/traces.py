"""OTLP against the real server: speed, storage under unrelated spans, and the limits.

    python -m tests.benchmarks.traces [speed] [storage] [limits]

Memory and processor time are read from /proc, so it needs Linux.
"""

import json
import os
import random
import resource
import sqlite3
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from tests.benchmarks.measuring import peak_mb, processor_seconds
from tests.support.server import Server, eventually
from tests.traces.spans import around, as_protobuf, call, delimited, new_trace, request, span

JSON, PROTOBUF = "application/json", "application/x-protobuf"
# What the SDK's BatchSpanProcessor sends at most.
SPANS_A_REQUEST = 512
FAN_OUTS = 2_000
STREAM_SECONDS, KEEP_SECONDS = 60, 5

generator = random.Random(1)
WORDS = [
    "".join(generator.choices("etaoinshrdlu", k=generator.randint(2, 8))) for _ in range(5_000)
]


def text(words):
    return " ".join(generator.choices(WORDS, k=words))


def fan_out():
    root, task = span(trace=new_trace()), text(40)
    return [*(call(text(170), task=task, parent=root) for _ in range(4)), root]


def unrelated():
    root = span({"http.route": "/ask"}, trace=new_trace())
    queries = [span({"db.query.text": text(20)}, parent=root) for _ in range(3)]
    return [*queries, call(text(170), task=text(40), parent=root), root]


def bodies(spans, media_type):
    parts = (spans[n : n + SPANS_A_REQUEST] for n in range(0, len(spans), SPANS_A_REQUEST))
    encode = as_protobuf if media_type == PROTOBUF else lambda p: json.dumps(request(p)).encode()
    return list(map(encode, parts))


@contextmanager
def serving(**environment):
    with tempfile.TemporaryDirectory() as folder, Server(folder, **environment) as server:
        post(server, b"", PROTOBUF)
        yield server


def post(server, body, media_type):
    return server.request("POST", "/v1/traces", body, {"Content-Type": media_type})


def speed():
    spans = [one for _ in range(FAN_OUTS) for one in fan_out()]
    for media_type in (PROTOBUF, JSON):
        time_fan_outs(len(spans), bodies(spans, media_type), media_type)


def time_fan_outs(count, prepared, media_type):
    with serving(DIVERSITY_SPAN_QUIET_SECONDS="1") as server:
        started, used = time.monotonic(), processor_seconds(server)
        for body in prepared:
            assert post(server, body, media_type).status == 200
        acknowledged = time.monotonic() - started
        eventually(lambda: server.api("summary")["diverse"] == FAN_OUTS, 300)
        done, used = time.monotonic() - started, processor_seconds(server) - used
        print(
            f"{media_type}: {count / acknowledged:,.0f} spans/s acknowledged, "
            f"{count / done:,.0f} until every batch is queryable, "
            f"{count / used:,.0f} a second of the server's processor time"
        )


def storage():
    """Send 1,000 spans a second. Each round has the same spans under new trace ids."""
    spans = [one for _ in range(100) for one in unrelated()]
    prefix = bytes.fromhex("feedfacecafe")
    (body,) = bodies([s | {"traceId": prefix.hex() + s["traceId"][12:]} for s in spans], PROTOBUF)
    times = {"DIVERSITY_SPAN_QUIET_SECONDS": "1", "DIVERSITY_SPAN_KEEP_SECONDS": str(KEEP_SECONDS)}
    with serving(DATABASE_URL="", **times) as server:
        path, started = server.folder / "data" / "dashboard.sqlite3", time.monotonic()
        for sent in range(1, 2 * STREAM_SECONDS + 1):
            fresh = body.replace(prefix, generator.randbytes(len(prefix)))
            assert post(server, fresh, PROTOBUF).status == 200
            time.sleep(max(started + sent / 2 - time.monotonic(), 0))
            if sent % 20 == 0:
                with closing(sqlite3.connect(path)) as database:
                    (rows,) = database.execute("SELECT COUNT(*) FROM traces_span").fetchone()
                size = sum(file.stat().st_size for file in path.parent.glob("dashboard.sqlite3*"))
                print(
                    f"{time.monotonic() - started:3.0f} s: {sent * len(spans):,} spans sent, "
                    f"{rows:,} kept, {size / 1e6:.1f} MB on disk"
                )


def limit_cases():
    most = 2**25 - 1_000
    yield "10,001 spans", 413, as_protobuf([call(text(400))]) * 10_001, PROTOBUF
    yield (
        "16 million empty spans",
        413,
        delimited(1, delimited(2, b"\x12\0" * (most // 2))),
        PROTOBUF,
    )
    yield "a span of 16 million links", 413, around([b"\x6a\0" * (most // 2)]), PROTOBUF
    yield "16 million attributes", 413, around([b"\x4a\0" * 1_670] * 10_000), PROTOBUF
    yield "11 million JSON objects", 413, b"[" + b"{}," * (most // 3) + b"{}]", JSON
    for count in (5_000, 10_000):
        calls = [call(text(400), trace=new_trace()) for _ in range(count)]
        yield f"{count:,} LLM calls", 200, as_protobuf(calls), PROTOBUF
    yield "1 million attributes", 200, around([b"\x4a\0" * 100] * 10_000), PROTOBUF
    yield "2 million JSON objects", 413, b'{"x":[' + b'{"a":"bc"},' * 1_999_990 + b"{}]}", JSON
    yield "1 million JSON objects", 200, b'{"x":[' + b'{"a":"bc"},' * 999_990 + b"{}]}", JSON
    yield "1.5 million JSON lists", 200, b'{"x":[' + b"[1]," * 1_499_990 + b"1]}", JSON
    yield "3 million JSON strings", 200, b'{"x":[' + b'"abcdefg",' * 2_999_990 + b"1]}", JSON
    labelled = [span({f"llm.{n}": "x" for n in range(55)}) for _ in range(10_000)]
    yield "550,000 JSON attributes", 200, json.dumps(request(labelled)).encode(), JSON


def limits():
    for name, expected, body, media_type in limit_cases():
        with serving() as server, ThreadPoolExecutor(1) as pool:
            resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (10**9, 10**9))
            started, used, slowest = time.monotonic(), processor_seconds(server), 0.0
            answer = pool.submit(post, server, body, media_type)
            while not answer.done():
                asked = time.monotonic()
                assert server.request("GET", "/healthz").status == 200
                slowest = max(slowest, time.monotonic() - asked)
                time.sleep(0.05)
            assert answer.result().status == expected, answer.result().data
            print(
                f"{name} ({len(body) / 2**20:.0f} MiB): {expected} in "
                f"{time.monotonic() - started:.2f} s "
                f"({processor_seconds(server) - used:.2f} s of processor time), "
                f"peak {peak_mb(server):.0f} MB, "
                f"slowest /healthz {slowest:.2f} s"
            )


if __name__ == "__main__":
    for part in (speed, storage, limits):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            print(f"{part.__name__}, at a load average of {os.getloadavg()[0]:.1f}")
            part()
