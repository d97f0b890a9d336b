"""Files that earlier releases have imported, imported by today's code."""

import json

import pytest

from tests.release.old_release import check_out, old_server, upgraded
from tests.support.records import collapsed, diverse
from tests.transfer.conftest import json_lines

pytestmark = [pytest.mark.storage, pytest.mark.slow]

SAME = {
    "records.jsonl": json_lines(diverse(step=1), {"vendi_score": -1}, collapsed(), collapsed()),
    "scores.csv": "Title\nvendi_score;Host;step\n2,5;h;\n1;h;\n1;h;\n",
    "numbered.csv": "id,students,response_1,response_2,tag:k\nn1,a;b,x,y,v\nn2,a;b,x\n",
    "lists.csv": 'prompt,responses\nList,"[""x"", ""y""]"\n',
    "ids.csv": "run_id,student,response,Tokens\nr1,a,x,1\nr2,a,x,1\nr1,b,y,2\nr2,b,,1\n",
    "tasks.csv": "prompt,student,response\nAdd,a,1\n,b,2\nHalve,a,3\n,b,4\n",
}
# Today these get more: students named after models, a prompt, rewards, a run, a right answer.
RICHER = {
    "models.csv": "prompt,model,response\nOne,a,1\nOne,b,2\nTwo,a,3\nTwo,b,4\n",
    "question.csv": "id,question,student,response,score,answer\nq,Add,a,4,1,4\nq,Add,b,5,1,4\n",
    "step.csv": "step,response_1,response_2\n1,x,y\n2,x,y\n",
    "seeds.csv": "prompt,student,response,seed\nNaN,a,x,NaN\nNaN,b,y,1\nOK,a,x,1\nOK,b,y,2\n",
}
# Release 1.0 made wrong batches of these.
CORRECTED = {
    "steps.csv": "step,prompt,response\n1,Go,a\n1,Go,b\n2,Go,c\n2,Go,d\n",
    "run.csv": "run_id,prompt,response\nall,P,a\nall,P,b\nall,Q,c\nall,Q,d\n",
    "rows.csv": "id,prompt,response\n1,R,a\n2,R,b\n",
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return check_out(tmp_path_factory.mktemp("release"))


def imported(install, folder, project, *names):
    """Import each file by itself, in one process, and return the counts and the export."""
    calls = [["import", "--json", "--project", project, str(folder / name)] for name in names]
    script = f"""
from contextlib import suppress
from django.core.management import call_command
for arguments in {calls!r}:
    with suppress(SystemExit):
        call_command(*arguments)
call_command("export", "--project", {project!r})
"""
    printed = [
        json.loads(line)
        for line in install.manage("shell", "--no-imports", "-c", script).splitlines()
    ]
    counts = [each for each in printed if "duplicates" in each]
    records = [each for each in printed if "dashboard_id" in each]
    return [each["created"] for each in counts], records


def test_what_was_imported_gives_the_same_batches_and_is_not_added_again(source, tmp_path):
    files = SAME | RICHER | CORRECTED
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    old = old_server(source, tmp_path)
    created, before = imported(old, tmp_path, "old", *files)
    assert created == [3, 3, 2, 1, 2, 2, 2, 1, 2, 1, 1, 1, 2]

    new = upgraded(old)
    added, after = imported(new, tmp_path, "old", *files)
    # The one batch is that which 1.0 rejected for its seed.
    assert dict(zip(files, added, strict=True)) == dict.fromkeys(files, 0) | {"seeds.csv": 1}
    assert after[:-1] == before

    created, fresh = imported(new, tmp_path, "fresh", *files)
    assert created[-len(CORRECTED) :] == [2, 2, 1]
    same = sum(created[: len(SAME)])
    # A new batch's id follows from what was sent, where release 1.0 hashed its scores too.
    ours = {"timestamp": None, "dashboard_id": None}
    timeless = [[each | ours for each in found[:same]] for found in (fresh, before)]
    assert timeless[0] == timeless[1]


# Release 1.1 read a sheet with a column called `response` by rules of its own.
READ_BY_OTHER_RULES = {
    "category.csv": "prompt,category,model,response,reward\nP1,maths,a,x,1\nP1,maths,b,y,0\n",
    "dated.csv": "created_at,prompt,response\n2026-06-01 10:00,P2,x\n2026-06-01 10:00,P2,y\n",
    "costs.csv": "step,vendi_score\n1,2.25\n2,2.25\n",
    "thought.csv": "step,response_1,response_2\n7,<think>Hm</think>p,q\n",
    "counted.jsonl": json_lines({"id": 1, "prompt": "P3", "response_1": "x", "response_2": "y"}),
    "chat.csv": "prompt,response\n" + '"[{""role"": ""user"", ""content"": ""P4""}]",x\n' * 2,
}


def test_what_release_1_1_imported_is_not_added_again_but_new_rows_are(tmp_path_factory, tmp_path):
    files = SAME | RICHER | CORRECTED | READ_BY_OTHER_RULES
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    old = old_server(check_out(tmp_path_factory.mktemp("release"), "1.1.0"), tmp_path)
    created, before = imported(old, tmp_path, "old", *files)
    assert all(created)

    grown = files["category.csv"] + "P5,maths,a,x,1\nP5,maths,b,y,0\n"
    (tmp_path / "grown.csv").write_text(grown)
    added, after = imported(upgraded(old), tmp_path, "old", *files, "grown.csv")
    assert dict(zip(files, added, strict=False)) == dict.fromkeys(files, 0)
    assert added[-1] == 1
    assert after[:-1] == before
