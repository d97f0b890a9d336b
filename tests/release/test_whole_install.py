"""Everything in an earlier release's install is there after the upgrade, even after `kill -9`."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from tests.alerts.receivers import Receiver
from tests.release.old_release import COMMITS, check_out, old_server, upgraded
from tests.release.snapshot import answers
from tests.release.test_promises import only_known
from tests.release.whole_install import MEMBER_PASSWORD, RECORDS, furnish, tables
from tests.support.load import Visitor, signed_in
from tests.support.server import eventually

MOVED_TABLES = {
    # Its queues. The work in them moves to `work_due`.
    "1.0.0": {"batches_due", "meaning_sweep"},
    # Forms that were sent, and two aids to knowing a file again, which its batches now serve for.
    "1.1.0": {"pages_submission", "transfer_trail", "transfer_formerproject"},
}
MOVED_COLUMNS = {
    "transfer_upload": {"claim"},
    # Default rules take their new form, and what channels were told moves to `alerts_notice`.
    "alerts_rule": {"parameters"},
    "alerts_alert": {"parameters", "announced_at", "review_at"},
    "alerts_channel": {"retry_at", "leased_until", "moved_at"},
    # Django's list of models, of which one has a new name.
    "django_content_type": {"model"},
}
# Runs a command, and kills its own process just before the step that the first argument names.
KILLED_BEFORE = """
import os, re, signal, sys
from django.db.backends.signals import connection_created
from dashboard.runtime import cli

def step(text):
    if re.search(pattern, text):
        os.kill(os.getpid(), signal.SIGKILL)

def statement(execute, sql, parameters, *more):
    step(f"{sql} {parameters}")
    return execute(sql, parameters, *more)

def watch(connection, **_):
    connection.execute_wrappers.append(statement)

pattern = sys.argv.pop(1)
connection_created.connect(watch)
sys.addaudithook(lambda event, details: event == "os.rename" and step(f"rename {details}"))
cli.main()
"""
STEPS = [
    "(?s)INSERT INTO work_due.*'reindex'",
    # Django has changed the tables by then, and is about to note that it has.
    "INSERT INTO .django_migrations.*0006_rules_on_a_change",
    "CREATE INDEX .batch_by_sure",
    "INSERT INTO .auth_permission",
]
# The worker has written the new results of old batches by then, and has not committed them.
# With so few batches, either walk may be the one that compares them.
END_OF_COMPARING = "(?i)DELETE FROM .work_due.*claim.*(upgrade|reindex)"


@contextmanager
def stopped_install(folder, release, **environment):
    source = check_out(folder / "release", release)
    environment["DIVERSITY_WEBHOOK_ALLOW"] = "127.0.0.1"
    with Receiver() as receiver, Receiver() as chat:
        with old_server(source, folder, "--no-worker", **environment) as old:
            tokens, said = furnish(old, release, receiver, chat)
            session = signed_in(old).cookies
        yield SimpleNamespace(
            release=release,
            old=old,
            receiver=receiver,
            tokens=tokens,
            said=said,
            session=session,
            rows=tables(old),
        )


def kill_before(step, install, *arguments):
    command = [sys.executable, "-c", KILLED_BEFORE, step, *arguments]
    done = subprocess.run(command, env=upgraded(install.old).environment, timeout=120)
    assert done.returncode == -signal.SIGKILL, step


def assert_every_row_is_kept(install, after):
    before = install.rows
    assert set(before) - set(after) == MOVED_TABLES[install.release]
    for table in set(before) & set(after):
        for row in before[table]:
            kept = {name: row[name] for name in set(row) - MOVED_COLUMNS.get(table, set())}
            assert any(kept.items() <= each.items() for each in after[table]), (table, row)


def assert_people_and_tokens_get_in(new, install):
    def status(token, method):
        headers = {"Authorization": f"Bearer {install.tokens[token]}"}
        body = RECORDS[:1] if method == "POST" else None
        return new.request(method, "/api/v1/batches", body, headers).status

    reads, writes = ([status(t, m) for t in ("read", "ingest", "revoked")] for m in ("GET", "POST"))
    assert (reads, writes) == ([200, 403, 401], [403, 200, 401])
    assert status("other", "GET") == 200

    member = Visitor(new.url)
    assert member.submit("/accounts/login/", username="bo", password=MEMBER_PASSWORD).status == 302
    assert [member.get(f"/p/{slug}/").status for slug in ("other", "default")] == [200, 404]

    admin = Visitor(new.url)
    admin.cookies = install.session
    pages = ["", "batches/", "alerts/", "students/", "compare/", "repeats/", "import/"]
    pages += [f"settings/{tab}/" for tab in ("rules", "channels", "members", "meaning", "status")]
    pages = [f"/p/{slug}/{page}" for slug in ("default", "other") for page in pages]
    pages += [
        each["url"] for kind in ("batches", "alerts") for each in install.said[kind]["results"]
    ]
    assert {page for page in pages if admin.get(page).status != 200} == set()


def assert_the_waiting_work_is_done(new, install):
    def announced():
        # A message that was under way when the worker was killed may come twice, under one id.
        bodies = {r.headers["webhook-id"]: r.json for r in install.receiver.requests}.values()
        return sorted((body["type"], body["data"]["domain"]) for body in bodies)

    firing = [("alert.firing", name) for name in ("handled", "muted", "resolved", "waiting")]
    eventually(lambda: announced() == [*firing, ("alert.resolved", "resolved")], 60)
    batches = install.said["summary"]["batches"] + 2  # The upload and the trace.
    eventually(lambda: new.api("summary")["batches"] == batches, 60)
    # Meaning scores are off here, so they alone go on waiting.
    eventually(lambda: {row["job"] for row in tables(new)["work_due"]} == {"meaning"}, 60)
    assert new.manage("check_totals") == "The totals equal a recount."


def assert_old_batches_are_compared_again(new, install):
    batches = {batch["source_id"]: batch for batch in new.api("batches")["results"]}
    found = [(batches[name]["grade"], batches[name]["sure"]) for name in ("sum", "marks")]
    assert found == [("mixed", True), ("all_wrong", True)]
    assert batches["graded-later"]["grade"] == (None if install.release == "1.0.0" else "all_right")
    assert new.api("steps?run=r")["steps"][0]["right_rate"] == 2 / 3
    alerting = sorted(alert["domain"] for alert in new.api("alerts")["results"])
    assert alerting == ["handled", "muted", "resolved", "waiting"]


def assert_the_upgrade_keeps_everything(install):
    with upgraded(install.old, "--no-worker") as new:
        assert_every_row_is_kept(install, tables(new))
        assert only_known(answers(new), install.said) == install.said
        assert new.api("batches", RECORDS)["duplicates"] == len(RECORDS)
        again = new.run("import", "--json", new.folder / "imported.jsonl")
        assert json.loads(again.stdout)["duplicates"] == 1
        assert_people_and_tokens_get_in(new, install)
        kill_before(END_OF_COMPARING, install, "worker")
        with new.spawn("worker") as worker:
            try:
                assert_the_waiting_work_is_done(new, install)
                assert_old_batches_are_compared_again(new, install)
            finally:
                worker.terminate()
    assert " ERROR " not in new.log


def assert_the_copy_leads_back_until_it_expires(install):
    data, back = install.old.folder / "data", install.old.folder / "back"
    (copy,) = data.glob("before-upgrade*")
    (back / "data").mkdir(parents=True)
    (back / "data" / "dashboard.sqlite3").write_bytes(copy.read_bytes())
    source = install.old.folder / "release"
    with old_server(source, back, "--no-worker", DATABASE_URL="") as old:
        old.token = install.old.token
        assert answers(old) == install.said
    os.utime(copy, (0, copy.stat().st_mtime - 7 * 86_400))
    with upgraded(install.old):
        eventually(lambda: not copy.exists(), 60)


@pytest.mark.slow
@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
@pytest.mark.parametrize("release", COMMITS)
def test_killed_upgrades_change_nothing_and_a_whole_one_keeps_all(
    release, database, request, tmp_path
):
    url = "" if database == "sqlite" else request.getfixturevalue("cluster").new_database()
    kills = [(step, "serve", "--port=0") for step in STEPS] + [(STEPS[1], "migrate")]
    kills += [] if url else [("rename .*before-upgrade", "serve", "--port=0")]
    with stopped_install(tmp_path, release, DATABASE_URL=url) as install:
        ours = ("alerts", "batches", "meaning", "projects", "repeats", "traces", "transfer")
        empty = {name for name, rows in install.rows.items() if name.startswith(ours) and not rows}
        assert len(empty) <= 7, empty
        for step, *command in kills:
            kill_before(step, install, *command)
            assert tables(install.old) == install.rows, step
        assert install.old.manage("check_totals") == "The totals equal a recount."
        assert_the_upgrade_keeps_everything(install)
        if not url:
            assert_the_copy_leads_back_until_it_expires(install)
