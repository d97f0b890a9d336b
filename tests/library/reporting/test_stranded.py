"""Records that wait in the spool of an address or a token that is no longer used."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from diversity.cli.main import main
from diversity.reporter import Reporter, Status
from tests.library.servers import ROOT, DashboardStub, bare_python, run_code

REFUSED = (401, {"error": "the token is unknown or revoked"})


@pytest.fixture(autouse=True)
def _awkward_folder(_own_environment, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "Ada's $state"))


@pytest.fixture
def mended(dashboard, monkeypatch):
    """The dashboard takes one token only, and the environment has it."""
    respond = dashboard.respond
    dashboard.respond = lambda r: (
        respond(r) if r.headers["Authorization"] == "Bearer right" else REFUSED
    )
    monkeypatch.setenv("DIVERSITY_URL", dashboard.url)
    monkeypatch.setenv("DIVERSITY_TOKEN", "right")
    return dashboard


def leave_behind(url, token):
    with Reporter(url, token) as reporter:
        reporter.report({"id": "a", "vendi_score": 2})
        reporter.grade(reporter.report({"id": "b", "vendi_score": 2}), correct=[True])
    return reporter.spool_dir


def run_the_logged_command(caplog):
    (command,) = re.findall(r"run: python (-m diversity send .*)", caplog.text)
    return bare_python(*shlex.split(command))


@pytest.mark.parametrize("cause", ["refused token", "rotated token", "old address", "bad address"])
def test_the_next_reporter_says_what_waits_and_its_command_sends_it(mended, caplog, cause):
    gone = DashboardStub()
    if cause == "rotated token":
        mended.script = [None] * 99
    url = {"old address": gone.url, "bad address": "localhost:1"}.get(cause, mended.url)
    leave_behind(url, "old" if "token" in cause else "right")
    gone.stop()
    mended.script = []
    caplog.clear()

    with Reporter() as reporter:
        reporter.report({"id": "c", "vendi_score": 2})
    assert reporter.status() == Status(1, 0, 0, 0, stranded=3)
    assert "2 record(s) and 1 grade(s) wait" in caplog.text
    assert mended.ids == ["c"]

    done = run_the_logged_command(caplog)
    assert (done.returncode, done.stdout, done.stderr) == (
        0,
        "Sent 3 record(s) and grade(s).\n",
        "",
    )
    assert (mended.ids, len(mended.grades)) == (["a", "b", "c"], 1)
    caplog.clear()
    with Reporter() as reporter:
        assert (reporter.status().stranded, caplog.text) == (0, "")


def test_the_refusal_itself_names_the_command(mended, caplog):
    with Reporter(token="wrong") as reporter:
        reporter.report({"id": "a", "vendi_score": 2})
    assert run_the_logged_command(caplog).returncode == 0
    assert mended.ids == ["a"]


@pytest.mark.parametrize(("release", "grades"), [("1.0.0", 0), ("1.1.0", 1)])
def test_the_spool_of_an_earlier_release_is_found_and_sent(mended, caplog, release, grades):
    with Reporter() as reporter:
        old = reporter.spool_dir.with_name("0123456789abcdef")
    shutil.copytree(ROOT / "tests/release/released" / release / "spool", old)
    Reporter().close()
    assert f"2 record(s) and {grades} grade(s) wait" in caplog.text
    assert run_the_logged_command(caplog).returncode == 0
    assert (mended.ids, len(mended.grades)) == (["spooled-1", "spooled-2"], grades)


def test_the_spool_of_a_running_reporter_is_its_own_until_it_dies(mended, capsys):
    code = """if True:
        import os, time
        from diversity.reporter import Reporter
        reporter = Reporter(token="other")
        reporter.grade("a", expected=1)
        if not os.fork():
            os._exit(0)
        os.wait()
        print(reporter.spool_dir, flush=True)
        time.sleep(120)
    """
    command = [sys.executable, "-S", "-c", code]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as harness:
        try:
            folder = harness.stdout.readline().strip()
            with Reporter() as reporter:
                assert reporter.status().stranded == 0
            assert main(["send", folder]) == 2
            assert "stop it first" in capsys.readouterr().err
        finally:
            harness.kill()
    assert reporter.status().stranded == 1


def test_a_forked_child_keeps_its_files_when_it_drops_the_parents_lock(mended):
    code = """
        import os
        from diversity.reporter import Reporter
        reporter = Reporter()
        parents = reporter._in_use
        if not os.fork():
            opened = [os.open(os.devnull, os.O_RDONLY) for _ in range(5)]
            parents.close()
            os._exit(sum(not os.fstat(descriptor) for descriptor in opened))
        assert os.wait()[1] == 0
    """
    done = run_code(code)
    assert done.returncode == 0, done.stderr


def test_a_reporter_with_its_own_folder_looks_at_no_other(mended, spool):
    shutil.copytree(leave_behind(mended.url, "old"), spool.with_name("neighbour"))
    with Reporter(spool_dir=spool) as reporter:
        assert reporter.status().stranded == 0


@pytest.mark.parametrize("answer", [REFUSED, None])
def test_send_fails_and_loses_nothing_if_the_records_are_not_taken(mended, capsys, answer):
    folder = leave_behind(mended.url, "old")
    mended.script = [answer] * 99
    assert main(["send", str(folder), "--timeout", "0.3"]) == 1
    assert "2 record(s) and 1 grade(s) still wait" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "is not a spool"),
        ({"DIVERSITY_TOKEN": ""}, "DIVERSITY_TOKEN is not set"),
        ({"DIVERSITY_URL": "localhost"}, "check DIVERSITY_URL"),
    ],
)
def test_send_names_what_is_wrong(mended, spool, capsys, monkeypatch, settings, cause):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    assert main(["send", os.fspath(spool)]) == 2
    assert cause in capsys.readouterr().err
    assert not spool.exists()
