"""The library against the real dashboard."""

import json
from itertools import count

import pytest

from diversity.chat import ChatModel, Student
from diversity.conductor import Task, run_tasks
from diversity.director import run_task
from diversity.isolated_reasoning import run_isolated_phases
from diversity.reporter import Reporter, Status
from diversity.training import report_rollouts
from diversity.voting import EarlyStop
from tests.support.records import reference_file
from tests.support.server import Server

BLOCKS = {"role": "coder", "style": "terse", "hint": "use a set"}
VERDICTS = [
    ("diverse", ["xxx", "yyy", None]),
    ("collapsed", ["xxx", "", "xxx"]),
    ("unmeasured", [None, "xxx", " "]),
    ("unmeasured", [None, None, None]),
    ("unmeasured", []),
]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("dashboard")) as started:
        yield started


@pytest.fixture
def server(running):
    """One server for the module; each test keeps to a domain or to ids of its own."""
    return running


def batches(server, domain):
    found = server.api(f"batches?limit=1000&domain={domain}")["results"]
    by_source = {batch["source_id"]: batch for batch in found}
    assert len(by_source) == len(found)
    return by_source


def fan_out(answers, **options):
    return run_task(
        "Sort it.",
        call_model=lambda student, prompt, seed: answers[seed],
        context_blocks=BLOCKS,
        isolated_phases=True,
        phase_students=["a", "b", "c"][: len(answers)],
        **options,
    )


def test_every_batch_arrives_exactly_once_across_a_restart(server, chat, spool):
    students = {name: Student(f"model-{name}") for name in "abc"}
    tasks = [Task(f"Task {number}", "restart", context_blocks=BLOCKS) for number in range(30)]
    finished = count(1)

    def disturb(outcome):
        number = next(finished)
        if number == 5:
            assert reporter.flush()
        elif number == 10:
            reporter.flush(timeout=0.02)  # A request is likely under way when the server dies.
            server.kill()
        elif number == 20:
            assert not reporter.flush(timeout=0.2)
            server.start()

    with Reporter(server.url, server.token, spool) as reporter:
        model = ChatModel(chat.url, students)
        outcomes = run_tasks(
            tasks, call_model=model, students=list(students), reporter=reporter, on_outcome=disturb
        )
        assert reporter.flush(timeout=60)

    stored = batches(server, "restart")
    assert len(stored) == 60
    assert reporter.status() == Status(60, 0, 0, 0)
    for outcome in outcomes:
        shared, isolated = (stored[record["id"]] for record in outcome.records)
        assert (shared["mode"], shared["verdict"]) == ("shared", "collapsed")
        assert (isolated["mode"], isolated["rerun_of"]) == ("isolated", shared["source_id"])
    phase = server.api(f"batches/{shared['id']}")["phase_responses"][1]
    assert (phase["model"], phase["seed"], phase["context_blocks"]) == ("model-b", 1, BLOCKS)


@pytest.mark.parametrize("include_text", [True, False])
def test_verdicts_are_right_with_and_without_text(server, spool, include_text):
    domain = f"text-{include_text}".lower()
    with Reporter(server.url, server.token, spool, include_text=include_text) as reporter:
        records = [fan_out(answers, domain=domain, reporter=reporter) for _, answers in VERDICTS]
    stored = batches(server, domain)
    for record, (verdict, _) in zip(records, VERDICTS, strict=True):
        batch = server.api(f"batches/{stored[record['id']]['id']}")
        assert (batch["verdict"], batch["selected_student"]) == (
            verdict,
            record["selected_student"],
        )
        assert ("Sort it." in json.dumps(batch)) == include_text


def test_a_posted_decision_log_gives_the_same_verdicts_and_counts_once(server, spool, tmp_path):
    log = tmp_path / "decisions.jsonl"
    records = [fan_out(answers, domain="logged", decision_log=log) for _, answers in VERDICTS]
    with Reporter(server.url, server.token, spool) as reporter:
        reporter.report(records[0])
    server.api("batches", log.read_bytes())
    stored = batches(server, "logged")
    assert len(stored) == len(VERDICTS)
    assert [stored[record["id"]]["verdict"] for record in records] == [v for v, _ in VERDICTS]


def test_an_isolation_result_is_stored_with_its_phases(server, spool):
    result = run_isolated_phases("t", ["a", "b"], BLOCKS, lambda student, *_: student * 3)
    with Reporter(server.url, server.token, spool) as reporter:
        reporter.report(result)
    (batch,) = batches(server, "_default").values()
    phases = server.api(f"batches/{batch['id']}")["phase_responses"]
    assert [phase["prompt"] for phase in phases] == [phase.prompt for phase in result.phases]


def test_the_dashboards_own_reasons_are_logged(server, spool, caplog):
    with Reporter(server.url, "wrong", spool) as reporter:
        reporter.report({"domain": "refused", "vendi_score": 2})
        reporter.report({"domain": "refused", "vendi_score": float("nan")})
    assert "The token was refused (HTTP 401" in caplog.text
    with Reporter(server.url, server.token, spool) as reporter:
        assert reporter.flush()
    assert "rejected (vendi_score: " in caplog.text
    assert reporter.status() == Status(1, 1, 0, 0)


def test_the_harnesss_own_records_keep_their_verdicts_without_text(server, spool):
    with Reporter(server.url, server.token, spool, include_text=False) as reporter:
        for line in reference_file("runs/run_task.jsonl").read_bytes().splitlines():
            reporter.report(json.loads(line) | {"domain": "samples"})
    summary = server.api("summary?domain=samples")
    assert [summary[key] for key in ("diverse", "collapsed", "unmeasured")] == [120, 18, 4]


def test_a_grade_waits_for_its_batch_and_a_bad_one_costs_no_other(server, spool, caplog):
    with Reporter(server.url, server.token, spool) as reporter:
        reporter.grade(77, expected="5")
        assert not reporter.flush()
        reporter.report({"id": 77, "domain": "graded", "phase_responses": ["5", "6"]})
        reporter.grade(77, correct=[True])
        reporter.grade(77, correct=[None, True])
        assert reporter.flush()
    assert batches(server, "graded")["77"]["grade"] == "all_right"
    assert "A grade was rejected (correct: the batch has 2 responses" in caplog.text


def test_a_batch_that_stopped_early_is_graded_tagged_and_not_collapsed(server, spool):
    with Reporter(server.url, server.token, spool) as reporter:
        fan_out("555", domain="early", reporter=reporter, expected=5, stop_early=EarlyStop())
    (batch,) = server.api("batches?domain=early&tag=stopped_early:true")["results"]
    assert (batch["verdict"], batch["grade"]) == ("converged", "all_right")
    assert batch["students"] == ["a", "b"]


def test_a_batch_that_stopped_early_is_not_called_diverse_for_lack_of_text(server, spool):
    with Reporter(server.url, server.token, spool, include_text=False) as reporter:
        for answers in ("555", "567"):
            fan_out(answers, domain="unseen", reporter=reporter, stop_early=EarlyStop())
    found = server.api("batches?domain=unseen")["results"]
    verdicts = {batch["tags"]["stopped_early"]: batch["verdict"] for batch in found}
    assert verdicts == {True: "unmeasured", False: "diverse"}


def test_conversational_rollouts_arrive_as_text(server, spool):
    prompts = [
        [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "2+2?"}]
    ] * 2
    completions = [[{"role": "assistant", "content": text}] for text in "45"]
    with Reporter(server.url, server.token, spool) as reporter:
        report_rollouts(
            reporter, prompts, completions, [1, 0], group_size=2, run="r", step=7, domain="rl"
        )
    (listed,) = server.api("batches?run=r&step=7")["results"]
    batch = server.api(f"batches/{listed['id']}")
    assert batch["prompt"] == "2+2?"
    assert [(p["response"], p["reward"]) for p in batch["phase_responses"]] == [("4", 1), ("5", 0)]
