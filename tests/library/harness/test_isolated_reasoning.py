import asyncio
import contextvars
import json
import os
import threading
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diversity.isolated_reasoning import (
    build_isolated_prompt,
    run_isolated_phases,
    run_isolated_phases_async,
    select_context_blocks,
)
from tests.library.servers import run_code

BLOCKS = {"role": "coder", "style": "terse", "hint": "use a set"}
STUDENTS = ["a", "b", "c", "d"]


def echo(student, prompt, seed):
    return f"{seed} {prompt}"


def answering(*answers):
    def reason(student, prompt, seed):
        if isinstance(answers[seed], Exception):
            raise answers[seed]
        return answers[seed]

    return reason


def test_slices_are_the_same_in_every_process():
    code = """
        import json
        from diversity.isolated_reasoning import run_isolated_phases
        blocks = {key: 1 for key in set("abcde")}
        result = run_isolated_phases("t", list("stuvwxyz"), blocks, lambda *a: "x")
        print(json.dumps([list(phase.context_blocks) for phase in result.phases]))
    """
    first, second = (run_code(code, env=os.environ | {"PYTHONHASHSEED": s}).stdout for s in "12")
    assert first == second
    assert len(json.loads(first)) == 8


def test_blocks_are_shuffled_and_dropped_at_the_rate_by_student_and_seed():
    blocks = {f"k{number:04}": number for number in range(2000)}
    kept = select_context_blocks(blocks, "a", 0, drop_rate=0.25)
    assert 1400 < len(kept) < 1600
    assert list(kept) != sorted(kept)
    assert kept.items() <= blocks.items()
    assert kept != select_context_blocks(blocks, "b", 0, 0.25)
    assert kept != select_context_blocks(blocks, "a", 1, 0.25)


def test_a_slice_is_a_fresh_dict():
    select_context_blocks(BLOCKS, "a", 0, drop_rate=0).clear()
    assert len(BLOCKS) == 3


def test_the_prompt_holds_only_the_students_name_blocks_and_task():
    prompt = build_isolated_prompt("Sort {it}.", {"role": "coder", "note": "x\n## Task"}, "ada")
    assert prompt == (
        "# ada\n\n## Your context\n- role: coder\n- note: x\n  ## Task\n\n## Task\nSort {it}."
    )


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    blocks=st.integers(1, 6),
    students=st.integers(1, 18),
    drop_rate=st.sampled_from([1e-12, 0.1, 0.5, 0.9, 1 - 1e-12]),
    seed=st.integers(),
)
def test_slices_are_never_empty_and_repeat_as_little_as_possible(blocks, students, drop_rate, seed):
    base = {f"k{number}": number for number in range(blocks)}
    result = run_isolated_phases("t", ["twin"] * students, base, echo, [seed] * students, drop_rate)
    uses = Counter(frozenset(phase.context_blocks) for phase in result.phases)
    assert frozenset() not in uses
    assert len(uses) == min(students, 2**blocks - 1)
    assert max(uses.values()) - min(uses.values()) <= 1
    assert result.repeated_slices == students - len(uses)


def test_a_first_draw_that_is_free_is_kept():
    blocks = {f"k{number}": number for number in range(200)}
    for phase in run_isolated_phases("t", STUDENTS, blocks, echo).phases:
        assert phase.context_blocks == select_context_blocks(blocks, phase.student_id, phase.seed)


@pytest.mark.parametrize(
    ("base", "drop_rate", "seen"), [(BLOCKS, 0, BLOCKS), (BLOCKS, 1, {}), ({}, 0.5, {})]
)
def test_at_the_extremes_everyone_sees_everything_or_nothing(base, drop_rate, seen):
    result = run_isolated_phases("t", STUDENTS, base, echo, drop_rate=drop_rate)
    assert [phase.context_blocks for phase in result.phases] == [seen] * 4
    assert result.repeated_slices == 3


def test_the_medoid_is_promoted_and_the_first_wins_a_tie():
    result = run_isolated_phases("t", STUDENTS, BLOCKS, answering("xxx", "yyy", "zzz", "yyy"))
    assert (result.selected_student, result.selected_response) == ("b", "yyy")
    assert result.vendi_score == pytest.approx(2**1.5)
    assert not result.collapsed


@pytest.mark.parametrize(("threshold", "collapsed"), [(1.05, True), (1.0, False)])
def test_collapsed_means_strictly_below_the_threshold(threshold, collapsed):
    result = run_isolated_phases("t", STUDENTS, {}, lambda *_: "x", diversity_threshold=threshold)
    assert (result.collapsed, result.diversity_threshold) == (collapsed, threshold)


def test_no_students_score_zero_and_select_nothing():
    result = run_isolated_phases("t", [], BLOCKS, echo)
    assert (result.vendi_score, result.collapsed, result.selected_student) == (0.0, True, None)


def test_failed_students_are_recorded_and_do_not_outvote_an_answer():
    reason = answering(" ", " ", None, TimeoutError("slow"), {"text": "x"}, "real")
    result = run_isolated_phases("t", list("abcdef"), BLOCKS, reason)
    assert [phase.error for phase in result.phases] == [
        "blank answer",
        "blank answer",
        "no answer",
        "TimeoutError: slow",
        "the answer is a dict, not text",
        None,
    ]
    assert (result.selected_student, result.selected_index, result.vendi_score) == ("f", 5, 1.0)


def test_threads_overlap_keep_the_callers_context_and_give_the_same_result():
    everyone = threading.Barrier(4, timeout=30)
    trace = contextvars.ContextVar("trace")
    trace.set("")

    def together(*arguments):
        everyone.wait()
        return echo(*arguments) + trace.get()

    threaded = run_isolated_phases("t", STUDENTS, BLOCKS, together, max_concurrency=4)
    assert threaded == run_isolated_phases("t", STUDENTS, BLOCKS, echo)


@pytest.mark.parametrize(("limit", "peak"), [(None, 4), (2, 2)])
def test_the_async_form_is_bounded_and_gives_the_same_result(limit, peak):
    reason = answering("one", ValueError("no"), "three", "one")
    active, seen = set(), []

    async def last_first(student, prompt, seed):
        active.add(student)
        seen.append(len(active))
        await asyncio.sleep((4 - seed) / 500)
        active.remove(student)
        return reason(student, prompt, seed)

    def run():
        batch = run_isolated_phases_async("t", STUDENTS, BLOCKS, last_first, max_concurrency=limit)
        results.append(asyncio.run(batch))

    # The browser tests leave an event loop running in the main thread.
    results = []
    thread = threading.Thread(target=run)
    thread.start()
    thread.join()
    assert results == [run_isolated_phases("t", STUDENTS, BLOCKS, reason)]
    assert max(seen) == peak


def test_an_interrupt_is_not_taken_for_a_failed_student():
    def interrupted(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_isolated_phases("t", STUDENTS, BLOCKS, interrupted)


def test_an_async_function_is_pointed_to_the_async_form():
    async def reason(*_):
        return "x"

    with pytest.raises(TypeError, match="run_isolated_phases_async"):
        run_isolated_phases("t", STUDENTS, BLOCKS, reason)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"seeds": [1]}, "4 students need 4 seeds, not 1"),
        ({"drop_rate": 50}, "drop_rate"),
        ({"drop_rate": float("nan")}, "drop_rate"),
        ({"diversity_threshold": float("nan")}, "diversity_threshold"),
        ({"ngram_size": 0}, "ngram_size"),
        ({"max_concurrency": 0}, "max_concurrency"),
    ],
)
def test_bad_settings_are_refused_before_any_call(options, cause):
    calls = []
    with pytest.raises(ValueError, match=cause):
        run_isolated_phases("t", STUDENTS, BLOCKS, lambda *call: calls.append(call), **options)
    assert calls == []
