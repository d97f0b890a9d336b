"""Ten projects on the install of docs/deployment.md, while processes and the database die."""

import os
import sys
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import pytest

from tests.alerts.receivers import Receiver
from tests.meaning.endpoint_server import EmbeddingsServer
from tests.operations.senders import Sender, sending
from tests.operations.team import Team
from tests.support.installs import need_program
from tests.support.server import eventually

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")]

SLUGS = [f"team-{number}" for number in range(10)]
MAKE_PROJECTS = """
from dashboard.alerts import channel_changes
from dashboard.projects import tokens
for slug in SLUGS:
    project = Project.objects.create(slug=slug, name=slug)
    channel_changes.add(project, "webhook", URL, "", False)
    print(tokens.issue(project, "harness"))
"""


def make_projects(team, receiver):
    script = f"SLUGS, URL = {SLUGS!r}, {receiver.url!r}{MAKE_PROJECTS}"
    return [Sender(team, token) for token in team.manage("shell", "-v0", "-c", script).split()]


def wait_for_the_workers(team):
    """However slow the machine is, the work must keep moving on until none is left."""
    import psycopg

    def waiting():
        time.sleep(0.5)
        return set(database.execute("SELECT job, project_id, subject FROM work_due"))

    with psycopg.connect(team.environment["DATABASE_URL"], autocommit=True) as database:
        while left := waiting():
            eventually(lambda: left - waiting(), 90, left)


def owns_port(process, port):
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    wanted = {f"socket:[{each[9]}]" for each in sockets if each[1].endswith(f":{port:04X}")}
    for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            if os.readlink(descriptor) in wanted:
                return True
    return False


def kill_a_worker_as_it_sends(team, receiver):
    """Return the worker's number, and the id of the message to which it never got an answer."""
    killed = []

    def kill(handler):
        for number, worker in team.workers.items():
            if owns_port(worker, handler.client_address[1]):
                worker.kill()
                killed.append((number, handler.headers["webhook-id"]))

    receiver.answers.append(kill)
    return eventually(lambda: killed, 120, "a message")[0]


def message_ids(receiver):
    """Return, for each project and domain, the id of every message that has come."""
    found = defaultdict(list)
    for request in list(receiver.requests):
        assert request.json["type"] == "alert.firing"
        alert = request.json["data"]
        found[alert["project"], alert["domain"]].append(request.headers["webhook-id"])
    return found


def assert_stored_once(sender):
    stored = list(sender.listed("batches?limit=1000"))
    assert len(stored) == len(sender.batches) == 3 * sender.rounds + len(sender.collapses)
    assert {batch["id"]: batch["grade"] for batch in stored} == sender.batches
    summary = sender.get("summary")
    assert (summary["batches"], summary["meaning_pending"]) == (len(stored), 0)
    assert len(list(sender.listed("batches?limit=1000&q=pointers"))) == len(stored)
    assert sender.get("repeats")["batches"] == len(stored)
    alerts = [(each["domain"], each["batches"]) for each in sender.listed("alerts?limit=1000")]
    assert sorted(alerts) == sorted((domain, 1) for domain in sender.collapses)


def test_nothing_is_lost_or_doubled_and_every_alert_is_announced(cluster, open_folder):
    need_program("openssl")
    team = Team(open_folder, need_program("nginx"), cluster.new_database())
    with Receiver() as receiver, EmbeddingsServer() as endpoint:
        team.environment["DIVERSITY_SEMANTIC"] = "auto"
        team.environment["DIVERSITY_EMBEDDINGS_URL"] = endpoint.url
        team.environment["DIVERSITY_EMBEDDINGS_MODEL"] = "counts"
        with team:
            senders = make_projects(team, receiver)
            with sending(senders) as wait_for:
                wait_for(5)
                port = next(iter(team.webs))
                team.webs[port].kill()
                worker, unanswered = kill_a_worker_as_it_sends(team, receiver)
                wait_for(5)
                for mode in ("immediate", "fast"):
                    cluster.stop(mode)
                    assert team.request("GET", "/healthz").status == 503
                    cluster.start()
                    wait_for(5)
                team.start_web(port)
                team.start_worker(worker)
                wait_for(5)
            wait_for_the_workers(team)
            for sender in senders:
                assert_stored_once(sender)
            assert team.manage("check_totals") == "The totals equal a recount."

    messages = message_ids(receiver)
    projects = zip(SLUGS, senders, strict=True)
    assert set(messages) == {(slug, name) for slug, each in projects for name in each.collapses}
    # Delivery is at least once: a message that is sent again keeps its id.
    assert all(len(set(ids)) == 1 for ids in messages.values())
    assert sum(ids.count(unanswered) for ids in messages.values()) >= 2
    answers = sum((sender.answers for sender in senders), Counter())
    assert answers[503]
    print(
        f"{sum(len(each.batches) for each in senders)} batches and "
        f"{sum(3 * each.rounds for each in senders)} grades stored once; {len(messages)} alerts "
        f"announced in {len(receiver.requests)} messages; answers: {dict(answers)}"
    )
