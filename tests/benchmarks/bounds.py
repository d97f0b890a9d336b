"""Heavy input at every door, each case on a new server whose memory is capped at 1 GB.

The time is that of the answer. The peak also covers the background work that follows it.
"""

import argparse
import base64
import gzip
import io
import json
import os
import random
import resource
import subprocess
import tempfile
import time
from contextlib import suppress

import pyarrow
import urllib3
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from pyarrow import parquet

from tests.benchmarks.measuring import peak_mb, processor_seconds
from tests.benchmarks.traffic import Tab, Traffic, post
from tests.support.packed_files import workbook, zipped
from tests.support.server import Server, eventually
from tests.traces.spans import as_protobuf, call, delimited, new_trace, request, said

MB = 10**6
CAP = (resource.RLIMIT_DATA, (1_000 * MB, 1_000 * MB))
JSON, PROTOBUF = "application/json", "application/x-protobuf"
rng = random.Random(1)


def empty_lists(size):
    return "[]," * (size // 3) + "[]"


def with_logprobs(tokens):
    pairs = [[f"t{n % 999}", round(-rng.random(), 4)] for n in range(tokens)]
    phases = [{"response": f"The answer is {n}.", "logprobs": pairs} for n in range(4)]
    return json.dumps({"prompt": "Add", "phase_responses": phases}, separators=(",", ":"))


def with_extra(text):
    return f'{{"prompt":"Add","phase_responses":["1","2"],"x":[{text}]}}'


def image(size):
    content = base64.b64encode(rng.randbytes(size)).decode()
    return {"type": "blob", "modality": "image", "mime_type": "image/png", "content": content}


def calls_with_images(count, size):
    """Fan-outs of four calls."""
    spans = []
    for _ in range(count // 4):
        asked, trace = json.dumps([said("user", "What is it? 🙂", image(size))]), new_trace()
        for animal in ("cat", "dog", "fox", "owl"):
            spans.append(call(f"A {animal}.", trace=trace))
            spans[-1]["attributes"][2]["value"]["stringValue"] = asked
    return spans


def as_json(spans):
    return json.dumps(request(spans), ensure_ascii=False).encode()


def shared_in_parquet(rows, *, nested=False, **options):
    texts = pyarrow.DictionaryArray.from_arrays([0] * rows, ["x" * (30 << 20)])
    column = pyarrow.ListArray.from_arrays([0, rows], texts) if nested else texts
    table, data = pyarrow.table({"prompt": ["Add"] * len(column), "output": column}), io.BytesIO()
    parquet.write_table(table, data, compression="zstd", **{"store_schema": False, **options})
    return data.getvalue()


def shared_in_workbook(rows, more=""):
    cells = '<row r="{0}"><c r="A{0}" t="s"><v>0</v></c><c r="B{0}"><v>{0}</v></c></row>'
    lines = [cells.format(n) if n == 2 or not more else [None, n] for n in range(2, rows + 2)]
    return workbook([["prompt", "output"], *lines], more, f"<si><t>{'x' * (30 << 20)}</t></si>")


def inspect_log(sample):
    return zipped({"header.json": "{}", "samples/1_epoch_1.json": sample})


def sent(path, body, media_type=JSON):
    data = body.encode() if isinstance(body, str) else body

    def act(server):
        response = server.request("POST", path, data, {"Content-Type": media_type}, timeout=300)
        return f"{response.status} {response.data[:90] if response.status > 200 else ''}"

    return act


def batches(body):
    return sent("/api/v1/batches", body)


def traces(body, media_type=JSON):
    return sent("/v1/traces", body, media_type)


def exported_by_the_sdk(spans):
    def act(server):
        provider, headers = TracerProvider(), {"Authorization": f"Bearer {server.token}"}
        exporter = OTLPSpanExporter(f"{server.url}/v1/traces", headers=headers)
        provider.add_span_processor(BatchSpanProcessor(exporter))
        tracer = provider.get_tracer("harness")
        for start in range(0, len(spans), 4):
            with tracer.start_as_current_span("fan-out"):
                for each in spans[start : start + 4]:
                    attributes = {a["key"]: a["value"]["stringValue"] for a in each["attributes"]}
                    tracer.start_span("chat", attributes=attributes).end()
        provider.shutdown()
        return "exported"

    return act


def imported(content):
    def act(server):
        path = server.folder / "file"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        process = subprocess.Popen(
            ["timeout", "60", *server.program, "import", path],
            env=server.environment,
            preexec_fn=lambda: resource.setrlimit(*CAP),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        lines = process.stdout.read().decode().splitlines() or [""]
        _, status, usage = os.wait4(process.pid, 0)
        cause = next((line for line in lines if "limit" in line), lines[-1])[-100:]
        code = os.waitstatus_to_exitcode(status)
        return f"exit {code}, the command took {usage.ru_utime:.1f} s of processor; {cause}"

    return act


def uploaded(content):
    def act(server):
        tab, token = Tab(server), "t" * 32
        fields = {"csrfmiddlewaretoken": token, "files": ("file", content)}
        headers = {"Cookie": f"{tab.cookie}; csrftoken={token}"}
        address = f"{server.url}/p/default/import/whole/"
        preview = server.http.request("POST", address, fields=fields, headers=headers)

        def checked():
            page = tab.get(preview.headers["Location"]).body
            return page if b"<title>" in page and b'name="shown"' in page else None

        return "refused by a limit" if b"past the limit" in eventually(checked, 40) else "previewed"

    return act


def graded_one_by_one(server, size, *, together):
    texts = [f"{text}\nThe answer is {n}." for n, text in enumerate(Traffic().answers[:size])]
    post(server, {"id": "a", "expected": "7", "phase_responses": texts})
    grades = [
        {"source_id": "a", "reward": [1 if at == n else None for at in range(size)]}
        for n in range(size)
    ]
    bodies = [grades] if together else grades
    return lambda server: f"{sum(server.api('grades', body)['updated'] for body in bodies)} updated"


def stored_large(server, count, tokens, act):
    record = with_logprobs(tokens)
    for n in range(count):
        post(server, f'{{"id":"{n}",{record[1:]}')
    # A new process, so that its peak is that of the action.
    server.stop()
    server.start()
    return act


def graded_all(count, **grade):
    return sent("/api/v1/grades", json.dumps([{"source_id": n, **grade} for n in range(count)]))


def export(server):
    return f"{len(server.request('GET', '/api/v1/export').data) / MB:.0f} MB"


def cases():
    """Each is given the server, prepares what it needs, and returns the action to measure."""
    encodings = {"protobuf": (as_protobuf, PROTOBUF), "JSON": (as_json, JSON)}
    for name, (encode, kind) in encodings.items():
        for count, size in ((12, 3 * MB), (32, 3 * MB), (512, 180_000)):
            yield (
                f"traces: {count} images of {size / MB:g} MB, {name}",
                lambda _: traces(encode(calls_with_images(count, size)), kind),  # noqa: B023
            )
        yield (
            f"traces: 12 images of 3 MB, {name}, gzip",
            lambda _: traces(gzip.compress(encode(calls_with_images(12, 3 * MB)), 1), kind),  # noqa: B023
        )
    lists, many = empty_lists(9 * MB), empty_lists(30 * MB)
    in_text = json.dumps({"phase_responses": [f"[{lists}]", f"[{lists},1]"]})
    in_texts = json.dumps({"phase_responses": [f"[{many[:116_999]},{n}]" for n in range(256)]})
    merged = '<mergeCells><mergeCell ref="A2:A65"/></mergeCells>'
    yield from {
        "traces: 12 images of 3 MB, the SDK": lambda _: exported_by_the_sdk(
            calls_with_images(12, 3 * MB)
        ),
        "traces: 120 MB of text in one trace": lambda _: traces(
            as_protobuf(
                call(f"{n}", task=f"Task {n // 2} 🙂 " + "word " * 200_000) for n in range(120)
            ),
            PROTOBUF,
        ),
        "traces: 30 MB of empty spans": lambda _: traces(
            delimited(1, delimited(2, b"\x12\0" * 15 * MB)), PROTOBUF
        ),
        "traces: 9 MB of []": lambda _: traces(f'{{"x":[{lists}]}}'),
        "traces: 9 MB of [] in an answer": lambda _: traces(as_json([call(f"[{lists}]", "[]")])),
        "batches: 3 MB of logprobs": lambda _: batches(with_logprobs(4_500) * 10),
        "batches: 30 MB of logprobs": lambda _: batches(with_logprobs(4_500) * 100),
        "batches: one record of 990,000 logprobs": lambda _: batches(with_logprobs(247_500)),
        "batches: one record of 30 MB of logprobs": lambda _: batches(with_logprobs(450_000)),
        "batches: one record of nested lists": lambda _: batches(
            with_extra(",".join(["[" * 50 + "]" * 50] * 58_000))
        ),
        "batches: 9 MB of [] alone": lambda _: batches(lists),
        "batches: 9 MB of [] in a record": lambda _: batches(with_extra(lists)),
        "batches: 30 MB of [] in 100 records": lambda _: batches(with_extra(many[:299_999]) * 100),
        "batches: 9 MB of [] in 2 answers": lambda _: batches(in_text),
        "batches: 30 MB of [] in 256 answers": lambda _: batches(in_texts),
        "grades: 9 MB of []": lambda _: sent("/api/v1/grades", f'{{"id":"a","reward":[{lists}]}}'),
        "import: 30 MB of logprobs": lambda _: imported(f"{with_logprobs(4_500)}\n" * 100),
        "import: 9 MB of [] in a list": lambda _: imported(f"[{lists}]"),
        "import: 30 MB of [] in a record": lambda _: imported(with_extra(many)),
        "import: 30 MB of [] in a cell": lambda _: imported(f'phase_responses\n"[{many}]"\n'),
        "import: 120 MB of [] in an archive": lambda _: imported(
            inspect_log(f"[{empty_lists(120 * MB)}]")
        ),
        "import: Parquet, 64 rows share 30 MiB": lambda _: imported(shared_in_parquet(64)),
        "import: Parquet, typed as a dictionary": lambda _: imported(
            shared_in_parquet(64, store_schema=True)
        ),
        "import: Parquet, one list shares 30 MiB": lambda _: imported(
            shared_in_parquet(64, nested=True)
        ),
        "import: workbook, 64 rows share 30 MiB": lambda _: imported(shared_in_workbook(64)),
        "import: workbook, 30 MiB merged": lambda _: imported(shared_in_workbook(64, merged)),
        "upload: 30 MB of [] in a record": lambda _: uploaded(with_extra(many).encode()),
        "upload: Parquet, 64 rows share 30 MiB": lambda _: uploaded(shared_in_parquet(64)),
        "grades: 26 responses, a request each": lambda s: graded_one_by_one(s, 26, together=False),
        "grades: 256 responses, a request each": lambda s: graded_one_by_one(
            s, 256, together=False
        ),
        "grades: 256 responses, one request": lambda s: graded_one_by_one(s, 256, together=True),
        "stored: reward 100 batches of 1 MB": lambda s: stored_large(
            s, 100, 15_000, graded_all(100, reward=[1, 0, 0, 1])
        ),
        "stored: expect in 100 batches of 1 MB": lambda s: stored_large(
            s, 100, 15_000, graded_all(100, expected="1")
        ),
        "stored: export 100 batches of 1 MB": lambda s: stored_large(s, 100, 15_000, export),
    }.items()


def wait_for_the_worker(server, has_spans):
    def is_idle():
        used = processor_seconds(server)
        time.sleep(1)
        return processor_seconds(server) - used < 0.15

    time.sleep(2 if has_spans else 0)
    with suppress(AssertionError):
        eventually(is_idle, 40)


def measure(name, prepare):
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, migrate=True, DIVERSITY_SPAN_QUIET_SECONDS="1") as server,
    ):
        act = prepare(server)
        resource.prlimit(server.process.pid, *CAP)
        started, used = time.monotonic(), processor_seconds(server)
        try:
            result = act(server)
        except (AssertionError, urllib3.exceptions.HTTPError) as error:
            result = f"failed: {error!s:.60}"
        took, used = time.monotonic() - started, processor_seconds(server) - used
        wait_for_the_worker(server, name.startswith("traces"))
        if server.process.poll() is not None:
            return f"{took:5.1f} s; the server died"
        lacked = "; OUT OF MEMORY" if "MemoryError" in server.log else ""
        return (
            f"{took:5.1f} s ({used:4.1f} s of processor), peak {peak_mb(server):4.0f} MB, "
            f"{server.api('summary')['batches']:3} stored; {result}{lacked}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", default=[""], help="parts of the names of cases to run")
    only = parser.parse_args().only
    for name, prepare in cases():
        if any(part in name for part in only):
            print(f"{name:44}{measure(name, prepare)}", flush=True)


if __name__ == "__main__":
    main()
