"""Pinned blocks, fresh slices, the paired mode, and what a task carries to its record."""

import asyncio
from collections import Counter

import pytest

from diversity.conductor import Task, run_tasks
from diversity.director import run_task
from diversity.isolated_reasoning import run_isolated_phases, run_isolated_phases_async
from diversity.usage import note_usage
from tests.library.servers import run_code

BLOCKS = {"role": "coder", "fact": "port 7421", "style": "terse", "hint": "use a set"}


def echo(student, prompt, seed):
    return prompt


def slices(prompt="t", blocks=BLOCKS, students=4, **options):
    result = run_isolated_phases(prompt, ["s"] * students, blocks, echo, **options)
    return [tuple(phase.context_blocks) for phase in result.phases]


@pytest.mark.parametrize("drop_rate", [0, 0.5, 0.99, 1])
def test_a_pinned_block_opens_every_slice(drop_rate):
    assert {seen[0] for seen in slices(pinned=["fact"], drop_rate=drop_rate)} == {"fact"}


def test_every_subset_of_the_other_blocks_is_used_before_one_repeats():
    counts = Counter(map(frozenset, slices(pinned=["fact"], students=16)))
    assert list(counts.values()) == [2] * 8
    assert set(slices(pinned=list(BLOCKS))) == {tuple(BLOCKS)}


@pytest.mark.parametrize(("pinned", "cause"), [(["facts"], "'facts', but"), ("fact", "a list")])
def test_a_bad_pin_is_refused_before_any_call(pinned, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        Task("t", context_blocks=BLOCKS, pinned=pinned)


def test_fresh_slices_follow_the_prompt_and_the_context():
    assert len({slices(f"t{n}")[0] for n in range(20)}) == 1
    assert len({slices(f"t{n}", fresh_slices=True)[0] for n in range(20)}) > 8
    assert len({slices("t", BLOCKS | {"fact": n}, fresh_slices=True)[0] for n in range(20)}) > 8


@pytest.mark.parametrize("drop_rate", [0.15, 0.5, 0.85])
def test_no_student_is_likelier_than_another_to_see_a_block(reported, drop_rate):
    tasks = [Task(f"t{n}", context_blocks={"a": 1, "b": 2, "c": 3}) for n in range(400)]
    options = {"mode": "isolated", "drop_rate": drop_rate, "reporter": reported}
    run_tasks(tasks, call_model=lambda *_: "x", max_concurrency=1, fresh_slices=True, **options)
    phases = [phase for record in reported for phase in record["phase_responses"]]
    seen = Counter((name, phase["student"]) for phase in phases for name in phase["context_blocks"])
    for name in "abc":
        counts = [seen[name, f"student-{n}"] for n in range(1, 5)]
        # Four standard errors of a count of 400 tosses are at most 40.
        assert all(abs(count - sum(counts) / 4) < 40 for count in counts)
        assert 100 < min(counts) < 300


def test_a_block_that_nobody_drew_is_reported_with_its_text(reported):
    task = Task("t", context_blocks=BLOCKS, pinned=["fact"], dropped=["role"])
    options = {"mode": "isolated", "drop_rate": 1, "fresh_slices": True}
    run_tasks([task], call_model=echo, reporter=reported, **options)
    assert reported[0]["unseen_blocks"] == {"style": "terse", "hint": "use a set"}


def test_no_student_sees_a_dropped_block(reported):
    options = {"context_blocks": BLOCKS, "dropped": ["fact"]}
    run_tasks([Task("t", **options)], call_model=echo, mode="paired", reporter=reported)
    run_task("t", call_model=echo, isolated_phases=True, reporter=reported, **options)
    assert "7421" not in str(reported) + run_task("t", call_model=echo, **options)["response"]
    shared = [list(phase["context_blocks"]) for phase in reported[0]["phase_responses"]]
    assert shared == [["role", "style", "hint"]] * 4
    assert set().union(*slices(dropped=["fact"], students=8)) == {"role", "style", "hint"}


@pytest.mark.parametrize(
    ("dropped", "cause"), [("fcat", "are: role, fact"), ("role", "both pinned and dropped")]
)
def test_a_bad_drop_is_refused_before_any_call(dropped, cause):
    with pytest.raises(ValueError, match=cause):
        Task("t", context_blocks=BLOCKS, pinned=["role"], dropped=[dropped])


def test_fresh_slices_are_the_same_in_another_process():
    code = f"""
        from diversity.isolated_reasoning import run_isolated_phases
        result = run_isolated_phases("t", ["s"] * 4, {BLOCKS}, lambda *_: "x", fresh_slices=True)
        print([tuple(phase.context_blocks) for phase in result.phases])
    """
    assert run_code(code).stdout.strip() == str(slices(fresh_slices=True))


def test_the_paired_mode_runs_a_task_both_ways_without_showing_the_answer(reported):
    task = Task("t", context_blocks=BLOCKS, expected="zebra", pinned=["fact"], task_id="t-1")
    run_tasks([task], call_model=lambda student, *_: student, mode="paired", reporter=reported)
    assert [(r["mode"], r["expected"], r["task_id"], r.get("rerun_of")) for r in reported] == [
        ("shared", "zebra", "t-1", None),
        ("isolated", "zebra", "t-1", None),
    ]
    prompts = [phase["prompt"] for record in reported for phase in record["phase_responses"]]
    assert all("port 7421" in prompt and "zebra" not in prompt for prompt in prompts)


def test_usage_adds_up_and_stays_with_its_student():
    async def call_model(student, prompt, seed):
        note_usage({"input_tokens": seed + 1}, "tool_calls")
        await asyncio.sleep(0)
        await asyncio.to_thread(note_usage, {"prompt_tokens": 10}, "stop")
        return "x"

    note_usage({"input_tokens": 1000})
    result = asyncio.run(run_isolated_phases_async("t", ["a", "b"], {}, call_model))
    assert [phase.usage for phase in result.phases] == [
        {"input_tokens": 11, "finish_reason": "stop"},
        {"input_tokens": 12, "finish_reason": "stop"},
    ]
