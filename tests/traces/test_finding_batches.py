import json
from datetime import UTC, datetime

import pytest

from diversity.isolated_reasoning import build_isolated_prompt
from tests.traces.spans import (
    START,
    TASK,
    TRACE,
    A,
    B,
    C,
    D,
    agent,
    call,
    new_trace,
    said,
    span,
    tool_call,
    tool_loop,
)  # fmt: skip


def test_a_call_with_several_choices_is_a_batch(otlp):
    (batch,) = otlp.batches(call(A, B, C))
    assert [phase["response"] for phase in batch["phase_responses"]] == [A, B, C]
    assert (batch["students"], batch["domain"]) == (["small"] * 3, "harness")
    assert (batch["prompt"], batch["trace_id"], batch["verdict"]) == (TASK, TRACE, "diverse")
    assert datetime.fromisoformat(batch["timestamp"]) == datetime.fromtimestamp(START / 1e9, UTC)


@pytest.mark.parametrize("gap", [0, 5])
def test_equal_answers_are_a_collapse_whether_parallel_or_in_turn(otlp, gap):
    (batch,) = otlp.batches(*(call(A, at=n * gap, model=f"m{n * gap}") for n in range(4)))
    assert (batch["verdict"], len(batch["students"])) == ("collapsed", 4)


def test_calls_with_other_tasks_or_in_other_traces_are_no_batch(otlp):
    assert otlp.answers(call(A), call(B, task="Another."), call(C, trace=new_trace())) == []


def test_two_tasks_in_one_trace_are_two_batches(otlp):
    second = [call(answer, task="Another.", at=3) for answer in (C, D)]
    assert otlp.answers(call(A), call(B), *second) == [[A, B], [C, D]]


def test_the_same_words_about_different_images_are_different_tasks(otlp):
    def about(picture, answer):
        image = {"type": "uri", "uri": picture}
        return call(answer, after=[said("user", "Describe this.", image)])

    assert otlp.answers(about("1.png", A), about("2.png", B), about("1.png", C)) == [[A, C]]


def test_a_batch_id_joins_calls_across_traces_and_tasks(otlp):
    calls = [call(a, task=f"Task {a}", trace=new_trace(), batch_id=41) for a in (A, B)]
    (batch,) = otlp.batches(*calls, call(C, batch_id=42))
    assert (batch["source_id"], batch["trace_id"]) == ("41", calls[0]["traceId"])
    assert batch["phase_responses"][1]["trace_id"] == calls[1]["traceId"]


def test_isolated_prompts_are_joined_by_their_task_section(otlp):
    task = "Fix this:\n```md\n## Not a heading\n```\nThanks."
    prompts = [
        f"# s{n}\n\n## Your context\n- k: {n}\n\n## Task\n{task}\n## Hint\n{n}" for n in "12"
    ]
    (batch,) = otlp.batches(call(A, task=prompts[0]), call(B, task=prompts[1]))
    assert batch["prompt"] == task
    assert [phase["prompt"] for phase in batch["phase_responses"]] == prompts


def test_the_student_is_the_label_else_the_agent_else_the_model(otlp):
    root = span(domain="algorithms")
    first, second = agent("planner", parent=root), agent("coder", parent=root)
    step = span(parent=second)
    calls = [call(A, parent=first, student="ada"), call(B, parent=step), call(C, parent=root)]
    (batch,) = otlp.batches(root, first, second, step, *calls)
    assert (batch["students"], batch["domain"]) == (["ada", "coder", "small"], "algorithms")


class TestSteps:
    def test_a_tool_loop_is_no_batch(self, otlp):
        root = span()
        assert otlp.answers(root, *tool_loop(A, parent=root)) == []

    def test_a_tool_loop_with_a_batch_id_is_no_batch(self, otlp):
        assert otlp.answers(*tool_loop(A, batch_id="one")) == []

    @pytest.mark.parametrize("ids", ["aaa", "abc"], ids=["equal steps", "own steps"])
    def test_each_student_answers_with_its_last_step(self, otlp, ids):
        loops = [tool_loop(a, n, ids=i) for a, n, i in zip((A, B, C), (2, 3, 5), ids, strict=True)]
        assert otlp.answers(*(step for loop in loops for step in loop)) == [[A, B, C]]

    def test_students_that_are_still_at_work_are_no_collapse(self, otlp):
        assert otlp.answers(*(tool_loop(A, student=name)[0] for name in "abc")) == []

    def test_a_tool_call_that_ends_a_run_is_its_answer(self, otlp):
        root = span()
        calls = [call(tool_call(f"c{n}", total=n), parent=root) for n in (1, 2)]
        (answers,) = otlp.answers(root, *calls)
        assert list(map(json.loads, answers)) == [
            [{"name": "look_up", "arguments": {"total": total}}] for total in (1, 2)
        ]

    def test_a_conversation_that_repeats_its_message_is_no_batch(self, otlp):
        earlier = [said("user", "Go on."), said("assistant", "No.")]
        turns = [call("No.", task="Go on.", before=earlier * n, at=n) for n in range(3)]
        assert otlp.answers(*turns) == []

    def test_a_draft_quoted_in_the_next_prompt_is_an_earlier_step(self, otlp):
        second = call(B, task=f"## Draft\n  {A}\n## Task\n{TASK}", at=2)
        assert otlp.answers(call(A), second) == []

    def test_an_answer_that_every_prompt_already_holds_is_no_step(self, otlp):
        examples = [said("user", "Example?"), said("assistant", A)]
        calls = (call(A, before=examples, at=n, model=f"m{n}") for n in (0, 2, 4))
        assert otlp.answers(*calls) == [[A] * 3]

    def test_a_loop_that_feeds_results_back_as_user_messages_keeps_its_task(self, otlp):
        spans = []
        for name, answer in (("a", A), ("b", B)):
            own = agent(name)
            history = [said("user", TASK), said("assistant", "Action: search")]
            last = call(answer, task="Observation: none", before=history, parent=own, at=2)
            spans += [own, call("Action: search", parent=own), last]
        (batch,) = otlp.batches(*spans)
        assert (batch["prompt"], [p["response"] for p in batch["phase_responses"]]) == (
            TASK,
            [A, B],
        )

    def test_best_of_two_at_each_turn_of_one_agent_is_a_batch_a_turn(self, otlp):
        own, history = agent("chat"), [said("user", TASK), said("assistant", A)]
        first = [call(answer, parent=own) for answer in (A, B)]
        second = [call(a, task="Faster?", before=history, parent=own, at=2) for a in (C, D)]
        assert otlp.answers(own, *first, *second) == [[A, B], [C, D]]

    @pytest.mark.parametrize("answers", [[A, B, C], [A, A, A]], ids=["diverse", "collapsed"])
    def test_a_judge_that_reads_all_answers_is_no_student(self, otlp, answers):
        judge = call("The first.", task=f"## Task\n{TASK}\n## Answers\n{' '.join(answers)}", at=2)
        assert otlp.answers(*map(call, answers), judge) == [answers]

    def test_after_a_debate_each_student_has_its_second_answer(self, otlp):
        again = f"## Task\n{TASK}\n## So far\n{A}\n{B}"
        first = [call(A, student="a"), call(B, student="b")]
        second = [call(C, task=again, student="a", at=2), call(D, task=again, student="b", at=2)]
        assert otlp.answers(*first, *second) == [[C, D]]

    def test_an_agent_that_hands_its_task_on_is_no_student(self, otlp):
        leader = agent("leader")
        team = [agent(name, parent=leader) for name in "ab"]
        calls = [call(C, parent=leader), call(A, parent=team[0]), call(B, parent=team[1])]
        assert otlp.answers(leader, *team, *calls) == [[A, B]]


class TestFailures:
    @pytest.mark.parametrize("labels", [{}, {"batch_id": "x"}, {"student": "a"}])
    @pytest.mark.parametrize("last", [{"error": "busy"}, {}], ids=["gives up", "succeeds"])
    def test_retries_are_no_batch(self, otlp, labels, last):
        failures = [call(error="busy", at=at, **labels) for at in (0, 2)]
        assert otlp.answers(*failures, call(*([] if last else [A]), at=4, **last, **labels)) == []

    def test_a_fallback_to_another_model_is_no_batch(self, otlp):
        assert otlp.answers(call(error="busy"), call(A, model="large", at=2)) == []

    def test_a_student_that_retried_counts_once(self, otlp):
        assert otlp.answers(call(A), call(B), call(error="busy"), call(C, at=2)) == [[A, B, C]]

    def test_a_student_that_failed_for_good_is_shown_with_its_error(self, otlp):
        (batch,) = otlp.batches(call(A), call(B), call(error="timed out", model="large"))
        errors = {phase["student"]: phase.get("error") for phase in batch["phase_responses"]}
        assert (errors, batch["verdict"]) == ({"small": None, "large": "timed out"}, "diverse")

    def test_named_students_that_all_fail_are_unmeasured(self, otlp):
        (batch,) = otlp.batches(*(call(error="down", student=name) for name in "abc"))
        assert (batch["verdict"], batch["students"]) == ("unmeasured", ["a", "b", "c"])


class TestWrappers:
    def test_a_wrapper_and_its_child_are_no_batch(self, otlp):
        wrapper = call(A)
        between = span(parent=wrapper)
        assert otlp.answers(wrapper, between, call(A, parent=between)) == []

    def test_wrapped_students_count_once_each(self, otlp):
        wrappers = [call(A), call(A)]
        assert otlp.answers(*wrappers, *(call(A, parent=w) for w in wrappers)) == [[A, A]]

    def test_a_wrapper_that_returns_the_winner_is_no_student(self, otlp):
        wrapper = call(B)
        assert otlp.answers(wrapper, *(call(a, parent=wrapper) for a in (A, B, C))) == [[A, B, C]]

    def test_wrapped_choices_are_one_batch(self, otlp):
        wrapper = call(A, B)
        assert otlp.answers(wrapper, call(A, B, parent=wrapper)) == [[A, B]]

    def test_a_wrapper_answers_for_a_child_without_content(self, otlp):
        wrappers = [call(A), call(B)]
        assert otlp.answers(*wrappers, *(call(parent=w) for w in wrappers)) == [[A, B]]


def school_core_prompt(student, task):
    return (
        f"# Isolated reasoning phase — student {student}\n\n"
        f"## Your context (isolated to this phase)\n- role: {student}\n\n## Task\n{task}\n\n"
        f"Reason from the context above as student {student}. "
        "Do not assume any context other than what is listed here."
    )


def test_school_cores_prompt_gives_the_task_and_the_students(otlp):
    names, answers = ["gpt-3.5", "bard", "llama 13b"], ["No.", A, B]
    tasks = [f"{TASK}\n\n## Input\n{numbers}" for numbers in ("1 2", "3 4")]
    calls = [
        call(answers[n], task=school_core_prompt(name, task), at=10 * t + 2 * n)
        for t, task in enumerate(tasks)
        for n, name in enumerate(names)
    ]
    assert [(b["prompt"], b["students"]) for b in otlp.batches(*calls)] == [
        (task, names) for task in tasks
    ]


def test_the_librarys_own_prompt_names_its_students(otlp):
    calls = [call(A, task=build_isolated_prompt(TASK, {"k": 1}, name)) for name in "ab"]
    assert otlp.batches(*calls)[0]["students"] == ["a", "b"]


def test_a_root_span_whose_choices_are_tool_calls_is_a_batch(otlp):
    (batch,) = otlp.batches(call(*(tool_call(f"c{n}", page=n // 2) for n in range(3))))
    assert (len(batch["students"]), batch["ideas"], batch["compared_by"]) == (3, 2, "structure")


def test_thinking_in_the_text_is_set_aside(otlp):
    (batch,) = otlp.batches(*(call(f"<think>{thought}</think>Paris") for thought in (A, B, C)))
    assert (batch["ideas"], batch["phase_responses"][0]["response"]) == (
        1,
        f"<think>{A}</think>Paris",
    )


def test_a_step_is_found_in_the_next_prompt_without_its_thinking(otlp):
    first = call(f"<think>{C}</think>\n{A}")
    assert otlp.answers(first, call(B, after=[said("assistant", A)], at=2)) == []


@pytest.mark.parametrize(("gap", "is_noted"), [(0, True), (2, True), (60, False)])
def test_calls_without_a_common_parent_are_no_batch_but_connect_tells(otlp, owner, gap, is_noted):
    for n, answer in enumerate((A, B)):
        assert otlp.answers(call(answer, trace=new_trace(), at=n * gap)) == []
    assert (
        "no parent span in common" in owner.get("/p/default/settings/connect/").text
    ) is is_noted


class TestAskingAgain:
    @pytest.mark.parametrize("labels", [{}, {"student": "ada"}])
    @pytest.mark.parametrize("tries", [2, 3, 6])
    def test_further_tries_are_no_batch_and_connect_tells(self, otlp, owner, labels, tries):
        assert otlp.answers(*(call(A, at=2 * n, **labels) for n in range(tries))) == []
        page = owner.get("/p/default/settings/connect/").text
        assert f"in trace {TRACE}" in page
        assert f"its earlier answers were left out ({tries - 1} in all)" in page

    def test_among_other_students_only_the_last_try_counts(self, otlp):
        tries = [call(A), call(A, at=2), call(B, at=4)]
        assert otlp.answers(*tries, call(C, model="large", at=1)) == [[C, B]]

    def test_as_many_calls_for_each_of_several_models_are_samples(self, otlp):
        calls = [call(A, model=model, at=2 * n) for n, model in enumerate("aaabbb")]
        assert otlp.answers(*calls) == [[A] * 6]

    @pytest.mark.parametrize(
        ("first", "second"),
        [
            ({}, {"model": "large"}),
            ({}, {"before": [said("system", "Be bold.")]}),
            ({"batch_id": "x"}, {"batch_id": "x"}),
        ],
    )
    def test_calls_in_turn_that_differ_or_are_labelled_are_a_batch(self, otlp, first, second):
        assert otlp.answers(call(A, **first), call(A, at=2, **second)) == [[A, A]]
