"""Today's library beside the library and the server of release 1.0."""

import os

import pytest

from diversity.reporter import Reporter
from tests.library.servers import ROOT, ChatStub, DashboardStub, bare_python, completion
from tests.release.old_release import check_out, old_server, upgraded
from tests.support.server import eventually

REPORT = """
import sys
from diversity.reporter import Reporter
assert not hasattr(Reporter, "grade"), "this is not the reporter of 1.0"
*arguments, name = sys.argv[1:]
with Reporter(*arguments) as reporter:
    reporter.report({"id": name, "phase_responses": ["1", "2", "2"]})
print(reporter.status())
"""


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return check_out(tmp_path_factory.mktemp("release"))


def run_with(source, folder, *arguments):
    folder.mkdir()
    done = bare_python(*arguments, cwd=folder, env=os.environ | {"PYTHONPATH": str(source)})
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def test_a_harness_written_for_1_0_gets_the_same_results(old, tmp_path):
    chat = ChatStub().start()
    chat.respond = lambda request: completion(request.json["messages"][0]["content"])
    harness = ROOT / "tests/release/harness.py"
    then = run_with(old, tmp_path / "then", harness, chat.url)
    now = run_with(ROOT, tmp_path / "now", harness, chat.url)
    chat.stop()
    assert len(then) > 500
    assert now == then


def test_a_1_0_reporter_on_the_same_spool_leaves_grades_alone(old, tmp_path):
    spool, dashboard = tmp_path / "spool", DashboardStub().start()
    with Reporter(spool_dir=spool) as reporter:
        reporter.grade(reporter.report({"id": "a", "phase_responses": ["1", "2"]}), expected="1")
    code = f"import diversity.reporter as r; r.Reporter({dashboard.url!r}, 't', {str(spool)!r})"
    run_with(old, tmp_path / "then", "-c", f"{code}.flush()")
    assert (dashboard.ids, len(dashboard.requests[0].records)) == (["a"], 1)
    with Reporter(dashboard.url, "t", spool) as reporter:
        assert reporter.flush()
    dashboard.stop()
    assert dashboard.grades == [{"source_id": "a", "expected": "1"}]


@pytest.mark.slow
def test_a_1_0_reporter_carries_its_spool_across_the_upgrade_of_the_server(old, tmp_path):
    def report(server, name):
        arguments = (server.url, server.token, tmp_path / "spool", name)
        done = bare_python("-c", REPORT, *arguments, cwd=old, env=os.environ | {"PYTHONPATH": old})
        return done.stdout.strip()

    with old_server(old, tmp_path) as server:
        assert report(server, "before") == "Status(delivered=1, kept_aside=0, dropped=0, waiting=0)"
    assert report(server, "during") == "Status(delivered=0, kept_aside=0, dropped=0, waiting=1)"
    with upgraded(server) as server:
        assert report(server, "after") == "Status(delivered=2, kept_aside=0, dropped=0, waiting=0)"
        eventually(lambda: all(batch["ideas"] for batch in server.api("batches")["results"]))
        stored = [
            (batch["source_id"], batch["ideas"]) for batch in server.api("batches")["results"]
        ]
    assert stored == [("after", 2), ("during", 2), ("before", 2)]
