import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from diversity.director import run_task
from tests.library.servers import run_code

BLOCKS = {"role": "coder", "style": "terse", "hint": "use a set"}


def fan_out(answers, **options):
    return run_task(
        "Sort it.",
        call_model=lambda student, prompt, seed: answers[student],
        domain="coding",
        context_blocks=BLOCKS,
        isolated_phases=True,
        phase_students=list(answers),
        **options,
    )


def entries(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_by_default_one_attempt_sees_the_whole_context(reported, tmp_path):
    prompts = []
    result = run_task(
        "Sort it.",
        call_model=lambda student, prompt, seed: prompts.append(prompt) or "done",
        context_blocks=BLOCKS,
        reporter=reported,
        decision_log=tmp_path / "log.jsonl",
    )
    assert prompts == [
        "## Your context\n- role: coder\n- style: terse\n- hint: use a set\n\n## Task\nSort it."
    ]
    assert (result["status"], result["response"]) == ("success", "done")
    assert "vendi_score" not in result
    assert reported == []
    assert not (tmp_path / "log.jsonl").exists()


def test_a_failed_attempt_is_a_result_with_the_error():
    result = run_task("t", call_model=lambda *_: 1 / 0)
    assert (result["status"], result["error"]) == ("error", "ZeroDivisionError: division by zero")


def test_a_fan_out_returns_the_canonical_record():
    record = fan_out({"a": "xxx", "b": None, "c": "yyy"}, difficulty="easy")
    expected = {
        "status": "success",
        "prompt": "Sort it.",
        "domain": "coding",
        "difficulty": "easy",
        "isolated_phases": True,
        "students": ["a", "b", "c"],
        "phase_responses": ["xxx", "", "yyy"],
        "phase_errors": [None, "no answer", None],
        "vendi_score": 2.0,
        "collapsed": False,
        "selected_student": "a",
        "response": "xxx",
    }
    assert {key: record[key] for key in expected} == expected
    assert json.loads(json.dumps(record)) == record


def test_the_report_carries_each_phase_in_full(reported):
    record = fan_out({"a": "xxx", "b": None}, phase_seeds=[7, 9], reporter=reported)
    (sent,) = reported
    first, second = sent["phase_responses"]
    assert (sent["id"], sent["timestamp"]) == (record["id"], record["timestamp"])
    assert (first["student"], first["seed"], first["response"]) == ("a", 7, "xxx")
    assert first["context_blocks"]
    assert all(
        f"- {key}: {text}" in first["prompt"] for key, text in first["context_blocks"].items()
    )
    assert first["latency_ms"] >= 0
    assert (second["seed"], second["error"]) == (9, "no answer")


def test_when_all_fail_the_record_says_why():
    record = fan_out({"a": None, "b": ""})
    assert (record["status"], record["selected_student"]) == ("error", None)
    assert record["error"] == "every student failed; the first with no answer"


def test_a_broken_reporter_does_not_cost_the_answer(caplog):
    assert fan_out({"a": "x", "b": "y"}, reporter=object())["response"] == "x"
    assert "was not reported" in caplog.text


def test_the_decision_names_its_batch_and_only_students_who_answered(tmp_path):
    path = tmp_path / "new folder" / "log.jsonl"
    record = fan_out({"a": "xxx", "b": "xxx", "c": "yyy", "d": None}, decision_log=path)
    (entry,) = entries(path)
    assert entry["choice"] == {
        "isolated_phases": True,
        "vendi_score": 1.8899,
        "collapsed": False,
        "selected_student": "a",
        "batch_id": record["id"],
    }
    assert entry["context"] == {
        "domain": "coding",
        "students": ["a", "b", "c"],
        "failed_students": ["d"],
    }
    assert entry["timestamp"] == record["timestamp"]


def test_processes_share_a_log_without_tearing_lines(tmp_path):
    code = """
        import sys
        from diversity.director import run_task
        for _ in range(40):
            run_task("t", call_model=lambda *a: "x", isolated_phases=True,
                     phase_students=["n" * 9000] * 2, decision_log=sys.argv[1])
    """
    path = tmp_path / "log.jsonl"
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: run_code(code, path).stderr, range(4))) == [""] * 4
    assert len({entry["choice"]["batch_id"] for entry in entries(path)}) == 160


def test_a_half_written_line_does_not_spoil_the_next(tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_text('{"id": "cut')
    record = fan_out({"a": "x", "b": "y"}, decision_log=path)
    assert json.loads(path.read_text().splitlines()[1])["choice"]["batch_id"] == record["id"]


def test_a_log_kept_as_one_array_is_left_untouched(tmp_path):
    path = tmp_path / "decision_log.json"
    path.write_text("[]")
    with pytest.raises(ValueError, match="holds a JSON array"):
        fan_out({"a": "x"}, decision_log=path)
    assert path.read_text() == "[]"
