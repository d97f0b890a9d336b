"""How often Students and Compare err or miss, and how long they take on a million batches.

Uses PostgreSQL when TEST_DATABASE_URL is set.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from collections import Counter
from random import Random

import django

from tests.benchmarks.traffic import DAY, Traffic
from tests.stats.traffic import distinct, echo, sameness, traffic
from tests.support.server import new_postgresql_database

DIMENSIONS = ("mode", "drop_rate", "difficulty", "domain", "tag:release")
# Students, batches, tasks, and students a batch.
SHAPES = [(2, 200, 200, 2), (3, 200, 12, 3), (5, 300, 300, 5), (6, 400, 40, 4)]
SHAPES += [(20, 60, 60, 20), (64, 27, 27, 64), (256, 1000, 27, 4), (256, 27, 27, 256)]
BLOCK, BLOCK_DAYS = 10_000, 3
BLOCK_NAMES = ("vault", "prior", "role", "style", "hint")


class Subject:
    """A new project, reached through the whole of Django but without a socket."""

    def __init__(self, slug, records):
        from django.contrib.auth.models import User
        from django.test import Client

        from dashboard.projects import tokens
        from dashboard.projects.models import Project

        self.project = Project.objects.create(slug=slug, name=slug)
        token = tokens.issue(self.project, "benchmark")
        self.client = Client(headers={"Authorization": f"Bearer {token}", "Host": "localhost"})
        admin, _ = User.objects.get_or_create(username="admin", is_superuser=True)
        self.client.force_login(admin, "django.contrib.auth.backends.ModelBackend")
        answer = self.client.post("/api/v1/batches", json.dumps(records), "application/json")
        assert answer.status_code == 200, answer.content[:500]

    def get(self, path, **parameters):
        answer = self.client.get(path, parameters)
        assert answer.status_code == 200, answer.content[:500]
        return answer

    def claims(self, dimension):
        differences = self.get("/api/v1/compare", dimension=dimension).json()["differences"]
        return [d["kind"] for d in differences if d["kind"] in ("better", "worse", "mixed")]


def equal_students(seeds):
    """Count the trials in which Students tells apart students that do not differ."""
    from tests.stats.arrays import page_findings, simulate

    for shape in SHAPES:
        erred = []
        for seed in range(seeds):
            batches = simulate(seed, *shape, graded=seed % 4 < 2)
            found = page_findings(batches, ("ideas", "wording")[seed % 2])
            # That all students agree, or that fewer would do, may well be true of them.
            kinds = {each.kind for each in found if each.students} - {"unison"}
            erred += [kinds] if kinds else []
        title = "{} equal students, {} batches, {} tasks, {} a batch".format(*shape)
        print(f"{title}: a claim in {len(erred)} of {seeds} {erred or ''}", flush=True)


def false_claims(seeds):
    erred = Counter()
    for seed in range(seeds):
        tasks = (12, 40, 150)[seed % 3]
        subject = Subject(f"null-{seed}", traffic(seed, 200, tasks, "abcdef", 4))
        erred["students"] += bool(subject.get("/api/v1/students").json()["findings"])
        erred.update(dimension for dimension in DIMENSIONS if subject.claims(dimension))
    for name in ("students", *DIMENSIONS):
        print(f"Nothing planted, {name}: a claim in {erred[name]} of {seeds}", flush=True)


def planted(seeds):
    found = Counter()
    copying = sameness(lambda record: record["mode"] == "shared", 0.3)
    for seed in range(seeds):
        subject = Subject(f"echo-{seed}", traffic(seed, 200, 40, "abcdef", 4, echo))
        findings = subject.get("/api/v1/students").json()["findings"]
        found["echo"] += any((f["kind"], f["students"]) == ("echo", ["b", "c"]) for f in findings)
        subject = Subject(f"mode-{seed}", traffic(seed, 200, 40, "abcdef", 4, copying))
        found["isolation"] += subject.claims("mode") == ["better"]
    for name in ("echo", "isolation"):
        print(f"Planted {name}: found in {found[name]} of {seeds}", flush=True)


def copy_back(project, copies):
    """Repeat the project's batches and rollups further back in time, as ingest would take long."""
    from dashboard.batches.models import Batch
    from dashboard.batches.total_models import Rollup
    from dashboard.common.db import is_sqlite, query, write_transaction

    def copy(model, changed, where):
        names = [f.column for f in model._meta.concrete_fields if f.column != "id"]
        values = ",".join(changed.get(name, f'"{name}"') for name in names)
        table, columns = model._meta.db_table, ",".join(f'"{name}"' for name in names)
        rows = f"SELECT {values} FROM {table} WHERE {where}"
        query(f"INSERT INTO {table} ({columns}) {rows}")

    first, last = project.batches.earliest("pk").pk, project.batches.latest("pk").pk
    first_day = int(project.batches.earliest("timestamp").timestamp.timestamp()) // DAY * DAY
    originals = f"id BETWEEN {first} AND {last}"
    their_rollups = f"project_id = {project.pk} AND start >= {first_day}"
    with write_transaction():
        for number in range(1, copies + 1):
            days = number * BLOCK_DAYS
            earlier = f"timestamp - interval '{days} days'"
            if is_sqlite():
                earlier = f"datetime(timestamp, '-{days} days')"
            copy(Batch, {"timestamp": earlier, "uid": f"'{number}x' || id"}, originals)
            copy(Rollup, {"start": f"start - {days * DAY}"}, their_rollups)
    query("ANALYZE" if is_sqlite() else "VACUUM ANALYZE")


def time_pages(subject, title):
    for page in ("students", "compare", "sizing"):
        path = "/api/v1/sizing" if page == "sizing" else f"/p/{subject.project.slug}/{page}/"
        runs = []
        for _ in range(5):
            wall, cpu = time.perf_counter(), time.process_time()
            subject.get(path, **({} if page == "sizing" else {"range": "1y"}))
            runs.append((time.perf_counter() - wall, time.process_time() - cpu))
        wall, cpu = (1000 * statistics.median(times) for times in zip(*runs, strict=True))
        read = subject.get(f"/api/v1/{page}").json()["read"]
        print(f"{title}, {page}: {wall:.0f} ms ({cpu:.0f} ms of CPU), read {read:,}", flush=True)


def graded_record(chance, moment, size):
    """Final answers with grades, tokens and cost, which vote in as many ways as they can."""
    spread = chance.uniform(0.05, 1.5)
    responses = [
        {
            "response": str(int(chance.expovariate(spread))),
            "input_tokens": chance.randrange(1000),
            "output_tokens": chance.randrange(1000),
            "cost": round(chance.random() / 100, 6),
        }
        for _ in range(size)
    ]
    labels = {"prompt": f"Task {moment}", "mode": chance.choice(["shared", "isolated"])}
    return {"timestamp": moment, "expected": "0", "phase_responses": responses, **labels}


def isolated_record(chance, moment):
    """Each of four answers saw some of five context blocks, and `vault` helps."""
    record = graded_record(chance, moment, 4) | {"domain": f"domain-{chance.randrange(3)}"}
    for response in record["phase_responses"]:
        names = [name for name in BLOCK_NAMES if chance.random() < 0.5]
        response["context_blocks"] = dict.fromkeys(names, "text")
        if "vault" in names and chance.random() < 0.3:
            response["response"] = "0"
    return record


def speed(batches):
    source, start = Traffic(answer_bytes=60), time.time() // DAY * DAY - BLOCK_DAYS * DAY
    moments = (start + BLOCK_DAYS * DAY * (n + 0.5) / BLOCK for n in range(BLOCK))
    subject = Subject("many", [source.record(moment) for moment in moments])
    time_pages(subject, f"{BLOCK:,} batches")
    copy_back(subject.project, batches // BLOCK - 1)
    time_pages(subject, f"{batches:,} batches")

    wide = {"phase_responses": distinct(256), "mode": "shared"}
    subject = Subject("wide", [{**wide, "timestamp": start + n} for n in range(1, 51)])
    copy_back(subject.project, 9)
    time_pages(subject, "500 batches of 256 students")

    chance = Random(1)
    for size, count, copies in ((5, BLOCK, batches // BLOCK), (20, 1000, 10), (256, 50, 10)):
        moments = (start + BLOCK_DAYS * DAY * (n + 0.5) / count for n in range(count))
        subject = Subject(f"graded-{size}", [graded_record(chance, at, size) for at in moments])
        copy_back(subject.project, copies - 1)
        time_pages(subject, f"{count * copies:,} graded batches of {size}")

    moments = (start + BLOCK_DAYS * DAY * (n + 0.5) / BLOCK for n in range(BLOCK))
    subject = Subject("isolated", [isolated_record(chance, moment) for moment in moments])
    copy_back(subject.project, batches // BLOCK - 1)
    time_pages(subject, f"{batches:,} graded batches with context blocks")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["students", "claims", "speed"])
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--batches", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        shared = os.environ.get("TEST_DATABASE_URL")
        os.environ.update(
            DJANGO_SETTINGS_MODULE="dashboard.settings",
            DIVERSITY_DATA_DIR=folder,
            DIVERSITY_SEMANTIC="off",
            DATABASE_URL=new_postgresql_database(shared) if shared else "",
            OPENBLAS_NUM_THREADS="1",
        )
        django.setup()
        from dashboard.runtime import database

        database.prepare()
        if options.only in (None, "students"):
            equal_students(options.seeds)
        if options.only in (None, "claims"):
            false_claims(options.seeds)
            planted(options.seeds // 4)
        if options.only in (None, "speed"):
            speed(options.batches)


if __name__ == "__main__":
    main()
