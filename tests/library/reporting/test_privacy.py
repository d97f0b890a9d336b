import json
import re

import pytest

from dashboard.ingest import shapes
from diversity.director import run_task
from diversity.records import snapshot
from diversity.reporter import Reporter
from diversity.reporting.privacy import without_text
from tests.support.api_objects import chat, claude, responses_api

SHAPES = {
    "strings": {"students": ["a", "b"], "phase_responses": ["SECRET 1", "SECRET 2"]},
    "mapping": {"phase_responses": {"a": "SECRET 1", "b": "SECRET 2"}},
    "phases": {
        "phases": [
            {"student_id": "a", "response": "SECRET 1", "context_blocks": {"k": "SECRET"}},
            {"student_id": "b", "response": "SECRET 2", "prompt": "SECRET"},
            {"student_id": "c", "response": None, "error": "could not parse SECRET"},
        ],
        "selected_response": "SECRET 1",
    },
    "objects": {
        "phase_responses": {
            "a": {"response": chat("SECRET 1"), "reasoning": "SECRET", "answer": "SECRET"},
            "b": claude("SECRET 2", calls=True),
        },
        "expected": ["SECRET"],
        "task_id": "the SECRET task",
        "run": {"note": "SECRET"},
        "step": "SECRET",
    },
    "settings": {
        "system_prompt": "SECRET",
        "temperature": "SECRET",
        "unseen_blocks": {"SECRET": "SECRET"},
        "phase_responses": {
            "a": responses_api("x", instructions="SECRET"),
            "b": {"response": "y", "system_prompt": "SECRET", "top_p": "SECRET"},
        },
    },
    "decision": {
        "context": {"domain": "law", "students": ["a", "b"], "note": "SECRET"},
        "choice": {"vendi_score": 2.0, "why": "SECRET"},
        "expected": "SECRET",
    },
}
EXTRAS = {"prompt": "SECRET", "error": "SECRET", "trace": [{"domain": "SECRET"}]}


def hide(text):
    return text.replace("SECRET", "***")


@pytest.fixture
def spooled(spool):
    """Return a record as it reaches the disk, which is also how it is sent."""

    def through_reporter(record, **options):
        with Reporter(spool_dir=spool, **options) as reporter:
            reporter.report(record)
        (path,) = (spool / "pending").iterdir()
        return json.loads(path.read_text())

    return through_reporter


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("options", [{"include_text": False}, {"redact": hide}])
def test_no_text_gets_through_in_any_shape_or_field(spooled, shape, options):
    sent = json.dumps(spooled(SHAPES[shape] | EXTRAS, **options))
    assert "SECRET" not in sent
    assert '"a"' in sent


def test_without_text_only_students_who_answered_are_counted(spooled, reported):
    answers = [None, "xxx", "", "yyy"]
    run_task(
        "t",
        call_model=lambda student, prompt, seed: answers[seed],
        isolated_phases=True,
        phase_students=list("abcd"),
        reporter=reported,
    )
    sent = spooled(reported[0], include_text=False)
    assert (sent["students"], sent["failed_students"]) == (["b", "d"], ["a", "c"])
    assert (sent["selected_student"], sent["selected_index"], sent["vendi_score"]) == ("b", 0, 2)
    assert "phase_responses" not in sent


def test_without_text_system_prompts_are_comparable_only_under_a_key(monkeypatch):
    def sent(*prompts):
        replies = [responses_api("x", instructions=text, temperature=0) for text in prompts]
        record = without_text(snapshot({"phase_responses": replies}))
        assert "SECRET" not in json.dumps(record)
        task = shapes.read(record).task
        assert task.temperature == 0
        return task.system_prompt

    monkeypatch.delenv("DIVERSITY_FINGERPRINT_KEY", raising=False)
    assert sent("SECRET", "SECRET") is None
    monkeypatch.setenv("DIVERSITY_FINGERPRINT_KEY", "one")
    hidden = sent("SECRET", "SECRET")
    assert hidden == sent("SECRET") != sent("SECRET 2")
    assert sent("SECRET", "SECRET 2") is None
    monkeypatch.setenv("DIVERSITY_FINGERPRINT_KEY", "two")
    assert sent("SECRET") != hidden


def test_without_text_a_missing_score_is_computed_first(spooled):
    sent = spooled({"phase_responses": ["xxx", "yyy", "yyy", "zzz"]}, include_text=False)
    assert sent["vendi_score"] == pytest.approx(2**1.5)
    assert sent["selected_student"] == "student-2"


@pytest.mark.parametrize(("decisions", "collapsed"), [("aaa", None), ("abc", False)])
def test_without_text_answers_that_differ_in_one_value_are_no_collapse(
    spooled, decisions, collapsed
):
    case = " ".join(f"{n**3:x}" for n in range(400))
    answers = [{"case": case, "decision": decision} for decision in decisions]
    sent = spooled({"phase_responses": answers}, include_text=False)
    assert sent["vendi_score"] < 1.05
    assert sent.get("collapsed") is collapsed


def test_a_hook_changes_neither_names_nor_who_failed(spooled):
    phases = [{"student": "a", "model": "m", "response": "x"}, {"student": "b", "response": " "}]
    sent = spooled({"domain": "law", "phase_responses": phases}, redact=lambda text: "gone")
    assert sent["domain"] == "law"
    assert sent["phase_responses"] == [phases[0] | {"response": "gone"}, phases[1]]


@pytest.mark.parametrize("options", [{"include_text": False}, {"redact": lambda text: "gone"}])
def test_a_batch_keeps_its_place_in_a_run_but_not_its_numeric_answer(spooled, options):
    place = {"run": "grpo-7", "step": 12, "task_id": "gsm8k/4"}
    phases = [{"response": "x", "answer": 987_654_321}]
    sent = spooled(place | {"expected": [987_654_321], "phase_responses": phases}, **options)
    assert {name: sent[name] for name in place} == place
    assert "987654321" not in json.dumps(sent)


def test_a_hook_leaves_the_finish_reason(spooled):
    sent = spooled(chat("x", finish="length"), redact=lambda text: "gone")
    (phase,) = sent["phase_responses"]
    assert (phase["reasoning"], phase["finish_reason"]) == ("gone", "length")


@pytest.mark.parametrize("hook", [int, lambda text: None])
def test_a_failing_hook_sends_the_record_without_text(spooled, caplog, hook):
    sent = spooled(SHAPES["strings"], redact=hook)
    assert sent["students"] == ["a", "b"]
    assert "SECRET" not in json.dumps(sent) + caplog.text
    assert "redact hook failed" in caplog.text


# Every name that a record, a phase or a Decision Log entry is known to have.
FIELDS = [
    *("id", "timestamp", "domain", "difficulty", "mode", "drop_rate", "tags", "students"),
    *("vendi_score", "collapsed", "diversity_threshold", "selected_student", "selected_index"),
    *("status", "type", "agent", "batch_id", "rerun_of", "selected_by", "repeated_slices"),
    *("failed_students", "isolated_phases", "run", "task_id", "step", "round", "trace_id"),
    *("student", "model", "finish_reason", "seed", "latency_ms", "usage", "reward", "correct"),
    *("context_blocks", "pinned", "system_prompt", "reasoning", "answer", "expected", "SECRET"),
]
NAMES = {"id", "domain", "difficulty", "selected_student", "student", "model", "batch_id"}
OPTIONS = [{"include_text": False}, {"redact": hide}]


def planted(field):
    """Text in one field, in each form and at each place where the manual calls it no label."""
    values = ["SECRET " * 40, {"a": {"SECRET": 1}}, [["a SECRET"]]]
    values += [] if field in NAMES else ["a SECRET"]
    for value in values:
        if not (field == "tags" and isinstance(value, list)):
            yield {"phase_responses": ["x", "y"], field: value}
        yield {"vendi_score": 2, "choice": {field: value}, "context": {field: value}}
        yield {"phase_responses": [{"response": "x", field: value}, "y"]}


@pytest.mark.parametrize("options", OPTIONS)
def test_no_field_lets_text_through_by_its_name(dashboard, spool, caplog, options):
    records = [record for field in FIELDS for record in planted(field)]
    with Reporter(dashboard.url, "token", spool, **options) as reporter:
        for record in records:
            reporter.report(record)
    assert len(dashboard.received) == len(records)
    assert [record for record in dashboard.received if "SECRET" in json.dumps(record)] == []
    assert "SECRET" not in caplog.text


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("field", ["status", "type", "agent", "mode", "timestamp", "selected_by"])
def test_one_word_is_text_too(spooled, options, field):
    assert "SECRET" not in json.dumps(spooled({"vendi_score": 2, field: "SECRET"}, **options))


@pytest.mark.parametrize(
    "moment", ["2026-06-28T01:00:00.5Z", "Sun, 28 Jun 2026 01:00 GMT", "June 1st 2026 3 pm", 1.7e9]
)
def test_labels_leave_as_people_write_them(spooled, moment):
    labels = {"id": "task 1", "timestamp": moment, "domain": "tax law", "mode": "Shared"}
    labels |= {"vendi_score": "2,5", "collapsed": "False", "drop_rate": "50%", "step": "7"}
    labels |= {"students": ["Ada L", "b"], "tags": {"release": "v 12", "n": 1}}
    assert spooled(labels, include_text=False) == labels


def test_without_text_a_single_attempt_is_still_skipped_and_not_rejected(spooled):
    assert shapes.read(spooled({"status": "failed on SECRET"}, include_text=False)) is None


def test_keys_that_become_equal_lose_no_value(spooled):
    scores = {"ada@example.com": 1, "bo@example.com": 2, "[address]": 3}
    record = {"vendi_score": 2, "scores": scores}
    sent = spooled(record, redact=lambda text: re.sub(r"\S+@\S+", "[address]", text))
    assert sent["scores"] == {"[address] (1)": 1, "[address] (2)": 2, "[address]": 3}


def test_a_hook_that_hides_everything_leaves_a_record_that_can_be_read(spooled):
    phase = {"response": "x", "correct": True, "usage": {"promptTokenCount": 7}}
    sent = spooled({"phase_responses": {"a": phase}, "mine": 1}, redact=lambda text: "domain")
    assert sent["phase_responses"] == {"a": phase | {"response": "domain"}}
    assert "domain" not in sent


@pytest.mark.parametrize("text", ["Number:\n078-05-1120", json.dumps({"a": "\t078-05-1120"})])
def test_the_escapes_of_a_structured_answer_hide_nothing_from_the_hook(spooled, text):
    record = {"phase_responses": [{"note": text}]}
    sent = spooled(record, redact=lambda text: re.sub(r"\b\d{3}-\d\d-\d{4}\b", "#", text))
    answer = json.loads(sent["phase_responses"][0]["response"])
    assert answer == {"note": text.replace("078-05-1120", "#")}


@pytest.mark.parametrize("options", OPTIONS)
def test_a_grade_carries_no_text(spool, caplog, options):
    with Reporter(spool_dir=spool, **options) as reporter:
        reporter.grade("a", correct=["SECRET"])
        reporter.grade("a", reward=[{"SECRET": 1}])
        reporter.grade("a", correct=[True], expected={"SECRET": "SECRET"})
    (path,) = (spool / "grades").iterdir()
    assert "SECRET" not in path.read_text() + caplog.text
    assert "only true, false, numbers" in caplog.text
