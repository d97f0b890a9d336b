"""Reporters that come back with a backlog of slow records, and another project beside them."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.measuring import peak_mb, processor_seconds
from tests.support.server import ROOT, Server

SPOOL = """
import json, sys
from diversity.reporter import Reporter
with Reporter(spool_dir=sys.argv[1]) as reporter:
    for line in sys.stdin:
        reporter.report(json.loads(line))
"""
SEND = """
import sys
from diversity.reporter import Reporter
reporter = Reporter(*sys.argv[1:4])
reporter.flush(float(sys.argv[4]))
reporter.close(0)
"""


def sql_query(rng):
    """About 1 kB, and unlike any other, so that no cache helps."""
    columns = ", ".join(f"SUM(o.c{rng.randrange(999)} * {n}) AS total{n}" for n in range(14))
    tests = " AND ".join(f"(u.c{rng.randrange(999)} > {n} OR o.d{n} IS NULL)" for n in range(16))
    return (
        f"SELECT u.id, {columns} FROM users u JOIN orders o ON o.user_id = u.id "
        f"WHERE {tests} GROUP BY u.id ORDER BY u.id;"
    )


def sql_records(count, queries, seed):
    rng = random.Random(seed)
    return [
        {"prompt": "Write SQL.", "phase_responses": [sql_query(rng) for _ in range(queries)]}
        for _ in range(count)
    ]


def main(options, folder):
    def python(code, *arguments):
        return [sys.executable, "-S", "-c", code, *map(str, arguments)]

    def waiting():
        return sum(len(list(spool.glob("pending/*.json"))) for spool in spools)

    spools = [folder / f"spool-{n}" for n in range(options.reporters)]
    for seed, spool in enumerate(spools):
        lines = "\n".join(map(json.dumps, sql_records(options.records, options.queries, seed)))
        quietly = {"capture_output": True, "text": True, "check": True}
        subprocess.run(python(SPOOL, spool), input=lines, cwd=options.reporter, **quietly)
    server = Server(folder, migrate=True, PYTHONPATH=str(options.server))
    server.program = (sys.executable, options.server / "manage.py")
    with server:
        other = {"Authorization": f"Bearer {server.manage('create_token', '--project', 'other')}"}
        # The second is large enough to have to wait for admission.
        bodies = {"small": b'{"vendi_score": 2}', "2 MB": b'{"vendi_score": 2}' + b" " * 2_000_000}
        answers = {name: [] for name in bodies}
        total, first, began = waiting(), None, time.monotonic()
        arguments = [(server.url, server.token, spool, options.seconds) for spool in spools]
        senders = [subprocess.Popen(python(SEND, *a), cwd=options.reporter) for a in arguments]
        while any(sender.poll() is None for sender in senders):
            for name, body in bodies.items():
                asked = time.monotonic()
                status = server.request("POST", "/api/v1/batches", body, other).status
                answers[name].append((time.monotonic() - asked, status))
            if first is None and waiting() < total:
                first = time.monotonic() - began
            time.sleep(0.5)
        print(f"{total - waiting()} of {total} acknowledged in {time.monotonic() - began:.0f} s")
        print(f"The first after {first:.1f} s" if first else "None was acknowledged")
        print(f"Server: {processor_seconds(server):.0f} s of CPU, {peak_mb(server):.0f} MB at most")
        for name, seen in answers.items():
            refused = sum(status != 200 for _, status in seen)
            print(
                f"Another project's {name} requests: {refused} of {len(seen)} refused, "
                f"the slowest in {max(seen)[0]:.1f} s"
            )
        server.kill()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reporters", type=int, default=2)
    parser.add_argument("--records", type=int, default=500)
    parser.add_argument("--queries", type=int, default=8, help="of each record")
    parser.add_argument("--seconds", type=float, default=600, help="when to give up")
    parser.add_argument("--server", type=Path, default=ROOT, help="a checkout of another release")
    parser.add_argument("--reporter", type=Path, default=ROOT, help="the same, for the library")
    with tempfile.TemporaryDirectory() as name:
        main(parser.parse_args(), Path(name))
