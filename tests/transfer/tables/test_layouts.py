"""Which column is which."""

import re
import shlex

import pytest
from django.core.management import call_command

from dashboard.common.errors import BadValue
from tests.transfer.conftest import (
    answers,
    batches,
    column,
    json_lines,
    load,
    stored,
    suggested,
    written,
)

ADD = [("Add", [("gpt-4o", "1"), ("claude", "2")])]


@pytest.mark.parametrize(
    "table",
    [
        "prompt,gpt-4o,claude\nAdd,1,2\n",
        ",id,Question,notes,gpt-4o,claude\n0,1,Add,easy,1,2\n",
        "input,gpt-4o_response,gpt-4o_score,claude_response,claude_score\nAdd,1,0,2,1\n",
        "prompt,model_a,model_b,response_a,response_b,winner\nAdd,gpt-4o,claude,1,2,a\n",
        "prompt,model,answer\nAdd,gpt-4o,1\nAdd,claude,2\n",
        "Instruction;Model Name;Completion\nAdd;gpt-4o;1\nAdd;claude;2\n",
        json_lines({"question": "Add", "gpt-4o": {"solution": "1"}, "claude": {"solution": "2"}}),
        "question,model,output,mode,trace_id\nAdd,gpt-4o,1,cot,t1\nAdd,claude,2,direct,t2\n",
        json_lines({"prompt": "Add", "responses": {"gpt-4o": "1", "claude": "2"}}),
        json_lines({"prompt": "Add", "outputs": ["1", "2"], "models": ["gpt-4o", "claude"]}),
        json_lines(
            {"prompt": "Add", "model": "gpt-4o", "response": "1", "status": "ok"},
            {"prompt": "Add", "model": "claude", "response": "2", "status": "ok"},
        ),
    ],
)
def test_the_usual_layouts_need_no_flags(project, table):
    assert "Read as" in load(project, table).notes
    assert batches(project) == ADD


def test_columns_are_students_whatever_their_names_unless_only_some_are_clearly_models(project):
    load(project, "prompt,ada,bob\nAdd,1,3\n")
    table = "prompt,zorblax,gpt-4o,claude\nAdd,3,1,2\n"
    assert '"zorblax" may or may not be a student' in load(project, table).rejections[0]
    assert batches(project) == [("Add", [("ada", "1"), ("bob", "3")])]
    both = "--map response=gpt-4o --map response=claude"
    assert suggested(table) == [both, f"--map response=zorblax {both}"]


@pytest.mark.parametrize("students", [("gpt-4o", "claude"), ("ada", "bob")])
@pytest.mark.parametrize(
    ("name", "cells", "field", "values"),
    [
        ("{} correct?", ["yes", "no"], "correct", [True, False]),
        ("{}_grade", ["PASS", "FAIL"], "correct", [True, False]),
        ("{}_grade", [4, 2.5], "reward", [4, 2.5]),
        ("Result ({})", ["correct", "wrong"], "correct", [True, False]),
        ("{} time (s)", [1.5, 2], "latency_ms", [1500, 2000]),
        ("latency ms {}", [15, 20], "latency_ms", [15, 20]),
    ],
)
def test_a_column_about_a_student_is_no_student(project, students, name, cells, field, values):
    header = ["prompt", *students, *map(name.format, students)]
    load(project, written([header, ["Add", "one", "two", *cells]]))
    (record,) = stored(project)
    assert (record["students"], column(record, field)) == (list(students), values)


@pytest.mark.parametrize(
    "table",
    [
        "prompt,gpt-4o,claude,gpt-4o liked\nAdd,one,two,yes\n",
        "prompt,ada,bob,seconds\nAdd,one,two,1.5\n",
        "prompt,gpt-4o,claude\nAdd,PASS,FAIL\n",
        json_lines({"prompt": "Add", "dataset": "sums", "guess": "four"}),
    ],
)
def test_a_column_whose_cells_are_no_answers_stops_the_import(project, table):
    assert load(project, table).counts == {"rejected": 1}


def test_a_time_that_does_not_fit_is_named_and_remarks_are_no_student(project):
    rows = "".join(f"Task {n},one,two,{n or 'slow'},fine\n" for n in range(10))
    loaded = load(project, f"prompt,gpt-4o,claude,claude time (s),Remarks\n{rows}")
    assert loaded.counts == {"created": 10}
    assert 'line 2, latency_s: "slow" is not a number' in loaded.notes


def maths(model):
    """The right answer is called `answer`, and the responses are in a list."""
    rows = (
        {"question": f"{n} + 1?", "answer": n + 1, "code": [f"{model} says {n}"], "score": [n < 2]}
        for n in range(6)
    )
    return f"{model}.jsonl", json_lines(*rows)


def interviews(model):
    """`Output` describes the task, and `passed` counts tests."""
    rows = (
        {
            "Output": f"the sum of {n} numbers",
            "prompt": f"Write function {n}.",
            "answer": f"def f{n}(): return '{model}'" + " # and so on" * 10,
            "passed": n,
            "status": "PASS" if n < 2 else "FAIL",
        }
        for n in range(6)
    )
    return f"{model}.jsonl", json_lines(*rows)


@pytest.mark.parametrize("models", [["ada"], ["ada", "bob"]])
@pytest.mark.parametrize(("file", "holder"), [(maths, "code"), (interviews, "answer")])
def test_the_key_or_the_task_is_never_stored_as_the_response(project, file, holder, models):
    files = list(map(file, models))
    assert load(project, *files).counts == {"rejected": len(models)}
    assert suggested(*files)[0] == f"--map response={holder}"
    assert load(project, *files, maps=[f"response={holder}"]).counts == {"created": 6}
    for n, record in enumerate(stored(project)):
        assert column(record, "correct") == [n < 2] * len(models)
        assert all(map(str.__contains__, column(record, "response"), models))


def test_a_users_choice_that_the_rows_speak_against_needs_insisting(project):
    files, maps = [maths("ada"), maths("bob")], ["response=answer"]
    assert "the question or the right answer" in load(project, *files, maps=maps).rejections[0]
    assert suggested(*files, maps=maps) == ["--map response=code"]
    assert load(project, *files, maps=maps, anyway=True).counts == {"created": 6}


def test_a_named_student_that_holds_only_grades_needs_insisting(project):
    table, maps = "prompt,ada,ok\nAdd,two,PASS\n", ["response=ada", "response=ok"]
    assert '"ok" holds only grades' in load(project, table, maps=maps).rejections[0]
    assert load(project, table, maps=maps, anyway=True).counts == {"created": 1}


def test_a_prompt_that_is_only_a_template_does_not_join_the_tasks(project):
    rows = [["Translate.", f"Sentence {n}", who, f"{who}{n}"] for n in range(5) for who in "ab"]
    table = written([["prompt", "sentence", "model", "response"], *rows])
    assert load(project, table).counts == {"rejected": 1}
    assert suggested(table) == ["--map prompt=sentence"]


def test_one_unclear_file_stops_them_all(project):
    assert load(project, "prompt,ada,bob\nAdd,1,3\n", maths("ada")).counts == {"rejected": 1}


def test_grades_beside_or_inside_a_students_column_go_with_its_response(project):
    load(project, "question,answer,gpt-4o,gpt-4o_score,claude,claude_score\nAdd,2,1,0,2,1\n")
    said = {"a": {"solution": "1", "is_correct": False}, "b": {"solution": "2", "is_correct": True}}
    load(project, json_lines({"question": "Add", **said}))
    first, second = stored(project)
    assert (first["expected"], column(first, "reward")) == ("2", [0, 1])
    assert column(second, "correct") == [False, True]


@pytest.mark.parametrize("name", ["response", "responses", "phase_responses", "outputs"])
@pytest.mark.parametrize(
    "cell",
    ["['one' 'two' \"it's\"]", "['one'\n 'two' \"it's\"]", '["one", "two", "it\'s"]'],
    ids=["numpy", "numpy wrapped", "JSON"],
)
def test_a_list_in_a_cell_is_that_many_responses(project, name, cell):
    load(project, written([["prompt", name], ["Count", cell]]))
    assert column(stored(project)[0], "response") == ["one", "two", "it's"]


def test_a_list_that_numpy_has_cut_short_is_rejected(project):
    (rejection,) = load(project, "prompt,response\nCount,['a' 'b' ... 'y' 'z']\n").rejections
    assert rejection.startswith("2: response: numpy has left out the middle")


@pytest.mark.parametrize("others", [[], ["prompt,responses\nCount,[1]\n"]], ids=["alone", "joined"])
@pytest.mark.parametrize("cell", ['["one", "tw', "one; two"])
def test_what_is_no_list_in_a_column_of_lists_is_never_one_response(project, cell, others):
    table = written([["prompt", "responses"], ["Add", ["1", "2"]], ["Count", cell]])
    (rejection,) = load(project, table, *others).rejections
    assert rejection.startswith("3: ")
    assert "is not JSON" in rejection
    assert [prompt for prompt, _ in batches(project)] == ["Add"]


def test_lists_stay_whole_where_a_prompt_has_several_rows(project, other):
    rows = [{"prompt": "List", "model": model, "response": ["x", model]} for model in "ab"]
    assert "was read as one response" in load(project, json_lines(*rows)).notes
    assert stored(project)[0]["students"] == ["a", "b"]
    load(other, json_lines(*rows), maps=["responses=response"])
    assert answers(stored(other)[0]) == [("a", "x"), ("a", "a"), ("b", "x"), ("b", "b")]


def test_grades_in_a_list_go_by_position_and_one_for_all_goes_to_none(project):
    row = {"prompt": "Add", "completions": ["1", "2"]}
    rows = [row | {"rewards": [0, 1]}, row | {"rewards": 0.5}, row | {"rewards": [1]}]
    (rejection,) = load(project, json_lines(*rows)).rejections
    assert [column(record, "reward") for record in stored(project)] == [[0, 1], [None, None]]
    assert rejection == "3: reward: there are 2 responses but 1 of these"


def test_a_whole_conversation_gives_the_prompt_and_the_response(project):
    asked = {"role": "user", "content": "Add"}
    rows = [{"messages": [asked, {"role": "assistant", "content": text}]} for text in "12"]
    load(project, json_lines(*rows))
    assert batches(project) == [("Add", [("student-1", "1"), ("student-2", "2")])]


def test_completions_with_their_prompt_are_records(project):
    choices = [{"index": n, "message": {"role": "assistant", "content": "4"}} for n in (0, 1)]
    assert "run records" in load(project, json_lines({"prompt": "Add", "choices": choices})).notes
    assert column(stored(project)[0], "response") == ["4", "4"]


def test_messages_are_one_response_also_as_text_in_a_cell(project):
    asked, said = [{"role": "user", "content": "Add"}], [{"role": "assistant", "content": "1"}]
    load(project, written([["prompt", "completion"], [asked, said], [asked, said]]))
    ((prompt, responses),) = batches(project)
    assert ("role" not in prompt, responses) == (True, [("student-1", "1"), ("student-2", "1")])


@pytest.mark.parametrize(
    ("given", "expected", "own", "said"),
    [
        (["4", "4"], "4", [None, None], "taken for the right answer"),
        (["4", "5"], None, ["4", "5"], "taken for each response's own"),
    ],
)
def test_answer_beside_output_is_told_by_its_values(project, given, expected, own, said):
    rows = [["prompt", "output", "answer"], ["Add", "It is 4", given[0]], ["Add", "5", given[1]]]
    assert said in load(project, written(rows)).notes
    (record,) = stored(project)
    assert (record.get("expected"), column(record, "answer")) == (expected, own)


def test_an_answer_that_could_be_either_grades_nothing_until_the_user_says(project, other):
    table = "prompt,output,answer\nAdd,The answer is 4,4\nAdd,4,4\n"
    assert "--map expected=answer" in load(project, table).notes
    assert project.batches.get().grade is None
    load(other, table, maps=["expected=answer"])
    assert other.batches.get().grade == "all_right"


@pytest.mark.parametrize("word", ["NaN", "n/a", "None"])
@pytest.mark.parametrize("name", ["response", "output"])
def test_a_word_for_no_value_is_absent_but_is_still_a_response(project, word, name):
    load(
        project,
        f"prompt,{name},seed,latency_ms,error\nAdd,{word},{word},{word},{word}\nAdd,b,1,2,\n",
    )
    first, _ = stored(project)[0]["phase_responses"]
    assert first == {"student": "student-1", "response": word}


def test_the_command_shows_the_columns_and_flags_that_make_the_file_import(
    project, tmp_path, capsys
):
    rows = [{"doc": {"ask": "Add"}, "out": [{"text": text}]} for text in ("one and one", "two")]
    (path := tmp_path / "a.jsonl").write_text(json_lines(*rows))
    with pytest.raises(SystemExit, match="1"):
        call_command("import", path)
    printed = capsys.readouterr().err
    assert re.search(r"out\.0\.text +one and one", printed)
    assert not project.imports.exists()
    call_command("import", path, *shlex.split(re.search("--map .*", printed)[0]))
    assert batches(project) == [("Add", [("student-1", "one and one"), ("student-2", "two")])]


def test_map_takes_dotted_paths_and_set_gives_constants(project):
    row = {"doc": {"q": "Add"}, "gpt-3.5": {"out": ["1"]}, "b": "2", "prompt": "unused"}
    maps = ["prompt=doc.q", "response=gpt-3.5.out.0", "response=B"]
    load(project, json_lines(row), maps=maps, sets=["domain=maths", "tag:release=v2"])
    (record,) = stored(project)
    assert (record["prompt"], column(record, "response")) == ("Add", ["1", "2"])
    assert (record["domain"], record["tags"]) == ("maths", {"release": "v2"})
    assert record["prompt_column"] == "unused"


def test_set_also_changes_run_records(project):
    load(project, json_lines({"vendi_score": 2, "Domain": "old"}), sets=["domain=new"])
    assert stored(project)[0]["domain"] == "new"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"maps": ["prompt=qestion"]}, 'there is no column "qestion", only "question", "output"'),
        ({"maps": ["promt=question"]}, '"promt" is not a field'),
        ({"maps": ["question"]}, "has no ="),
        ({"sets": ["timestamp=soon"]}, "timestamp"),
    ],
)
def test_a_mistyped_flag_stores_nothing(project, options, cause):
    with pytest.raises(BadValue, match=cause):
        load(project, "question,output\nAdd,1\nAdd,2\n", **options)
    assert not project.batches.exists()


@pytest.mark.parametrize(
    ("third", "cause"),
    [
        ("Add,c,3,soon", '4: seed: "soon" is not a whole number (its whole batch is left out)'),
        ("Add,c", "4: the row has too few cells: 2, where the header has 4"),
    ],
)
@pytest.mark.parametrize("name", ["response", "output"])
def test_a_bad_row_is_named_and_costs_only_its_batch(project, third, cause, name):
    table = f"prompt,model,{name},seed\nAdd,a,1,1\nAdd,b,2,2\n{third}\nHalve,a,1,1\nHalve,b,2,2\n"
    (rejection,) = load(project, table).rejections
    assert rejection.startswith(cause)
    assert [prompt for prompt, _ in batches(project)] == ["Halve"]


@pytest.mark.parametrize("name", ["response", "output"])
def test_a_grade_that_does_not_fit_costs_no_batch_but_is_named(project, name):
    loaded = load(project, f"prompt,{name},reward\nAdd,1,0.5\nAdd,2,about 1\n")
    assert 'The first is at line 3, reward: "about 1" is not a number.' in loaded.notes
    assert project.batches.get().fact("reward") == [0.5, None]


def test_a_short_row_that_release_1_0_read_is_still_read_but_is_named(project):
    loaded = load(project, "id,student,response,error\n1,a,x,\n1,b,y\n")
    assert loaded.counts == {"created": 1}
    assert "too few cells is filled with empty ones. The first is at line 3." in loaded.notes
