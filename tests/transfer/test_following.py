import json
import threading

import pytest
from django.db import OperationalError

from dashboard.batches.records import LIVE
from dashboard.transfer import following, storing
from dashboard.transfer.choices import Choices
from dashboard.transfer.following import Follower
from tests.support.records import collapsed, diverse
from tests.transfer.conftest import decision, json_lines, load, stored


class Watch:
    def __init__(self, project, path):
        self.path, self.tally, self.reported = path, storing.Tally(), []
        self.follower = Follower(project, [path], self.tally, self.reported.append, Choices(), LIVE)

    def look(self):
        self.follower.look(threading.Event())
        return {name: count for name, count in self.tally.counts.items() if count}

    def write(self, text, mode="w"):
        with self.path.open(mode) as file:
            file.write(text)
        return self.look()


@pytest.fixture
def watch(project, tmp_path, monkeypatch):
    monkeypatch.setattr(following, "SETTLE_SECONDS", 1000)
    watch = Watch(project, tmp_path / "log")
    yield watch
    stopped = threading.Event()
    stopped.set()
    watch.follower.run(stopped)


def log(numbers):
    return json.dumps([decision(number) for number in numbers], indent=2)


def test_a_log_that_is_caught_half_written_and_then_cut_counts_each_entry_once(watch):
    assert watch.look() == {}
    assert watch.write(log(range(3))) == {"created": 3}
    longer = log(range(5))
    for end in range(0, len(longer), 37):
        watch.write(longer[:end])
    assert watch.write(longer) == {"created": 5}
    assert watch.write(log(range(3, 8))) == {"created": 8}


def test_an_outcome_that_is_filled_in_later_is_no_conflict(watch):
    watch.write(log([1]))
    filled = json.dumps([decision(1) | {"outcome": "won"}])
    assert watch.write(filled) == {"created": 1, "duplicates": 1}


def test_a_file_that_stays_broken_is_reported_once_it_has_settled(watch, monkeypatch):
    assert watch.write(log(range(2))[:-30]) == {"created": 1}
    monkeypatch.setattr(following, "SETTLE_SECONDS", 0)
    watch.look()
    assert watch.look() == {"created": 1, "rejected": 1}


def test_csv_is_read_only_once_it_has_settled(watch, monkeypatch, project):
    assert watch.write("id,student,response\n1,a,x\n") == {}
    assert watch.write("1,b,y\n", "a") == {}
    monkeypatch.setattr(following, "SETTLE_SECONDS", 0)
    assert watch.look() == {"created": 1}
    assert stored(project)[0]["students"] == ["a", "b"]


def test_appended_lines_wait_for_their_end_and_agree_with_a_plain_import(watch, project):
    line = json_lines(collapsed())
    assert watch.write(line[:40], "a") == {}
    assert watch.write(line[40:] + line[:40], "a") == {"created": 1}
    assert watch.write(line[40:].rstrip(), "a") == {"created": 2}
    assert watch.write(f"\n{{broken\n{line}", "a") == {"created": 3, "rejected": 1}
    assert watch.reported[0].startswith(f"{watch.path}:3: not valid JSON at line 3")
    assert load(project, watch.path.read_text()).counts == {"duplicates": 3, "rejected": 1}


def test_a_renamed_file_is_read_to_its_end_beside_the_new_one(watch):
    with watch.path.open("w", buffering=1) as old:
        old.write(json_lines(diverse(id=1)))
        watch.look()
        old.write(json_lines(diverse(id=2)))
        watch.path.rename(watch.path.with_suffix(".1"))
        assert watch.look() == {"created": 2}
        assert watch.write(json_lines(diverse(id=3))) == {"created": 3}
        old.write(json_lines(diverse(id=4)))
    assert watch.look() == {"created": 4}


def test_a_truncated_file_is_read_from_its_start_even_if_it_has_outgrown_the_old(watch):
    watch.write(json_lines(diverse(id=1)))
    assert watch.write(json_lines(diverse(id=2), diverse(id=3))) == {"created": 3}


def test_entries_cut_from_the_log_during_an_outage_are_stored_after_it(watch, monkeypatch):
    def away(*_):
        raise OperationalError("database is locked")

    with monkeypatch.context() as outage:
        outage.setattr("dashboard.batches.store.save", away)
        outage.setattr("django.db.connection.close", lambda: None)
        watch.write(log(range(3)))
        assert watch.write(log(range(3, 5))) == {}
    assert watch.look() == {"created": 5}


def test_a_table_in_json_lines_is_read_once_it_has_settled(watch, project, monkeypatch):
    rows = [{"prompt": "Add", "model": model, "output": "4"} for model in "abc"]
    assert watch.write(json_lines(*rows[:2])) == {}
    assert watch.write(json_lines(rows[2]), "a") == {}
    monkeypatch.setattr(following, "SETTLE_SECONDS", 0)
    assert watch.look() == {"created": 1}
    assert stored(project)[0]["students"] == ["a", "b", "c"]
