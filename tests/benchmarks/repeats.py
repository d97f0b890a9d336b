"""What fingerprints cost the worker, and the Repeats page and route at a million batches.

Old batches are filled in by SQL, and the latest are sent and looked at. Times are the processor's
on SQLite, and the clock's on PostgreSQL, which DATABASE_URL may name.
"""

import argparse
import os
import tempfile
import time
from contextlib import contextmanager
from unittest.mock import patch

import django

from tests.benchmarks.filters import fill, milliseconds, store
from tests.benchmarks.traffic import Traffic

LATEST = 8_000
GIVING_UP = "I am sorry, but there is not enough information in the question to answer it."


def records(count):
    """Four answers of 1 kB a batch that all differ, but that one in ten gives up."""
    traffic = Traffic(students=4)
    rng = traffic.rng
    for record in traffic.spread(count, days=1):
        pieces = [[text[:250] for text in rng.sample(traffic.answers, 4)] for _ in range(4)]
        answers = [GIVING_UP if rng.random() < 0.1 else " ".join(each) for each in pieces]
        yield record | {"phase_responses": answers}


def worker(project):
    from dashboard.common.db import chunked
    from dashboard.projects.models import Project
    from dashboard.runtime import indexing

    locked, held, storing, looking = Project.locked, [], 0, 0

    @contextmanager
    def timed(pk):
        with locked(pk):
            start = time.perf_counter()
            yield
            held.append(1000 * (time.perf_counter() - start))

    for part in chunked(records(LATEST), indexing.BATCHES_A_STEP):
        storing += milliseconds(lambda part=part: store(project, part))
        with patch.object(Project, "locked", timed):
            looking += milliseconds(lambda: indexing.catch_up(project))
    print(f"Scoring and storing: {storing / LATEST:.2f} ms a batch")
    print(f"Indexing: {looking / LATEST:.2f} ms a batch; the longest write {max(held):.0f} ms")


def reading(project):
    from django.contrib.auth.models import User
    from django.test import Client

    from dashboard.projects import tokens

    token = tokens.issue(project, "benchmark")
    client = Client(headers={"Authorization": f"Bearer {token}", "Host": "localhost"})
    user = User.objects.get_or_create(username="reader", is_superuser=True)[0]
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    found = client.get("/api/v1/repeats").json()
    assert found["results"][0]["text"] == GIVING_UP
    batches = f"/p/default/batches/?repeat={found['results'][0]['id']}"
    for path in (
        "/api/v1/repeats",
        "/p/default/repeats/",
        "/p/default/repeats/?domain=domain-3",
        "/api/v1/repeats?run=run-0",
        f"{batches}&since={found['counted_since']}",
        "/api/v1/batches?repeat=000000000000",
    ):
        assert client.get(path).status_code == 200, path
        best = min(milliseconds(lambda path=path: client.get(path)) for _ in range(2))
        print(f"{path[:45]:45} {best:6.0f} ms", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=1_000_000)
    parser.add_argument("--folder", help="keep the filled database here, for reuse")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["DIVERSITY_DATA_DIR"] = options.folder or folder
        os.environ["DIVERSITY_SEMANTIC"] = "off"
        os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
        django.setup()
        from dashboard.projects.models import Project
        from dashboard.runtime import database

        database.prepare()
        project, is_new = Project.objects.get_or_create(slug="default")
        if is_new:
            fill(project, options.batches - LATEST)
            worker(project)
        reading(project)


if __name__ == "__main__":
    main()
