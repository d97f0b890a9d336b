"""An install that release 1.0.0 wrote, opened by today's code."""

import json
from urllib.parse import quote

import pytest

from tests.alerts.receivers import Receiver
from tests.meaning.endpoint_server import EmbeddingsServer
from tests.release.old_release import check_out, old_server, upgraded
from tests.support.records import DIFFERENT, collapsed, diverse
from tests.support.server import eventually
from tests.traces import spans

pytestmark = pytest.mark.storage

# Leaves one message sent, one waiting for a retry, an upload and a sweep.
HALF_DONE = """
from dashboard.alerts import delivery, engine
from dashboard.meaning import thresholds
from dashboard.transfer import uploads
project = Project.objects.get()
engine.evaluate(project)
delivery.drain(Channel.objects.get().pk)
uploads.receive(uploads.begin(project, "file.jsonl", len(DATA)), 0, DATA)
thresholds.apply(project, None, 0.3, with_prompt=False)
"""
WORK_LEFT = "from dashboard.work.models import Due; print(Due.objects.count())"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return check_out(tmp_path_factory.mktemp("release"))


def test_work_that_waited_in_the_old_queues_is_done_and_no_alert_comes_twice(source, tmp_path):
    with Receiver(200, 503) as receiver, EmbeddingsServer() as endpoint:
        settings = {
            "DIVERSITY_WEBHOOK_ALLOW": "127.0.0.1",
            "DIVERSITY_SEMANTIC": "auto",
            "DIVERSITY_EMBEDDINGS_URL": endpoint.url,
            "DIVERSITY_EMBEDDINGS_MODEL": "counts",
        }
        with old_server(source, tmp_path, "--no-worker", **settings) as old:
            old.manage("add_channel", "webhook", receiver.url)
            old.api("batches", [collapsed(domain="first"), collapsed(domain="second")])
            data = json.dumps(diverse(domain="uploaded")).encode()
            old.manage("shell", "-c", f"DATA = {data!r}{HALF_DONE}")
            old.api("batches", collapsed(domain="third", prompt="Find the zebra."))
            traced = spans.request([spans.call(spans.A, spans.B, domain="traced")])
            headers = {"Content-Type": "application/json"}
            assert old.request("POST", "/v1/traces", traced, headers).status == 200
            assert (len(receiver.requests), old.api("summary")["meaning_pending"]) == (2, 3)

        with upgraded(old) as new:
            eventually(lambda: new.api("summary")["batches"] == 5, 60)
            eventually(lambda: len(receiver.requests) >= 4, 60)
            eventually(lambda: new.api("summary")["meaning_pending"] == 0, 60)
            eventually(lambda: len(new.api("batches?q=zebra")["results"]) == 1)
            eventually(lambda: new.manage("shell", "--no-imports", "-c", WORK_LEFT) == "0")
            assert new.manage("check_totals") == "The totals equal a recount."
            repeats = new.api("repeats")
            assert (repeats["batches"], repeats["pending"]) == (5, 0)

    sent, refused, *after = [request.headers["webhook-id"] for request in receiver.requests]
    assert len(after) == 2
    assert refused in after
    assert len({sent, *after}) == 3


WORKING = " ".join(f"Step {n}: carry {n**5} over and simplify again." for n in range(200))
MISJUDGED = [
    {"id": "signs", "phase_responses": [f"{WORKING} \\boxed{{{n}}}" for n in (5, -5)]},
    {"id": "halves", "phase_responses": ["0.5", "1/2"], "expected": "½", "run": "r", "step": 3},
    {"id": "thought", "phase_responses": [f"<think>{text}</think>Paris" for text in DIFFERENT]},
    {"id": "cut", "phase_responses": [f"<think>{text}" for text in DIFFERENT]},
    {"id": "flagged", "phase_responses": ["7", "8"], "vendi_score": 1.01, "collapsed": True},
]


def verdicts(server):
    return [batch["verdict"] for batch in reversed(server.api("batches")["results"])]


def test_after_an_upgrade_the_worker_corrects_verdicts_quietly(source, tmp_path):
    with old_server(source, tmp_path) as old:
        old.api("batches", MISJUDGED)
        before = verdicts(old)
        alerts = eventually(lambda: old.api("alerts")["results"])
    assert before == ["collapsed", "diverse", "diverse", "diverse", "collapsed"]

    after = ["diverse", "converged", "collapsed", "unmeasured", "collapsed"]
    with upgraded(old, "--no-worker") as new:
        assert verdicts(new) == before
        assert new.api("batches", MISJUDGED)["duplicates"] == len(MISJUDGED)
    with upgraded(old) as new:
        eventually(lambda: verdicts(new) == after)
        assert new.manage("rescore") == "Comparing 5 batches.\nDone."
        assert verdicts(new) == after
        (found,) = new.api("batches?run=r&step=3&grade=all_right")["results"]
        assert (found["source_id"], found["ideas"]) == ("halves", 1)
        assert new.api("batches", MISJUDGED)["duplicates"] == len(MISJUDGED)
        assert new.manage("check_totals") == "The totals equal a recount."
        now = new.api("alerts")["results"]
        assert [(a["id"], a["batches"]) for a in now] == [(a["id"], a["batches"]) for a in alerts]


@pytest.mark.slow
def test_the_worker_renews_the_old_search_index(source, tmp_path):
    def found(server, word):
        return len(server.api(f"batches?q={quote(word)}")["results"])

    with old_server(source, tmp_path) as old:
        old.api("batches", diverse(prompt="วันนี้มีข่าวดี 🎉 서울은 zebra"))
        assert (found(old, "zebra"), found(old, "ข่าว")) == (1, 0)
    with upgraded(old) as new:
        assert found(new, "zebra") == 1
        eventually(lambda: all(found(new, word) for word in ("ข่าว", "🎉", "서울", "zebra")), 60)


def test_work_that_waited_in_release_1_1_is_done(tmp_path):
    source = check_out(tmp_path / "release", "1.1.0")
    walks = """
from dashboard.projects.models import Project
from dashboard.work import queue
for job in (queue.Job.OLD_REPEATS, queue.Job.REINDEX, queue.Job.REJUDGE):
    queue.add(job, Project.objects.get())
"""
    with old_server(source, tmp_path, "--no-worker") as old:
        old.api("batches", [{"phase_responses": ["7", "7"], "domain": name} for name in "ab"])
        old.manage("shell", "-c", walks)
    with upgraded(old) as new:
        new.api("batches", {"phase_responses": ["7", "7"], "domain": "c"})
        eventually(lambda: new.manage("shell", "--no-imports", "-c", WORK_LEFT) == "0", 60)
        assert {alert["domain"] for alert in new.api("alerts")["results"]} == {"a", "b", "c"}
        assert (new.api("repeats")["batches"], len(new.api("batches?q=7")["results"])) == (3, 3)


@pytest.mark.slow
def test_rates_from_release_1_1_are_counted_anew_and_pruned_steps_keep_theirs(tmp_path):
    failed = {"error": "timeout"}
    steps = [
        ["18", "26"],
        ["26"] * 9 + ["18"],
        [failed, failed],
        ["18", failed, "I cannot say."],
        ["18", failed],
    ]
    prune = """
from dashboard.batches import store
from dashboard.batches.models import Batch, Content
first = Batch.objects.get(step=0)
store.delete(first.project, [first.pk], keep_totals=True)
Content.objects.filter(batch__step=4).delete()
"""
    with old_server(check_out(tmp_path / "release", "1.1.0"), tmp_path, "--no-worker") as old:
        shared = {"run": "r", "expected": 18}
        old.api(
            "batches", [shared | {"step": n, "phase_responses": s} for n, s in enumerate(steps)]
        )
        old.manage("shell", "-c", prune)
    with upgraded(old) as new:
        eventually(lambda: new.api("summary")["right_rate"] == 3 / 17, 60)
        found = new.api("steps?run=r")["steps"]
        assert [step["right_rate"] for step in found] == [0.5, 0.1, 0, 1 / 3, 0.5]
        assert [step["undecided_rate"] for step in found] == [0, 0, 0, 1 / 3, 0]
        assert new.api("summary")["agreed_wrong"] == 1
        assert len(new.api("batches?agreed=wrong")["results"]) == 1
