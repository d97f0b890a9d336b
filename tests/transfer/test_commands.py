import dataclasses
import json
import time

import pytest
from django.core.management import CommandError, call_command

from dashboard.runtime.management.commands.export import FILTERS
from dashboard.stats.filters import Filters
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


def test_export_takes_every_filter_of_the_list(api, capsys):
    assert set(FILTERS) == {field.name for field in dataclasses.fields(Filters)}
    api.send(collapsed(id=1, tags={"k": "v"}), collapsed(id=2), diverse(id=3, tags={"k": "v"}))
    call_command("export", "--verdict", "collapsed", "--tag", "k:v", "-q", "pointers")
    assert json.loads(capsys.readouterr().out)["id"] == "1"
    with pytest.raises(CommandError, match=r"since: .* is not a time"):
        call_command("export", "--since", "soon")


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
