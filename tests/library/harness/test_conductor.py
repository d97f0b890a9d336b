import threading

import pytest

from diversity.conductor import Task, run_tasks

BLOCKS = {"role": "coder", "style": "terse", "hint": "use a set"}


def parrot(student, prompt, seed):
    return " ".join(line for line in prompt.splitlines() if line.startswith("- "))


def run_one(call_model, **options):
    (outcome,) = run_tasks([Task("t", context_blocks=BLOCKS)], call_model=call_model, **options)
    return outcome


@pytest.mark.parametrize(("mode", "prompts"), [("shared", 1), ("isolated", 4)])
def test_a_fixed_mode_runs_one_batch(mode, prompts, reported):
    run_one(parrot, mode=mode, reporter=reported)
    (record,) = reported
    assert (record["mode"], record["collapsed"]) == (mode, mode == "shared")
    assert len({phase["prompt"] for phase in record["phase_responses"]}) == prompts


def test_auto_reruns_a_collapse_isolated_and_links_the_two(reported, tmp_path):
    outcome = run_one(parrot, reporter=reported, decision_log=tmp_path / "log")
    shared, isolated = reported
    assert (shared["mode"], shared["collapsed"]) == ("shared", True)
    assert (isolated["mode"], isolated["collapsed"]) == ("isolated", False)
    assert isolated["rerun_of"] == shared["id"]
    assert outcome.final["id"] == isolated["id"]
    assert len((tmp_path / "log").read_text().splitlines()) == 2


@pytest.mark.parametrize("answers", [["w", "x", "y", "z"], ["x", None, None, None], [None] * 4])
def test_auto_reruns_neither_a_diverse_batch_nor_a_failed_one(answers):
    assert len(run_one(lambda student, prompt, seed: answers[seed]).records) == 1


def test_a_failed_rerun_leaves_the_shared_answer_as_final():
    outcome = run_one(lambda student, prompt, seed: None if student in prompt else "same")
    assert [record["status"] for record in outcome.records] == ["success", "error"]
    assert outcome.final["response"] == "same"


def test_calls_reach_the_bound_but_never_pass_it_and_order_is_kept():
    three = threading.Barrier(3, timeout=30)
    slots = threading.Semaphore(3)

    def call_model(student, prompt, seed):
        assert slots.acquire(blocking=False)
        three.wait()
        slots.release()
        return student

    prompts = [f"task {number}" for number in range(9)]
    seen = []
    outcomes = run_tasks(
        iter(prompts),
        call_model=call_model,
        mode="shared",
        max_concurrency=3,
        on_outcome=seen.append,
    )
    assert [outcome.final["prompt"] for outcome in outcomes] == prompts
    assert all(outcome.final["phase_errors"] == [None] * 4 for outcome in outcomes)
    assert len(seen) == 9


def test_an_interrupt_starts_no_more_tasks_and_reports_those_under_way(reported):
    def interrupt(outcome):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_tasks(
            ["t"] * 50,
            call_model=parrot,
            max_concurrency=2,
            reporter=reported,
            on_outcome=interrupt,
        )
    assert len(reported) == 2


def test_an_unknown_mode_lists_the_choices():
    with pytest.raises(ValueError, match="shared, isolated, auto"):
        run_one(parrot, mode="solo")
