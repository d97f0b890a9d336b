import asyncio
import json
import random

import pytest

from diversity.conductor import Task, run_tasks
from diversity.director import run_task
from diversity.isolated_reasoning import run_isolated_phases, run_isolated_phases_async
from diversity.usage import note_usage
from diversity.voting import EarlyStop, majority
from tests.benchmarks.voting import replay
from tests.support.records import reference_file

WORKING = "First add the apples, then take away the pears that were sold. "
# The wrong answer borrows from both right ones, so it is the medoid.
OUTVOTED = [
    f"{WORKING}Count the boxes on the lorry. The answer is 7.",
    f"{WORKING}The answer is 12.",
    "Count the boxes on the lorry. The answer is 12.",
]


def test_an_estimate_stops_nothing_early_but_copies_and_read_answers_do():
    rule, prose = EarlyStop(), "Move the nightly jobs to the weekend, when nobody is waiting{}"
    assert rule.still_needed([prose.format(end) for end in (".", "!", " at all.")], 5) > 0
    assert rule.still_needed([prose.format(".")] * 3, 5) == 0
    read = ["The answer is 12.", "So the answer is 12.", r"\boxed{12}"]
    assert rule.still_needed(read, 5) == 0
    assert rule.still_needed([*read, "I would rather not say.", "That is hard to tell."], 5) > 0


def fan_out(answers, **options):
    return run_task(
        "How many?",
        call_model=lambda student, prompt, seed: answers[seed],
        isolated_phases=True,
        phase_students=[f"s{at}" for at in range(len(answers))],
        **options,
    )


def test_a_vote_draws_ties_by_lot_and_turns_to_no_failed_call():
    def winners(*answers):
        return {fan_out(answers, select="vote")["selected_index"] for _ in range(100)}

    assert winners("The answer is 1.", "The answer is 2.", "The answer is 3.") == {0, 1, 2}
    assert winners(None, None, None, "7", "8", "The answer is 8.") == {4, 5}
    assert winners(None, "") == {None}


def test_the_majority_outvotes_the_medoid_only_when_asked():
    assert fan_out(OUTVOTED)["selected_index"] == 0
    record = fan_out(OUTVOTED, select="majority")
    assert (record["response"], record["selected_by"]) == (OUTVOTED[1], "majority")


@pytest.mark.parametrize(
    ("responses", "position"),
    [
        (["The answer is 5, I say.", None, "The answer is 5.", "So: The answer is 5.", "6"], 2),
        (["7", "The answer is 5.", "7", "The answer is 5.", "The answer is 6."], 0),
        (["xyz", "abcd efg", "abcd", "efg"], 1),
        (["<think>cut", "<think>cut", "Paris"], 2),
        ([None, " "], None),
    ],
)
def test_the_medoid_of_the_largest_idea_is_promoted(responses, position):
    assert majority(responses, "How many?") == position


@pytest.mark.parametrize(
    ("answers", "confidence", "asked"),
    [
        # By the Beta rule 2:0 is 7/8 sure, 3:0 is 15/16, 4:0 is 31/32, 3:1 is 13/16, 4:2 is 99/128.
        ("111111111", 0.875, 2),
        ("111111111", 0.876, 3),
        ("111111111", 0.95, 4),
        ("111111111", 0.6, 2),
        ("111111111", 1, 5),
        ("121111111", 0.8125, 4),
        ("121111111", 0.813, 5),
        ("12121111111", 0.8, 7),
        ("1 1111111", 0.8, 3),
        ("123456789", 0.8, 9),
        ("11", 0.8, 2),
    ],
)
@pytest.mark.parametrize("max_concurrency", [1, 4])
def test_students_are_asked_until_the_lead_is_safe(answers, confidence, asked, max_concurrency):
    calls = []

    def call_model(student, prompt, seed):
        calls.append(seed)
        return answers[seed]

    result = run_isolated_phases(
        "How many?",
        ["s"] * len(answers),
        {},
        call_model,
        stop_early=EarlyStop(confidence),
        max_concurrency=max_concurrency,
    )
    assert sorted(calls) == [phase.seed for phase in result.phases] == list(range(asked))
    assert result.tags == {"stopped_early": asked < len(answers)}


def test_async_students_stop_too():
    async def call_model(student, prompt, seed):
        return "4"

    asking = run_isolated_phases_async("t", [*"abcde"], {}, call_model, stop_early=EarlyStop())
    assert len(asyncio.run(asking).phases) == 2


def test_full_confidence_never_changes_the_winner():
    generator = random.Random(0)
    for _ in range(40):
        answers = generator.choices("1123", k=7)
        early = fan_out(answers, select="majority", stop_early=EarlyStop(1))
        assert early["response"] == fan_out(answers, select="majority")["response"]


def test_a_stopped_batch_lists_those_asked_and_is_not_collapsed(reported, tmp_path):
    log = tmp_path / "log.jsonl"
    fan_out("4444", stop_early=EarlyStop(), tags={"a": 1}, reporter=reported, decision_log=log)
    (record,) = reported
    assert (record["students"], record["collapsed"]) == (["s0", "s1"], False)
    assert [phase["error"] for phase in record["phase_responses"]] == [None, None]
    assert record["tags"] == {"a": 1, "stopped_early": True}
    assert json.loads(log.read_text())["context"]["tags"] == {"stopped_early": True}


def test_a_random_share_is_asked_in_full_in_both_modes_and_can_collapse():
    random.seed(0)
    state = random.getstate()
    outcomes = run_tasks(
        [Task("How many?")] * 100,
        call_model=lambda *_: "4",
        mode="paired",
        stop_early=EarlyStop(ask_all_share=0.5),
    )
    seen = {
        tuple((r["tags"]["stopped_early"], len(r["students"]), r["collapsed"]) for r in o.records)
        for o in outcomes
    }
    assert seen == {((True, 2, False),) * 2, (("never", 4, True),) * 2}
    assert random.getstate() == state


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (lambda: EarlyStop(0.5), "confidence"),
        (lambda: EarlyStop(ask_all_share=10), "ask_all_share"),
        (lambda: fan_out("11", select="best"), "select must"),
        (lambda: fan_out("11", stop_early=True), "such as EarlyStop"),
    ],
)
def test_a_bad_setting_is_refused_by_name(bad, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        bad()


def test_on_real_answers_the_vote_beats_the_medoid_and_stopping_keeps_most_of_it():
    lines = reference_file("answers/mmlu-pro.jsonl").read_bytes().splitlines()
    records = [json.loads(line) for line in lines[:150]]
    central, _ = replay(records)
    vote, _ = replay(records, select="majority")
    early, saved = replay(records, select="majority", stop_early=EarlyStop())
    assert vote > central + 0.05
    assert early > vote - 0.03
    assert saved > 0.25


@pytest.mark.parametrize(
    ("answers", "promoted"),
    [
        (["To add 52 and 37, we…", "For the sum of 52 and 37, we…", "It is 89."], 2),
        (["The answer is 7. To check…", "The answer is 9. Now…", "The answer is 9. Also…"], 1),
    ],
)
def test_answers_that_ran_out_of_tokens_vote_only_if_none_was_finished(answers, promoted):
    def call_model(student, prompt, seed):
        note_usage(finish_reason="length" if answers[seed].endswith("…") else "stop")
        return answers[seed]

    options = {"select": "majority", "stop_early": EarlyStop()}
    batch = run_isolated_phases("What is 52 + 37?", list("abc"), {}, call_model, **options)
    assert (len(batch.phases), batch.selected_index) == (3, promoted)
