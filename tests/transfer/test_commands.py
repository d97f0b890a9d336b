import dataclasses
import io
import json
import os
import subprocess
import time

import pytest
from django.core.management import CommandError, call_command

from dashboard.batches import queueing, search, store
from dashboard.batches.models import Domain
from dashboard.projects.models import Project
from dashboard.runtime.management.commands.export import FILTERS
from dashboard.stats.filters import Filters
from dashboard.transfer import storing
from dashboard.transfer.duplicates import positions
from dashboard.work.models import Due, Job
from tests.support.packed_files import workbook
from tests.support.records import collapsed, diverse
from tests.support.server import Server, eventually
from tests.transfer.conftest import decision, json_lines


def test_import_names_rejections_by_file_and_line_and_exits_1(db, tmp_path, capsys):
    (good := tmp_path / "good.jsonl").write_text(json_lines(diverse(), {"status": "done"}))
    (bad := tmp_path / "bad.csv").write_text("vendi_score\n2\nNaN\n")
    with pytest.raises(SystemExit, match="1"):
        call_command("import", good, bad, "--json", "--project", "new")
    printed = capsys.readouterr()
    assert json.loads(printed.out) == {"created": 2, "duplicates": 0, "skipped": 1, "rejected": 1}
    assert printed.err == f'{bad}:3: vendi_score: "NaN" is not a score\n'


def test_a_mistyped_name_stops_the_import_before_it_starts(project, tmp_path):
    (good := tmp_path / "good.jsonl").write_text(json_lines(diverse()))
    with pytest.raises(CommandError, match="There is no file"):
        call_command("import", good, tmp_path / "god.jsonl")
    assert not project.batches.exists()


def test_a_dry_run_shows_the_batches_and_the_true_counts_and_writes_nothing(db, tmp_path, capsys):
    (path := tmp_path / "a.csv").write_text("q,ada,bob\nAdd,one,two\n")
    flags = ["--project", "new", "--map", "prompt=q", "--set", "domain=maths"]
    call_command("import", path, "--dry-run", *flags)
    printed = capsys.readouterr().out
    assert printed.startswith("1 created")
    assert "Add [domain maths]\n  ada: one\n  bob: two\n" in printed
    assert not Project.objects.filter(slug="new").exists()
    call_command("import", path, *flags)
    capsys.readouterr()
    call_command("import", path, "--dry-run", "--json", *flags)
    assert json.loads(capsys.readouterr().out)["duplicates"] == 1


def test_an_import_reaches_the_alert_rules_if_it_is_asked_to(project, tmp_path):
    (path := tmp_path / "a.jsonl").write_text(json_lines(collapsed(), diverse()))
    call_command("import", path, "--alerts")
    assert queueing.count(Job.ALERTS, project) == 2


@pytest.mark.parametrize("flags", [[], ["--no-alerts"]])
def test_an_import_opens_no_alerts_even_when_a_verdict_changes_later(project, tmp_path, flags):
    (path := tmp_path / "a.jsonl").write_text(json_lines(collapsed(), diverse()))
    call_command("import", path, *flags)
    ids = list(project.batches.values_list("pk", flat=True))
    assert store.revise(project, ids, lambda batch: setattr(batch, "verdict", "converged")) == 2
    assert not Due.objects.filter(job=Job.ALERTS).exists()


def test_undo_leaves_the_totals_as_they_were_and_the_file_can_come_again(api, tmp_path, capsys):
    api.send(diverse())
    before = api.get("summary")
    (path := tmp_path / "a.jsonl").write_text(
        json_lines(collapsed(timestamp="2026-01-02", domain="x"))
    )
    call_command("import", path, path)
    printed = capsys.readouterr().out
    assert "dated 2026-01-02 00:00 UTC" in printed
    call_command(*printed.rpartition("again: diversity-dashboard ")[2].split())
    assert api.get("summary") == before
    assert not Domain.objects.filter(name="x").exists()
    call_command("import", path)
    assert capsys.readouterr().out.startswith("1 deleted\n1 created")


def test_a_packed_file_can_come_through_a_pipe(project, monkeypatch):
    data = workbook([["prompt", "ada", "bob"], ["Add", "one", "two"]])
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    call_command("import", "-")
    assert project.batches.get().students == ["ada", "bob"]


def test_export_takes_every_filter_of_the_list(api, capsys):
    assert set(FILTERS) == {field.name for field in dataclasses.fields(Filters)}
    api.send(collapsed(id=1, tags={"k": "v"}), collapsed(id=2), diverse(id=3, tags={"k": "v"}))
    call_command("export", "--verdict", "collapsed", "--tag", "k:v", "-q", "pointers")
    assert json.loads(capsys.readouterr().out)["id"] == "1"
    with pytest.raises(CommandError, match=r"since: .* is not a time"):
        call_command("export", "--since", "soon")


def test_a_reader_that_has_gone_is_not_a_file_that_cannot_be_read(server):
    gone, pipe = os.pipe()
    os.close(gone)
    streams = {"capture_output": False, "stdout": pipe, "stderr": subprocess.PIPE}
    done = server.run("import", "-", "--dry-run", input=json.dumps(diverse()), **streams)
    os.close(pipe)
    assert (done.returncode, done.stderr) == (141, "")


def test_an_export_can_be_piped_into_another_install(server, tmp_path):
    server.api("batches", [diverse(prompt="Grüße 日本"), collapsed()])
    data = server.request("GET", "/api/v1/export", headers={"Accept-Encoding": "gzip"}).data
    second = Server(tmp_path / "second", PYTHONIOENCODING="ascii")
    assert second.run("import", "-", input=data, text=False).stdout.startswith(b"2 created")
    assert second.run("export", text=False).stdout == data


@pytest.mark.slow
def test_following_a_busy_decision_log_misses_nothing_across_kills(server, tmp_path):
    path, entries, total = tmp_path / "decision_log.json", [], 2200

    def caught_up(count):
        eventually(lambda: server.api("summary")["batches"] >= count, 90)

    follower = server.spawn("import", "--follow", path)
    try:
        for number in range(1, total + 1):
            entries.append(decision(number))
            entries = entries[-500:] if len(entries) > 1000 else entries
            if number % 20 == 0:
                with path.open("w") as file:
                    json.dump(entries, file, indent=2)
                time.sleep(0.05)
            if number % 700 == 0:
                follower.kill()
                follower.wait()
            elif number % 700 == 200:
                if follower.poll() is not None:
                    follower = server.spawn("import", "--follow", path)
                caught_up(number)
        follower = server.spawn("import", "--follow", path)
        caught_up(total)
        follower.terminate()
        assert follower.wait(30) == 0
    finally:
        follower.kill()
    ids = [json.loads(line)["id"] for line in server.manage("export").splitlines()]
    assert ids == [f"{number:08x}" for number in range(1, total + 1)]


@pytest.mark.parametrize(
    ("column", "value", "opening"),
    [
        ("timestamp", "2024-03-01T10:00:30Z", "2 calls bring 2.00 ideas"),
        ("step", "5", "too few batches or steps yet"),
    ],
)
def test_the_summary_leads_to_the_page_with_the_answer(
    api, member, tmp_path, capsys, column, value, opening
):
    api.send(collapsed())
    (path := tmp_path / "a.csv").write_text(f"{column},prompt,gpt-4o,claude\n{value},Add,1,2\n")
    call_command("import", path)
    address = capsys.readouterr().out.splitlines()[-2]
    assert opening in member.get(address).text


def test_text_that_the_output_cannot_encode_is_printed_as_escapes(server, tmp_path):
    path = tmp_path / "runs.jsonl"
    path.write_text('{"phase_responses": ["café", "茶"]}', encoding="utf-8")
    server.environment["PYTHONIOENCODING"] = "ascii"
    printed = server.manage("import", "--dry-run", path)
    assert r"caf\xe9" in printed
    assert r"\u8336" in printed


def test_a_folder_stands_for_its_files_of_data(project, tmp_path):
    for name in ("ada/out.csv", "bob/out.csv", "bob/notes.md", ".cache/out.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"prompt,response\nAdd,{name}\n")
    call_command("import", tmp_path)
    assert project.batches.get().students == ["ada/out", "bob/out"]


def test_a_long_import_keeps_the_search_index_near(transactional_db, tmp_path, monkeypatch):
    monkeypatch.setattr(positions, "RECORDS_A_STEP", 25)
    monkeypatch.setattr(search, "MOST_WAITING", 30)
    monkeypatch.setattr(search, "BATCHES_A_STEP", 5)
    (path := tmp_path / "a.jsonl").write_text(json_lines(*[diverse()] * 125))
    call_command("import", path)
    project = Project.objects.get()
    assert project.batches.count() == 125
    assert 0 < queueing.count(Job.SEARCH, project) <= 30


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_temporary_folder_is_named_and_nothing_is_stored(project, tmp_path, monkeypatch):
    (path := tmp_path / "a.jsonl").write_text(json_lines(diverse()))
    call_command("import", path)
    path.write_text(json_lines(collapsed()))
    monkeypatch.setattr(storing, "TemporaryFile", lambda: io.FileIO("/dev/full", "w"))
    with pytest.raises(CommandError, match=r"TMPDIR: .* No space left"):
        call_command("import", path)
    assert project.batches.count() == 1
