"""The general path, on the shapes in which other tools write. The rows are model-written."""

import json
import shlex

import pytest

from tests.transfer.conftest import batches, column, json_lines, load, stored, suggested, written

MODELS, TASKS = ("ada", "bob"), range(6)
asked = "What is the sum of {} and nothing?".format
said = "{} finds that it is {}.".format
BATCHES = [(asked(n), [(model, said(model, n)) for model in MODELS]) for n in TASKS]


def chat(n, *answers):
    replies = ({"role": "assistant", "content": text} for text in answers)
    return [{"role": "user", "content": asked(n)}, *replies]


def lines(row):
    return lambda model: json_lines(*(row(n, said(model, n)) for n in TASKS))


def report(row, wrap):
    return lambda model: json.dumps(wrap([row(n, said(model, n)) for n in TASKS]))


def langsmith(model):
    rows = (
        [json.dumps({"question": asked(n)}), json.dumps({"answer": said(model, n), "why": "-"})]
        for n in TASKS
    )
    return written([["sent", "got"], *rows])


def events(model):
    rows = [{"spec": {"completion_fns": [model], "eval_name": "sums.v0"}}]
    for n in TASKS:
        data = [
            ("sampling", {"prompt": chat(n), "sampled": [said(model, n)]}),
            ("sampling", {"prompt": "Grade this.", "sampled": ["Y"]}),
            ("match", {"correct": n < 2}),
        ]
        rows += [{"sample_id": n, "type": kind, "data": each} for kind, each in data]
    return json_lines(*rows)


SHAPES = {
    "rows under an unknown name": report(
        lambda n, text: {"input": asked(n), "actualOutput": text, "metrics": [{"reason": f"{n}!"}]},
        lambda rows: {"testCases": rows, "totals": [{"passes": 1}, {"passes": 2}]},
    ),
    "rows by their ids": report(
        lambda n, text: {"prompt": asked(n), "origin_prediction": text},
        lambda rows: {"accuracy": 50, "details": {"type": "GEN", **dict(enumerate(rows))}},
    ),
    "conversations": report(chat, lambda rows: {"score": 0.5, "convos": rows}),
    "an envelope": lines(
        lambda n, text: {
            "doc": {"query": asked(n), "choices": [str(n)]},
            "model_response": {"input": f"<user>{asked(n)}", "text": [text], "logprobs": []},
        }
    ),
    "a grader's inputs": lines(
        lambda n, text: {
            "inputs.query": asked(n),
            "inputs.response": text,
            "outputs.reason": f"{text} That is a relevant answer.",
        }
    ),
    "the response in the prompt": lines(
        lambda n, text: {"messages": chat(n, text), "response": text}
    ),
    "an empty instruction": lines(
        lambda n, text: {"instruction": "", "full_prompt": asked(n), "predictions": [text]}
    ),
    "the key beside a nested response": lines(
        lambda n, text: {"question": asked(n), "answer": str(n), "result": {"text": text}}
    ),
    "contexts": lines(
        lambda n, text: {"question": asked(n), "contexts": [f"{n} " * 50, "-"], "answer": text}
    ),
    "JSON in cells": langsmith,
    "events": events,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_files_are_read_rightly_at_once_or_with_the_first_flags_offered(project, shape):
    files = [(f"{model}.json", SHAPES[shape](model)) for model in MODELS]
    flags = shlex.split(next(iter(suggested(*files)), ""))
    assert load(project, *files, maps=flags[1::2]).counts == {"created": 6}
    assert batches(project) == BATCHES


def test_the_grades_of_a_log_of_events_come_along(project):
    load(project, *map(events, MODELS))
    assert [column(record, "correct") for record in stored(project)] == [[n < 2] * 2 for n in TASKS]


def test_questions_with_their_answers_are_not_taken_for_a_students_responses(project):
    (question,) = load(project, "question,answer\nAdd,1\nHalve,2\n").rejections
    assert "may hold the responses or the right answers" in question


@pytest.mark.parametrize(
    ("name", "models"), [("options", ["ada"]), ("target", ["ada"]), ("sentence", MODELS)]
)
def test_tasks_that_share_their_question_are_not_joined(project, name, models):
    rows = [
        [asked(n // 2), f"Part {n}", model, said(model, n)]
        for n in TASKS
        for model in [*models] * 2
    ]
    table = written([["question", name, "model", "response"], *rows])
    assert "seem to be different tasks" in load(project, table).rejections[0]
    assert suggested(table) == [f"--group-by {name}"]
    assert load(project, table, group_by=[name]).counts == {"created": 6}


def test_a_right_answer_in_merged_cells_is_one_task(project):
    assert load(project, "prompt,target,output\nAdd,4,a\n,,b\n").counts == {"created": 1}


def test_a_span_and_its_parent_do_not_pass_for_two_students(project):
    rows = [
        {"input": asked(n), "output": n, "type": kind, "span_parents": parents}
        for n in TASKS
        for kind, parents in [("eval", None), ("task", ["s"])]
    ]
    assert "steps within others" in load(project, json_lines(*rows)).rejections[0]
    assert suggested(json_lines(*rows)) == ["--group-by type"]


def test_a_list_of_models_names_the_students_and_not_their_judge(project):
    row = {"prompt": "Add", "generations": ["1", "2"], "generation_models": MODELS, "model": "j"}
    load(project, json_lines(row))
    assert stored(project)[0]["students"] == list(MODELS)


def test_calls_that_each_have_a_trace_are_one_batch(project):
    rows = [{"traceId": model, "input": "Add", "output": model} for model in MODELS]
    assert load(project, json_lines(*rows)).counts == {"created": 1}


@pytest.mark.parametrize("units", [",,,s", "(text),(text),(text),[ms]"])
def test_a_row_of_units_is_no_batch(project, units):
    table = f"prompt,ada,bob,bob time (s)\n{units}\nAdd,one,two,1\n"
    assert load(project, table).counts == {"created": 1}


def test_a_column_that_may_be_the_grade_is_pointed_out(project):
    rows = [{"prompt": "Add", "output": n, "success": n > 0, "flaky": False} for n in range(2)]
    assert "--map correct=success" in load(project, json_lines(*rows)).notes


def test_an_empty_column_is_not_taken_for_the_responses(project):
    table = "prompt,model,response,reply text\nAdd,a,,one\nAdd,b,,two\n"
    assert '"response" is empty' in load(project, table).rejections[0]
    assert suggested(table) == ["--map 'response=reply text'"]


def test_results_that_were_saved_twice_do_not_agree_with_themselves(project):
    rows = [{"prompt": asked(n), "response": said("ada", n)} for n in TASKS]
    files = [("ada.jsonl", json_lines(*rows)), ("ada_graded.json", json.dumps(rows[::-1]))]
    assert "import only one of the two" in load(project, *files).rejections[0]
    assert load(project, files[0], ("bob.json", files[1][1])).counts == {"created": 6}


@pytest.mark.parametrize("word", ["False", "0", "[]"])
def test_an_error_that_says_there_is_none_fails_no_call(project, word):
    load(project, f"prompt,response,error\nAdd,1,{word}\nAdd,2,{word}\nAdd,3,timeout\n")
    assert project.batches.get().failed == [2]


def test_the_number_of_the_right_option_is_no_grade(project):
    load(project, json_lines(*({"prompt": n, "output": "B", "correct": n} for n in TASKS)))
    assert [column(record, "correct") for record in stored(project)] == [[None]] * 6


def test_a_report_with_a_list_for_each_model_is_read_whole(project):
    report = {m: [{"question": asked(n), "response": said(m, n)} for n in TASKS] for m in MODELS}
    load(project, json.dumps(report), maps=["student=key"])
    assert batches(project) == BATCHES


def test_the_names_of_models_are_no_responses(project):
    table = "prompt,model_a,model_b\nAdd,gpt-4o,claude-3\n"
    assert "holds the names of models" in load(project, table).rejections[0]
    assert suggested(table) == []
