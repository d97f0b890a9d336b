"""What a real earlier release has stored is a duplicate when it comes again."""

import json
import signal

import pytest

from tests.release.old_release import COMMITS, check_out, old_server, upgraded
from tests.support.api_objects import chat, claude, on_the_wire, responses_api
from tests.support.records import DIFFERENT, ago, collapsed, diverse, unmeasured

pytestmark = [pytest.mark.storage, pytest.mark.slow]

THINKING = [f"<think>{text}</think> It is {n % 2}." for n, text in enumerate(DIFFERENT)]
SHAPES = [
    diverse(),
    collapsed(),
    unmeasured(),
    diverse(vendi_score=2.5, collapsed=False, selected_student="b", response=DIFFERENT[1]),
    diverse(vendi_score=2.5, collapsed=False, selected_index=2, selected_student="c"),
    diverse(response="Something else", expected="4", run="r", step="3", tags={"k": 1.0}),
    collapsed(students=["a", "b", "b"], vendi_score=1, selected_student="b"),
    {"phase_responses": THINKING},
    {"phase_responses": [*THINKING, "<think>And so"], "vendi_score": 3},
    {"phase_responses": {"a": "x", "b": None}},
    {"phase_responses": [{"response": t, "correct": "yes", "cost": "?"} for t in DIFFERENT]},
    {"phase_responses": [{"response": t, "finish_reason": "length"} for t in DIFFERENT]},
    {"vendi_score": 1.0},
    {"vendi_score": 2, "students": ["a", "b"], "selected_student": "b"},
    {
        "phases": [{"student_id": t[0], "seed": 1, "response": t} for t in DIFFERENT],
        "vendi_score": 2.9,
        "selected_student": "K",
        "selected_response": DIFFERENT[1],
    },
    {"choice": {"vendi_score": 1.2345, "students": ["a", "b"]}, "outcome": None},
]
COMPLETION, MESSAGE = on_the_wire(chat("x", "y")), on_the_wire(claude("x"))
RESPONSE = on_the_wire(responses_api("x", temperature=0.5, instructions="Be brief."))
REQUEST = {"messages": [{"role": "user", "content": "Why?"}], "system": "Be brief.", "top_p": 1}
WITH_STUDENTS = [
    {"student": "Ann", "mark": "B"},
    {"Student": " Bo ", "answer": 4, "why": ["é", 1.5], "seed": "7", "model": "", "correct": 1},
    {"student": "Cy", "answer": "4", "temperature": 0.5},
    {"student": "Di", "answer": "4"},
]
NEW_IN_1_1 = [
    {"phase_responses": [COMPLETION, MESSAGE]},
    {"response": COMPLETION},
    {"phase_responses": WITH_STUDENTS},
    {"phase_responses": ['{"student": "Ann", "mark": "B"}', "B"]},
    {"prompt": REQUEST, "phase_responses": [RESPONSE, {"response": COMPLETION, "temperature": 1}]},
]
TIME = ago(days=2)
KEY = {"Idempotency-Key": "first"}

DROP_TEXTS = """
from dashboard.batches import store
from dashboard.projects.models import Project
project = Project.objects.get(slug="default")
store.drop_texts(project, list(project.batches.values_list("pk", flat=True)))
"""
PRUNE = """
from datetime import timedelta
from django.utils import timezone
from dashboard.batches import store
from dashboard.projects.models import Project
Project.objects.update(pruned_before=timezone.now() - timedelta(days=1))
project = Project.objects.get(slug="default")
store.delete(project, list(project.batches.values_list("pk", flat=True)), keep_totals=True)
"""
DIE_WHILE_MIGRATING = """
import os, signal
from django.core.management import call_command
from django.db import connection

def die_after_the_write(execute, sql, *arguments):
    result = execute(sql, *arguments)
    if sql.startswith("UPDATE") and "scored_ids_until" in sql:
        os.kill(os.getpid(), signal.SIGKILL)
    return result

with connection.execute_wrapper(die_after_the_write):
    call_command("migrate")
"""


def records_for(release):
    """Each shape with an id, with an id and a time, with a time alone, and with neither."""
    records = []
    for n, shape in enumerate(SHAPES + NEW_IN_1_1 * (release != "1.0.0")):
        both = {"id": f"timed-{n}", "timestamp": TIME}
        records += [shape | kind for kind in (both, {"id": n}, {"timestamp": TIME}, {})]
    return [*records, {"timestamp": TIME, "choice": {"vendi_score": 1, "batch_id": "awaited"}}]


def send(server, records, headers=KEY):
    answer = server.request("POST", "/api/v1/batches", records, headers).json()
    return [(result["status"], result.get("id")) for result in answer["results"]]


def imported(install, file, project="default"):
    return json.loads(install.manage("import", "--json", "--project", project, str(file)))


def write(file, records):
    file.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return file


@pytest.fixture(scope="module", params=COMMITS)
def release(request, tmp_path_factory):
    source = check_out(tmp_path_factory.mktemp("release"), request.param)
    return source, records_for(request.param)


@pytest.fixture
def stored(release, tmp_path):
    """An old install that has had the records by HTTP, and those without an identity by file."""
    source, records = release
    file = write(tmp_path / "log.jsonl", SHAPES)
    with old_server(source, tmp_path, "--no-worker") as old:
        first = send(old, records)
    assert {status for status, _ in first} == {"created"}
    assert imported(old, file)["created"] == len(SHAPES)
    return old, records, [uid for _, uid in first], file


@pytest.mark.parametrize("script", ["pass", DROP_TEXTS], ids=["texts kept", "texts dropped"])
def test_stored_records_and_their_export_are_duplicates(stored, script):
    old, records, uids, file = stored
    export = [json.loads(line) for line in old.manage("export").splitlines()]
    old.manage("shell", "--no-imports", "-c", script)
    killed = upgraded(old).run("shell", "--no-imports", "-c", DIE_WHILE_MIGRATING)
    assert killed.returncode == -signal.SIGKILL, killed.stderr

    with upgraded(old) as new:
        new.manage("rescore")
        assert send(new, records) == [("duplicate", uid) for uid in uids]
        assert send(new, export) == [("duplicate", each["dashboard_id"]) for each in export]
        grown = imported(new, write(file, [*SHAPES, SHAPES[0]]))
        assert (grown["created"], grown["duplicates"]) == (1, len(SHAPES))

        changed = [record | {"prompt": "Other"} for record in records[:-1]]
        expected = ["rejected" if "id" in record else "created" for record in changed]
        assert [status for status, _ in send(new, changed)] == expected
        assert send(new, [diverse()], {"Idempotency-Key": "second"})[0][0] == "created"
        assert send(new, [diverse(id="awaited")]) == [("duplicate", uids[-1])]
        assert len(new.api(f"batches/{uids[-1]}")["phase_responses"]) == 3


def test_pruned_records_do_not_come_back(stored):
    old, records, _, file = stored
    old.manage("shell", "--no-imports", "-c", PRUNE)
    with upgraded(old) as new:
        assert {status for status, _ in send(new, records)} == {"skipped"}
        assert imported(new, file)["skipped"] == len(SHAPES)


def test_an_export_in_a_new_project_still_knows_the_file_that_it_came_from(stored, tmp_path):
    old, _, uids, file = stored
    (export := tmp_path / "export.jsonl").write_text(old.manage("export"))
    new = upgraded(old)
    assert imported(new, export, "moved")["created"] == len(uids) + len(SHAPES)
    assert imported(new, file, "moved")["duplicates"] == len(SHAPES)
