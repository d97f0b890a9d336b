import json
import os
import subprocess
import sys
from io import StringIO
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command
from markdown_it import MarkdownIt

from tests.stats.traffic import graded, plain

MANAGE = Path(__file__).parents[2] / "manage.py"
AWKWARD = "@all | <img src=x> ``a`` [b](http://x.test) **c** #1\n# d \\|`"


@pytest.fixture
def files(tmp_path):
    def write(baseline, candidate):
        flags = []
        for side, records in (("baseline", baseline), ("candidate", candidate)):
            path = tmp_path / f"{side}.jsonl"
            path.write_text("".join(json.dumps(record) + "\n" for record in records))
            flags += [f"--{side}", str(path)]
        return flags

    return write


def check(*flags):
    out = StringIO()
    try:
        call_command("check", *flags, stdout=out, stderr=StringIO())
    except SystemExit as stop:
        return stop.code, out.getvalue()
    return 0, out.getvalue()


def tasks(finals, count=30, **fields):
    return [graded(n, finals, id=n + 1, **fields) for n in range(count)]


def test_the_command_fails_a_loss_and_leaves_the_data_folder_and_the_database_alone(
    files, tmp_path
):
    scratch, report = tmp_path / "scratch", tmp_path / "report.html"
    scratch.mkdir()
    environment = os.environ | {
        "DIVERSITY_DATA_DIR": str(tmp_path / "data"),
        "TMPDIR": str(scratch),
    }
    flags = files(tasks([7, 7, 7, 1]), tasks([7, 7, None, 1]))
    done = subprocess.run(
        [sys.executable, MANAGE, "check", *flags, "--json", "--html", report],
        env=environment | {"DATABASE_URL": "not an address"},
        capture_output=True,
        check=False,
    )
    result = json.loads(done.stdout)
    right = result["measures"][0]
    assert (done.returncode, result["verdict"]) == (1, "worse")
    assert (right["baseline"], right["candidate"], right["change"]) == (0.75, 0.5, -0.25)
    assert "failed calls +25.0" in result["notes"][0]
    assert result["summary"] in report.read_text()
    assert "The answer is" not in report.read_text()
    assert not (tmp_path / "data").exists()
    assert list(scratch.iterdir()) == []


def test_one_answer_a_task_gives_one_figure_for_the_loss_and_no_noise(db, files):
    def rows(right):
        outputs = ["It is 7."] * right + ["It is 8."] * (399 - right) + ["I cannot say."]
        return [{"question": f"Q{n}", "output": x, "expected": 7} for n, x in enumerate(outputs)]

    out, err = StringIO(), StringIO()
    with pytest.raises(SystemExit):
        call_command("check", *files(rows(318), rows(211)), stdout=out, stderr=err)
    assert "−26.8 points" in out.getvalue()
    assert "wrong answers +26.8. Diversity was not compared" in out.getvalue()
    assert 'response from "output"' in err.getvalue()
    assert "fan-out" not in err.getvalue()


def test_without_grades_lower_rewards_fail(db, files):
    def rewarded(finals):
        phases = [{"response": each, "reward": int(each == "7")} for each in finals]
        return [plain(n, phases) for n in range(30)]

    status, said = check(*files(rewarded("7778"), rewarded("7123")))
    assert status == 1
    assert "the candidate has lower rewards" in said
    assert "`Task 0`: reward 75% → 25%, ideas 2 → 4" in said


def test_the_same_few_tasks_pass(db, files):
    assert check(*files(tasks([7, 1], 8), tasks([7, 1], 8)))[0] == 0


def test_an_allowed_loss_passes(db, files):
    flags = files(tasks([7, 7, 1, 2]), tasks([7, 1, 1, 2]))
    assert check(*flags, "--max-right-drop", "35")[0] == 0


def test_other_tasks_cannot_tell(db, files, tmp_path):
    others = [graded(n + 100, [7, 1]) for n in range(30)]
    status, text = check(*files(tasks([7, 1]), others), "--html", str(tmp_path / "r.html"))
    assert (status, "no task in common" in text) == (2, True)


def test_a_candidate_without_grades_cannot_pass(db, files):
    ungraded = [record | {"expected": None} for record in tasks([1, 2])]
    status, text = check(*files(tasks([7, 1]), ungraded))
    assert (status, "30 tasks have grades in the baseline, and 0" in text) == (2, True)


def test_calls_that_failed_before_they_were_graded_are_a_loss(db, files):
    good, lost = {"response": "7", "correct": True}, {"error": "timeout"}
    sides = ([plain(n, [good if n < kept else lost]) for n in range(40)] for kept in (40, 25))
    status, text = check(*files(*sides))
    assert (status, "more failed calls" in text) == (1, True)


def test_prose_says_that_it_was_compared_by_wording(db, files):
    texts = ["Walk down to the harbour at dawn.", "Bake a pie with sour cherries."]
    sides = ([plain(n, each) for n in range(10)] for each in (texts, texts[:1] * 2))
    status, text = check(*files(*sides))
    assert status == 1
    assert "The prose in 10 batches was compared by wording" in text


def test_a_task_s_text_stays_text_in_markdown(db, files):
    sides = tasks([7, 7]), tasks([7, 7])
    sides[1][0] = graded(0, [1, 1])
    for side in sides:
        side[0]["prompt"] = AWKWARD
    tokens = MarkdownIt().enable("table").parse(check(*files(*sides))[1])
    code, rest = [token for token in tokens if token.type == "inline"][-1].children
    assert (code.type, code.content) == ("code_inline", " ".join(AWKWARD.split()))
    assert rest.content == ": right 100% → 0%, ideas 1 → 1"


def test_tables_are_read_with_the_flags_of_import(db, tmp_path):
    for name, answer in (("old", "7"), ("new", "1")):
        rows = "".join(f"Task {n},{answer},7\n" for n in range(20))
        (tmp_path / f"{name}.csv").write_text(f"q,said,want\n{rows}")
    maps = ["--map=prompt=q", "--map=response=said", "--map=expected=want"]
    status, text = check(f"--baseline={tmp_path}/old.csv", f"--candidate={tmp_path}/new.csv", *maps)
    assert (status, "Diversity was not compared" in text) == (1, True)


@pytest.mark.parametrize("fault", ["missing", "empty", "rejected", "column", "report"])
def test_what_cannot_be_read_or_written_is_no_verdict(db, files, fault):
    candidate = {"empty": [], "rejected": [*tasks([7, 1]), {"vendi_score": -1}]}
    more = {
        "missing": ["--candidate", "nowhere.jsonl"],
        "column": ["--map", "prompt=nothing"],
        "report": ["--html", str(MANAGE / "report.html")],
    }
    flags = files(tasks([7, 1]), candidate.get(fault, tasks([7, 1])))
    with pytest.raises(CommandError) as error:
        check(*flags, *more.get(fault, []))
    assert error.value.returncode == 2


@pytest.mark.parametrize(
    ("candidate", "cause"),
    [([], "the file is empty"), ([*tasks([7, 1]), {"vendi_score": -1}], "jsonl:31: vendi_score")],
)
@pytest.mark.parametrize("as_json", [False, True])
def test_standard_output_says_why_a_file_cannot_be_read(db, files, candidate, cause, as_json):
    out, flags = StringIO(), files(tasks([7, 1]), candidate) + ["--json"] * as_json
    with pytest.raises(CommandError):
        call_command("check", *flags, stdout=out, stderr=StringIO())
    said = out.getvalue()
    assert cause in said
    assert json.loads(said)["verdict"] == "cannot_tell" if as_json else "**Cannot tell:**" in said


@pytest.mark.parametrize(("expected", "is_told"), [("1", True), (7, False)])
def test_a_gain_that_comes_of_another_answer_key_is_told_as_that(db, files, expected, is_told):
    rekeyed = [each | {"expected": expected} for each in tasks([1, 1])]
    _, said = check(*files(tasks([1, 1]), rekeyed))
    assert ("differ in `expected` on 30 of the tasks" in said) is is_told
