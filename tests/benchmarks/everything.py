"""Every feature through every interface, on a small input and on ten times as much.

Each FILE, or each .jsonl file in a folder, holds run records with one kind of answer. Machine-made
prose and SQL are always among the kinds. All times are processor time.
"""

import argparse
import json
import logging
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from diversity.conductor import run_tasks
from diversity.ideas import group_answers
from diversity.reporter import Reporter
from diversity.vendi import vendi_score
from diversity.voting import vote
from tests.benchmarks import traces
from tests.benchmarks.backlog import sql_records
from tests.benchmarks.measuring import processor_seconds
from tests.benchmarks.sustained import longest_queue
from tests.benchmarks.traffic import DAY, Tab, Traffic
from tests.support.server import ROOT, Server, eventually
from tests.traces.chat_server import chat_server
from tests.traces.spans import call, new_trace, span

# Ten times the input may take ten times as long. Past this, noise does not explain the rest.
SUSPECT_GROWTH = 20
# The clock of another process ticks every 10 ms.
SHORTEST_SECONDS = 0.1
ROUTES = (
    *("summary", "trend", "batches", "batches?q=number", "students", "sizing", "plans", "context"),
    *("compare?dimension=tag:side", "steps?run=run-0", "repeats", "alerts", "export"),
)
PAGES = (
    *("", "batches/", "batches/?q=number", "tasks/", "runs/?run=run-0", "repeats/", "students/"),
    *("compare/?dimension=tag:side", "alerts/", "settings/comparing/"),
)


def read(path):
    for line in path.read_bytes().splitlines():
        record = json.loads(line)
        phases = record.get("phase_responses") or record.get("phases") or record.get("responses")
        texts = [each["response"] if isinstance(each, dict) else each for each in phases or ()]
        if any(texts):
            task = {name: record[name] for name in ("prompt", "expected") if name in record}
            yield task | {"phase_responses": list(filter(None, texts))}


def kinds_in(paths):
    files = [file for path in paths for file in sorted(path.glob("*.jsonl")) or [path]]
    kinds = {
        "machine-made prose": list(Traffic().spread(300, days=1)),
        "machine-made SQL": sql_records(300, queries=4, seed=1),
        **{file.stem: list(read(file)) for file in files},
    }
    return {name: records for name, records in kinds.items() if records}


def mixed(kinds, count):
    """The kinds take turns, over 20 days, in two runs that each have steps and two sides."""
    sources, start = [(name, cycle(each)) for name, each in kinds.items()], time.time() - 20 * DAY
    for number, (name, source) in enumerate(islice(cycle(sources), count)):
        record = next(source)
        yield {
            "id": f"batch-{number}",
            "timestamp": start + 20 * DAY * number / count,
            "domain": name,
            "run": f"run-{number % 2}",
            "step": number // 10,
            "tags": {"side": "ab"[2 * number // count]},
            "prompt": record.get("prompt") or f"Task {number}",
            "expected": record.get("expected"),
            "phase_responses": record["phase_responses"],
        }


def spent(clock, action, *arguments):
    started = clock()
    action(*arguments)
    return clock() - started


def each_time(server, action, *arguments):
    """Return the server's time for one request, once it has loaded the code for it."""
    action(*arguments)
    started, count = processor_seconds(server), 0
    while (used := processor_seconds(server) - started) < SHORTEST_SECONDS:
        action(*arguments)
        count += 1
    return used / count


def commands_clock():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def send(server, route, bodies, outcome, size=500):
    for start in range(0, len(bodies), size):
        part = bodies[start : start + size]
        assert server.api(route, part)[outcome] == len(part)


def get(server, path):
    assert server.request("GET", path).status == 200, path


def api_and_pages(folder, records):
    with Server(folder, "--no-worker") as server:
        timed = partial(spent, partial(processor_seconds, server), send, server)
        warm_up = [each | {"id": f"first-{each['id']}"} for each in records[:30]]
        send(server, "batches", warm_up, "created")
        yield "API: records in bulk", timed("batches", records, "created")
        yield "API: the same again", timed("batches", records, "duplicates")
        singles = [each | {"id": f"single-{each['id']}"} for each in records[: len(records) // 5]]
        yield "API: a fifth, one a request", timed("batches", singles, "created", 1)
        grades = [
            {"source_id": each["id"], "reward": [1] * len(each["phase_responses"])}
            for each in records[: len(records) // 5]
        ]
        yield "API: late grades for a fifth", timed("grades", grades, "updated")
    server.arguments = ()
    with server:
        clock = partial(processor_seconds, server)
        eventually(lambda: time.sleep(0.3) or not longest_queue(server), 300)
        yield "Worker: start, search, repeats, alerts", clock()
        for route in ROUTES:
            yield f"API: {route}", each_time(server, get, server, f"/api/v1/{route}")
        yield "API: /metrics", each_time(server, get, server, "/metrics")
        tab, newest = Tab(server), server.api("batches?limit=1")["results"][0]["id"]
        for page in PAGES:
            yield f"Page: /{page}", each_time(server, tab.get, f"/p/default/{page}")
        yield "Page: a batch", each_time(server, tab.get, f"/p/default/batches/{newest}/")


def otlp(folder, records):
    spans = []
    for each in records:
        root, answers = span(trace=new_trace()), enumerate(each["phase_responses"])
        spans += [root, *(call(a, task=each["prompt"], parent=root, student=n) for n, a in answers)]

    def export(server, bodies):
        for body in bodies:
            assert traces.post(server, body, traces.PROTOBUF).status == 200
        fan_outs = sum(len(each["phase_responses"]) > 1 for each in records)
        eventually(lambda: time.sleep(0.3) or server.api("summary")["batches"] >= fan_outs, 300)

    with Server(folder, DIVERSITY_SPAN_QUIET_SECONDS="1") as server:
        bodies, clock = traces.bodies(spans, traces.PROTOBUF), partial(processor_seconds, server)
        yield "OTLP: until every batch can be read", spent(clock, export, server, bodies)


def commands(folder, records):
    file, table, install = written(folder, records), folder / "table.csv", Server(folder)
    timed = partial(spent, commands_clock, install.manage)
    install.manage("create_token")
    yield "Command: only starting", timed("list_projects")
    yield "Command: import", timed("import", file)
    yield "Command: export", timed("export")
    as_table = partial(install.manage, "export", "--format", "csv", "--per", "response")
    yield "Command: export as CSV", spent(commands_clock, lambda: table.write_text(as_table()))
    yield "Command: import that CSV", timed("import", table, "--project", "tables")
    half = written(folder, records[: len(records) // 2])
    yield (
        "Command: check half against itself",
        timed("check", "--baseline", half, "--candidate", half),
    )


def library(folder, records):
    def for_all(action):
        return spent(time.process_time, lambda: [action(each) for each in records])

    def conduct(record):
        answers = record["phase_responses"]
        asked = {"students": [f"s{n}" for n in range(len(answers))], "mode": "shared"}
        return list(run_tasks([record["prompt"]], call_model=lambda _, __, n: answers[n], **asked))

    def command(*arguments, **environment):
        program = [sys.executable, "-m", "diversity", *arguments]
        options = {"env": os.environ | environment, "capture_output": True, "check": True}
        return spent(commands_clock, partial(subprocess.run, program, cwd=ROOT, **options))

    yield "Library: vendi_score", for_all(lambda each: vendi_score(each["phase_responses"]))
    for function in (group_answers, vote):
        took = for_all(lambda each, f=function: f(each["phase_responses"], each["prompt"]))
        yield f"Library: {function.__name__}", took
    yield "Library: run_tasks", for_all(conduct)
    with Reporter(spool_dir=folder / "spool") as reporter:
        yield "Library: report", for_all(reporter.report)
    yield "Library's command: score", command("score", written(folder, records), "--json")
    with Server(folder, "--no-worker") as server:
        address = {"DIVERSITY_URL": server.url, "DIVERSITY_TOKEN": server.token}
        yield "Library's command: send", command("send", folder / "spool", **address)
        assert server.api("summary")["batches"] == len(records)
        tasks = written(folder, [{"prompt": each["prompt"]} for each in records[::10]])
        with chat_server() as url:
            took = command("run", tasks, "--endpoint", url, "--model", "small", **address)
        yield "Library's command: run a tenth", took


def written(folder, records):
    path = folder / f"{len(records)}.jsonl"
    path.write_text("".join(f"{json.dumps(each)}\n" for each in records))
    return path


def growth(small, large, most=SUSPECT_GROWTH):
    times = large / small if small else float("nan")
    return f"{times:7.1f}{'!' if times > most else ' '}"


def show_interfaces(folder, kinds, count):
    print(f"{'Milliseconds for so many batches':42}{count:8,}{10 * count:8,}  Growth")
    for interface in (api_and_pages, otlp, commands, library):
        small, large = (
            dict(interface(Path(tempfile.mkdtemp(dir=folder)), list(mixed(kinds, size))))
            for size in (count, 10 * count)
        )
        for name, one in small.items():
            times = f"{1000 * one:8,.0f}{1000 * large[name]:8,.0f}"
            print(f"{name:42}{times} {growth(one, large[name])}", flush=True)


def show_kinds(folder, kinds):
    """A batch can also grow. Its extra answers and text are taken from others of its kind."""
    print(f"\n{'Storing in bulk':24}{'ms a batch':>10}  Growth with 10 times the answers, the text")
    with Server(folder / "kinds", "--no-worker") as server:
        timed = partial(spent, partial(processor_seconds, server), send, server, "batches")
        for name, records in kinds.items():
            texts = [text for each in records for text in each["phase_responses"]]
            more = partial(random.Random(1).choices, texts)
            some = [(each.get("prompt"), each["phase_responses"]) for each in records[:100]]
            usual, *grown = (
                [{"prompt": prompt, "phase_responses": answers} for prompt, answers in batches]
                for batches in (
                    some,
                    [(p, own + more(k=9 * len(own))) for p, own in some[::3]],
                    [(p, ["\n".join([*more(k=9), t]) for t in own]) for p, own in some[::3]],
                )
            )
            timed(usual[:3], "created")
            each, wide, long = (timed(part, "created") / len(part) for part in (usual, *grown))
            # Ten times the answers make a hundred times the pairs.
            times = f"{growth(each, wide, most=100):>34}{growth(each, long):>10}"
            print(f"{name:24}{1000 * each:10.1f}{times}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, metavar="FILE")
    parser.add_argument("--batches", type=int, default=100, help="the size of the small input")
    parser.add_argument("--only", choices=("interfaces", "kinds"))
    options = parser.parse_args()
    # The reporter is to fill its spool, so it needs no dashboard and no warning about that.
    os.environ.pop("DIVERSITY_URL", None)
    logging.disable(logging.WARNING)
    kinds = kinds_in(options.paths)
    with tempfile.TemporaryDirectory() as folder:
        if options.only != "kinds":
            show_interfaces(Path(folder), kinds, options.batches)
        if options.only != "interfaces":
            show_kinds(Path(folder), kinds)


if __name__ == "__main__":
    main()
