"""Which rows make a batch."""

import random

import pytest

from dashboard.transfer.tables import row_store
from tests.transfer.conftest import batches, column, json_lines, load, stored, suggested, written

PAIRS = [(prompt, model) for prompt in ("Add", "Halve", "Double") for model in "ab"]
BY_PROMPT = [(prompt, [("a", "x"), ("b", "x")]) for prompt in ("Add", "Halve", "Double")]


def sheet(name, value_of, response="response"):
    rows = [[value_of(n), prompt, model, "x"] for n, (prompt, model) in enumerate(PAIRS)]
    return written([[name, "prompt", "model", response], *rows])


@pytest.mark.parametrize("response", ["response", "output"])
@pytest.mark.parametrize(
    ("name", "value_of", "said"),
    [
        ("run_id", lambda n: "nightly", "names a run and not a batch"),
        ("id", lambda n: "nightly", "names a run and not a batch"),
        ("id", lambda n: n, "Each row has its own id"),
        ("id", lambda n: n // 2, "Rows with the same id make a batch"),
        ("task_id", lambda n: "arithmetic", "not taken to name one task"),
        ("run", lambda n: n % 2, "runs were read as samples"),
        ("timestamp", lambda n: f"2026-06-28 09:3{n}", "Rows with the same prompt make a batch"),
    ],
)
def test_a_column_that_only_looks_like_a_batchs_name_is_seen_through(
    project, name, value_of, said, response
):
    assert said in load(project, sheet(name, value_of, response)).notes
    assert batches(project) == BY_PROMPT


def test_one_run_id_for_the_sheet_becomes_the_run(project):
    load(project, sheet("run_id", lambda n: "nightly"))
    load(project, "run_id,response_1,response_2\nweekly,a,b\nweekly,c,d\n")
    assert [batch.run for batch in project.batches.order_by("pk")] == ["nightly"] * 3 + [
        "weekly"
    ] * 2


def test_students_with_their_own_prompts_are_one_batch_once_the_user_says_so(project):
    rows = "".join(f"{n},{who},Task {n} for {who},x\n" for n in (1, 2) for who in "abc")
    table = f"id,student,prompt,response\n{rows}"
    assert suggested(table) == ["--group-by id"]
    assert load(project, table, group_by=["id"]).counts == {"created": 2}


@pytest.mark.parametrize("name", ["id", "question_id"])
def test_an_id_that_does_not_follow_the_prompts_never_mixes_tasks(project, name):
    tasks = ["Add", "Halve", "Double"]
    rows = [[n, tasks[(n + at) % 3], who, "x"] for at, who in enumerate("abc") for n in range(3)]
    table = written([[name, "prompt", "model", "output"], *rows])
    assert "different prompts" in load(project, table).rejections[0]
    assert not project.batches.exists()
    assert suggested(table)[0] == "--group-by prompt"
    load(project, table, group_by=["prompt"])
    assert batches(project) == [(task, [(who, "x") for who in "abc"]) for task in tasks]


@pytest.mark.parametrize(
    ("name", "sides", "group_by"),
    [
        ("mode", ["isolated", "shared"], []),
        ("mode", ["cot", "direct"], []),
        ("Release", ["v1", "v2"], []),
        ("tag:release", ["v1", "v2"], []),
        ("setting", ["v1", "v2"], ["setting"]),
    ],
)
@pytest.mark.parametrize("who", ["model", "student"])
def test_each_task_gives_a_batch_on_each_side(project, name, sides, group_by, who):
    rows = [[side, prompt, model, side] for side in sides for prompt, model in PAIRS]
    table = written([[name, "prompt", who, "response"], *rows])
    assert load(project, table, group_by=group_by).counts == {"created": 6}
    for record in stored(project):
        side = record.get("mode") or record["tags"][name.removeprefix("tag:").lower()]
        assert column(record, "response") == [side, side]


def test_a_version_that_is_each_students_own_parts_nothing(project):
    load(project, sheet("version", lambda n: n % 2))
    assert batches(project) == BY_PROMPT


@pytest.mark.parametrize("below", ["rollouts", "logs/rollouts"])
def test_two_trainers_folders_of_the_same_name_are_two_runs(project, tmp_path, below):
    paths = [tmp_path / run / below / f"{step}.jsonl" for run in ("ppo", "grpo") for step in (1, 2)]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        row = {"input": "Add", "output": str(path), "step": int(path.stem)}
        path.write_text(json_lines(row, row))
    load(project, *paths)
    found = sorted((b.run.split("/")[0], b.step, b.size) for b in project.batches.all())
    assert found == [(run, step, 2) for run in ("grpo", "ppo") for step in (1, 2)]


@pytest.mark.parametrize(
    "text",
    [
        json_lines({"prompt": "Add", "responses": ["1", "2"]}),
        written([["prompt", "responses"], ["Add", ["1", "2"]]]),
        written([["id", "prompt", "responses"], [1, "Add", ["1", "2"]]]),
    ],
    ids=["JSON", "sheet", "sheet with ids"],
)
def test_a_file_a_model_whose_rows_hold_lists_is_joined(project, text):
    load(project, ("ada.txt", text), ("bob.txt", text))
    assert batches(project) == [("Add", [("ada", "1"), ("ada", "2"), ("bob", "1"), ("bob", "2")])]


def test_a_sheet_of_lists_keeps_its_ids(project):
    load(project, written([["id", "prompt", "responses"], [7, "Add", ["1", "2"]]]))
    assert project.batches.get().source_id == "7"


def test_a_batch_of_dense_rows_is_bounded_by_its_values(project, monkeypatch):
    monkeypatch.setattr(row_store, "VALUES_A_RECORD", 1000)
    rows = [{"prompt": "Add", "output": "x", "logprobs": [[]] * 400}] * 3
    loaded = load(project, json_lines(*rows, *[{"prompt": "Halve", "output": "x"}] * 2))
    assert loaded.counts == {"created": 1, "rejected": 1}
    assert loaded.rejections[0].startswith("3: the batch is past the limit")


def test_merged_cells_cannot_blow_up_a_small_file(project):
    table = f"prompt,output\n{'long ' * 20_000},x\n" + ",y\n" * 5000
    (rejection,) = load(project, table).rejections
    assert "the merged cells repeat more than 256 times" in rejection


def test_a_task_that_is_put_again_later_is_another_batch(project):
    rows = "".join(f"2026-06-2{day},Add,{model},x\n" for day in (1, 2) for model in "ab")
    assert load(project, f"timestamp,prompt,model,output\n{rows}").counts == {"created": 2}


def test_a_prompt_column_that_only_names_a_variant_does_not_join_questions(project):
    rows = [{"prompt": "cot", "question": question, "output": "x"} for question in "aabb"]
    assert load(project, json_lines(*rows)).counts == {"created": 2}


@pytest.mark.parametrize("with_id", [False, True])
@pytest.mark.parametrize(
    "names", [("prompt", "completion", "reward"), ("input", "output", "score")], ids=str
)
def test_steps_are_never_merged_in_any_order(project, names, with_id):
    rows = [
        dict(
            zip(names, (prompt, f"try {n}", 1), strict=True),
            step=step,
            **{"id": prompt} if with_id else {},
        )
        for step in (1, 2)
        for prompt in ("Add", "Halve")
        for n in range(3)
    ]
    random.Random(1).shuffle(rows)
    assert load(project, ("grpo.jsonl", json_lines(*rows))).counts == {"created": 4}
    found = sorted((b.run, b.step, b.excerpt, b.fact("reward")) for b in project.batches.all())
    assert found == [("grpo", s, prompt, [1, 1, 1]) for s in (1, 2) for prompt in ("Add", "Halve")]


def test_a_step_that_was_merged_over_several_prompts_holds_for_all(project):
    rows = "{},Add,a\n,,b\n,Halve,a\n,,b\n".format
    load(project, f"step,prompt,output\n{rows(1)}{rows(2)}")
    assert [(b.step, b.size) for b in project.batches.order_by("pk")] == [
        (n, 2) for n in (1, 1, 2, 2)
    ]


def test_a_file_without_fan_out_is_stored_and_says_how_to_get_one(project):
    loaded = load(project, "step,prompt,response,reward\n1,Add,x,0.5\n2,Add,y,1\n")
    assert "There is no fan-out" in loaded.notes
    assert "To get one, sample each prompt several times" in loaded.notes
    assert [(b.step, b.fact("reward")) for b in project.batches.order_by("pk")] == [
        (1, [0.5]),
        (2, [1]),
    ]


@pytest.mark.parametrize("key", ["prompt", "question_id", "id"])
def test_a_file_a_model_gives_batches_in_whatever_order_they_are_named(project, key):
    files = [(f"{model}.csv", f"{key},output\n1,{model}1\n2,{model}2\n") for model in "ab"]
    assert load(project, *files).counts == {"created": 2}
    assert [responses for _, responses in batches(project)] == [
        [("a", "a1"), ("b", "b1")],
        [("a", "a2"), ("b", "b2")],
    ]
    assert load(project, *reversed(files)).counts == {"duplicates": 2}


def test_files_that_number_their_own_rows_are_joined_by_prompt(project):
    first = ("a.csv", "id,prompt,output\n1,Add,x\n2,Halve,y\n")
    second = (
        "b.jsonl",
        json_lines(
            *({"id": n, "question": q, "output": "z"} for n, q in ((1, "Halve"), (2, "Add")))
        ),
    )
    load(project, first, second)
    assert batches(project) == [
        ("Add", [("a", "x"), ("b", "z")]),
        ("Halve", [("a", "y"), ("b", "z")]),
    ]


def test_files_with_the_same_several_students_stay_apart(project):
    days = [(f"{day}.csv", f"prompt,student,response\nAdd,a,{day}\nAdd,b,x\n") for day in "12"]
    assert load(project, *days).counts == {"created": 2}
    assert load(project, days[1]).counts == {"duplicates": 1}


def test_files_with_steps_are_runs_of_their_own_unless_each_is_one_student(project, other):
    runs = [(f"run_{n}.csv", "step,prompt,output\n5,Add,x\n5,Add,y\n") for n in (1, 2)]
    load(project, *runs)
    assert [record["run"] for record in stored(project)] == ["run_1", "run_2"]
    load(other, *[(f"{agent}.csv", "round,prompt,output\n1,Add,x\n2,Add,y\n") for agent in "ab"])
    assert [(each["step"], column(each, "student")) for each in stored(other)] == [
        (1, ["a", "b"]),
        (2, ["a", "b"]),
    ]


def test_a_row_without_a_prompt_joins_no_batch(project):
    rows = [{"prompt": "Add", "output": "x"}] * 2 + [{"output": "y"}, {"output": "z"}, 7]
    loaded = load(project, json_lines(*rows))
    assert loaded.counts == {"created": 1, "rejected": 3}
    assert loaded.rejections[0] == "3: the row has no prompt or id, so its batch is not known"


def test_a_task_id_joins_files_whether_or_not_it_has_a_point(project):
    one = json_lines({"question_id": 2, "model": "a", "output": "x"})
    other = json_lines({"question_id": 2.0, "model": "b", "output": "y"})
    assert load(project, ("a", one), ("b", other)).counts == {"created": 1}
    assert project.batches.get().students == ["a", "b"]


def test_rows_that_disagree_on_the_right_answer_are_pointed_out(project):
    text = "prompt,model,output,target\nAdd,a,4,4\nAdd,b,4,4\nHalve,a,2,2\nHalve,b,2,3\n"
    notes = load(project, text).notes
    assert "disagree on the right answer is not graded by it. The first is at line 4." in notes
    assert set(project.batches.values_list("grade", flat=True)) == {"all_right", None}


@pytest.mark.parametrize("as_prompt", [str, lambda text: [{"role": "user", "content": text}]])
def test_files_are_joined_however_their_accents_are_encoded(project, as_prompt):
    rows = ({"prompt": as_prompt(text), "output": "x"} for text in ("caf\u00e9", "cafe\u0301"))
    assert load(project, *zip("ab", map(json_lines, rows), strict=True)).counts == {"created": 1}
