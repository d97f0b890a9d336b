"""Sheets and logs as people make them by hand."""

import pytest

from tests.support.packed_files import workbook
from tests.transfer.conftest import batches, column, json_lines, load, stored, suggested, written

BOTH = [("Add", [("gpt-4o", "2"), ("claude", "3")])]


@pytest.mark.parametrize(
    ("grade", "right", "wrong", "cost"),
    [
        ("Pass/Fail", "Pass", "Fail", "Cost ($)"),
        ("Correct?", "Y", "N", "Cost (USD)"),
        ("Correct (Y/N)", "Y", "N", "Cost"),
    ],
)
def test_grades_and_dollars_are_read_under_a_spreadsheets_headings(
    project, grade, right, wrong, cost
):
    rows = [["Add", "gpt-4o", "2", right, "$0.0150"], ["Add", "claude", "3", wrong, "0.002"]]
    load(project, written([["Prompt", "Model", "Output", grade, cost], *rows]))
    (record,) = stored(project)
    assert (column(record, "correct"), column(record, "cost")) == ([True, False], [0.015, 0.002])


def test_a_score_of_0_or_1_is_offered_as_the_grade_but_not_in_training(project, other):
    sheet = "prompt,model,response,Score,{}\nAdd,a,2,1,5\nAdd,b,3,0,5\n".format
    assert "--map correct=Score" in load(project, sheet("points")).notes
    assert "--map correct" not in load(other, sheet("step")).notes


def test_columns_named_after_a_model_and_answer_are_students(project):
    header = "Question,gpt-4o answer,gpt-4o cost,claude answer,claude cost"
    load(project, f"{header}\nAdd,2,0.5,3,0.25\n")
    assert batches(project) == BOTH
    assert column(stored(project)[0], "cost") == [0.5, 0.25]


def test_a_sheet_of_marks_is_not_taken_for_answers_unless_the_right_ones_are_such(project):
    sheet = "Question,gpt-4o,claude,Expected\nOne?,1,0,{}\nTwo?,0,1,{}\n".format
    assert "holds only grades" in load(project, sheet(18, 26)).rejections[0]
    assert suggested(sheet(18, 26)) == []
    assert load(project, sheet(1, 0)).counts == {"created": 2}


@pytest.mark.parametrize("left", [(None, "Question"), ("Question", None), ("Test", "Question")])
def test_a_header_of_two_rows_names_the_students(project, left):
    upper = [left[0], "gpt-4o", None, "claude", None]
    lower = [left[1], "Answer", "Correct", "Answer", "Correct"]
    load(project, workbook([upper, lower, ["Add", "2", "yes", "3", "no"]]))
    assert batches(project) == BOTH
    assert column(stored(project)[0], "correct") == [True, False]


@pytest.mark.parametrize("said", ["Response 1", "Text", "Output"])
def test_a_first_row_of_equal_answers_is_not_taken_for_a_header(project, said):
    rows = [["Question", "gpt-4o", "claude"], ["Which?", said, said], ["Add", "2", "3"]]
    load(project, workbook(rows))
    assert batches(project) == [("Which?", [("gpt-4o", said), ("claude", said)]), *BOTH]


def test_a_sheet_for_each_model_gives_batches_of_all(project):
    first, second = ([["Question", "Output"], ["Add", said]] for said in "23")
    loaded = load(project, workbook(first, name="gpt-4o", claude=second, Notes=[["Ask Bo"]]))
    assert batches(project) == BOTH
    assert 'These sheets were not read: "Notes".' in loaded.notes


def test_a_copy_of_a_sheet_does_not_agree_with_it(project):
    rows = [["Question", "Output"], ["Add", "2"], ["Add", "3"]]
    load(project, workbook(rows, Backup=rows))
    assert column(stored(project)[0], "response") == ["2", "3"]


def test_files_named_after_their_steps_are_a_run_and_not_students(project):
    rollouts = [
        json_lines(*({"prompt": "Add", "completion": x} for x in xs)) for xs in ("23", "22")
    ]
    load(project, ("grpo/step_1.jsonl", rollouts[0]), ("grpo/step_020.jsonl", rollouts[1]))
    found = [(each["run"], each["step"], column(each, "response")) for each in stored(project)]
    assert found == [("grpo", 1, ["2", "3"]), ("grpo", 20, ["2", "2"])]


@pytest.mark.parametrize(
    "text",
    [
        "prompt,output,expected\nAdd,2,2\nHalve,,1\n",
        json_lines({"prompt": "Add", "output": "2"}, {"prompt": "Halve", "output": ""}),
    ],
)
def test_a_lone_empty_response_is_a_failed_call(project, text):
    assert load(project, text).counts == {"created": 2}
    assert not column(stored(project)[1], "response")[0]


GRADED = [[task, model, "2", right] for task in ("Add", "Halve") for model, right in ("a1", "b0")]


@pytest.mark.parametrize(
    "totals",
    [
        ["Total", "", "", 2],
        ["Total correct:", "", "", "2/4"],
        ["Accuracy", "", "", "50%"],
        ["Pass rate", "a", "", 0.5],
        ["", "", "Total", 2],
        ["", "", "", 2],
        ["Total", "all", "n/a", 2],
        ["Both tasks", "All models", "4 answers", "2 of 4"],
        ["Score", "both", "see above", "2/4 (50%)"],
    ],
)
def test_a_row_of_totals_is_no_batch_and_costs_neither_a_batch_nor_the_grades(project, totals):
    loaded = load(project, written([["Question", "Model", "Response", "Correct"], *GRADED, totals]))
    assert loaded.rejections == ["6: this is a row of totals, not a record"]
    assert [column(each, "correct") for each in stored(project)] == [[True, False]] * 2
    assert "only one response" not in loaded.notes


@pytest.mark.parametrize(
    "extra",
    [
        ["Hard ones", "", "", "", ""],
        ["Hard ones"],
        ["Total", "1 answer", "1 of 1 correct", "none wrong", "0 of 1 correct"],
        ["How they did", "good", "100%", "bad", "0%"],
    ],
)
def test_headings_and_totals_among_columns_of_models_are_no_calls(project, extra):
    head = ["Question", "gpt-4o", "gpt-4o correct?", "claude", "claude correct?"]
    rows = [["Add", "2", "yes", "3", "no"], extra, ["Halve", "", "no", "", "no"]]
    (rejection,) = load(project, written([head, *rows])).rejections
    assert rejection.startswith("3: this is a ")
    found = [(each["prompt"], column(each, "correct")) for each in stored(project)]
    assert found == [("Add", [True, False]), ("Halve", [False, False])]


@pytest.mark.parametrize(
    "sheet",
    [
        "prompt,response_1,response_2\nEasy,,\nAdd,2,3\n",
        "prompt,responses\nEasy,\nAdd,\"['2', '3']\"\n",
        "Model,Question,Response\na,Add,2\nb,Add,3\nHard,,\n",
        "Question,gpt-4o,claude\nAdd,2,3\nTotal,mostly right,one wrong\n",
    ],
)
def test_a_heading_or_a_total_in_words_is_no_call_in_any_layout(project, sheet):
    assert load(project, sheet).counts == {"created": 1, "rejected": 1}
    assert column(stored(project)[0], "response") == ["2", "3"]


def test_a_lone_name_under_a_merged_prompt_is_a_failed_call(project):
    assert load(project, "Question,Model,Response\nAdd,a,2\n,b,\n").counts == {"created": 1}
    assert stored(project)[0]["students"] == ["a", "b"]


def test_half_a_mark_and_a_count_of_tests_are_no_totals(project, other):
    sheet = "Question,Model,Response,Passed\nAdd,a,x,{}\n{},a,y,{}\n".format
    assert load(project, sheet("yes", "Halve", "50%")).counts == {"created": 2}
    assert load(other, sheet("3/5", "sum", "4/5")).counts == {"created": 2}


@pytest.mark.parametrize("who", ["Model", "Student"])
@pytest.mark.parametrize("mark", ["", '"', "〃", "Ditto"])
def test_a_name_on_the_first_row_of_its_block_holds_for_the_block(project, who, mark):
    rows = [["a", "Add", "2"], [mark, "Halve", '"'], ["b", "Add", "3"], [mark, "Halve", "4"]]
    load(project, written([[who, "Question", "Response"], *rows]))
    assert batches(project) == [
        ("Add", [("a", "2"), ("b", "3")]),
        ("Halve", [("a", '"'), ("b", "4")]),
    ]


def test_a_ditto_mark_is_no_prompt(project):
    rows = [["Add", "gpt-4o", "2"], ['"', "claude", "3"]]
    load(project, written([["Question", "Model", "Response"], *rows]))
    assert batches(project) == BOTH


@pytest.mark.parametrize(("names", "filled"), [("ab ab ", "abbabb"), ("a  a  ", "aaaaaa")])
def test_gaps_among_the_names_that_are_no_blocks_are_asked_about(project, names, filled):
    rows = [[f"Task {n // 3}", name.strip(), f"Answer {n}"] for n, name in enumerate(names)]
    sheet = written([["Question", "Model", "Response"], *rows])
    assert '"model" is empty in some rows' in load(project, sheet).rejections[0]
    assert not project.batches.exists()
    load(project, sheet, anyway=True)
    assert [name for each in stored(project) for name in each["students"]] == list(filled)


def test_one_forgotten_name_is_not_the_one_above(project):
    load(project, "Question,Model,Response\nAdd,a,1\nAdd,b,2\nHalve,a,3\nHalve,,4\n")
    assert stored(project)[1]["students"] == ["a", "student-2"]


def test_a_rejection_names_its_sheet_and_each_models_sheet_may_have_totals(project):
    head, totals = ["Question", "Output", "Seed"], ["Total", None, 2]
    first = [head, ["Add", "2", 1], ["Halve", "4", 1], totals]
    second = [head, ["Add", "3", 1], ["Halve", "4", "x"], totals]
    loaded = load(project, workbook(first, name="gpt-4o", claude=second))
    assert batches(project) == BOTH
    assert [each.split(": ")[:3] for each in loaded.rejections] == [
        ["3", 'sheet "claude"', "seed"],
        ["4", 'sheet "gpt-4o"', "this is a row of totals, not a record"],
        ["4", 'sheet "claude"', "this is a row of totals, not a record"],
    ]


@pytest.mark.parametrize("who", ["Model", "Student"])
def test_runs_beside_several_models_are_said_to_be_apart_and_can_be_samples(project, other, who):
    rows = [["Add", model, run, f"{model}{run}"] for model in "ab" for run in (1, 2, 3)]
    sheet = written([["Question", who, "Run", "Response"], *rows])
    loaded = load(project, sheet)
    assert loaded.counts == {"created": 3}
    assert "(--map run= to read the runs as samples" in loaded.notes
    load(other, sheet, maps=["run="])
    assert [each["students"] for each in stored(other)] == [list("aaabbb")]


@pytest.mark.parametrize("name", ["Rater", "Metric", "Language"])
def test_a_row_for_each_rating_does_not_make_a_model_agree_with_itself(project, name):
    rows = [
        [task, model, f"{model} on {task}", each] for task, model, *_ in GRADED for each in "xy"
    ]
    sheet = written([["Question", "Model", "Response", name], *rows])
    assert "ratings of one response" in load(project, sheet).rejections[0]
    assert suggested(sheet) == [f"--group-by {name}"]


def test_an_empty_string_as_a_new_tasks_right_answer_is_no_ditto_mark(project):
    header = ["prompt", "model", "response", "expected"]
    rows = [["f(1)?", "a", "'x'", "'x'"], ["''", "b", "''", "''"]]
    rows += [["f(0)?", "a", "''", "''"], ["f(0)?", "b", "'x'", "''"]]
    load(project, written([header, *rows]))
    assert [record["expected"] for record in stored(project)] == ["'x'", "''"]
