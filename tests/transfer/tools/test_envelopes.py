"""Files whose answers lie inside a tool's own wrapping. The samples here are model-written."""

import json

import pytest
from anthropic.types.messages import MessageBatchIndividualResponse

from tests.support.api_objects import chat, claude, on_the_wire, responses_api
from tests.support.records import reference_file
from tests.transfer.conftest import answers, batches, column, json_lines, load, stored, written


def user(text):
    return [{"role": "user", "content": text}]


def request(custom_id, text, model="m"):
    body = {"model": model, "messages": user(text)}
    return {"custom_id": custom_id, "method": "POST", "url": "/v1/chat/completions", "body": body}


def result(custom_id, body, status=200):
    response = {"status_code": status, "request_id": "r", "body": body}
    return {"id": "batch_req_1", "custom_id": custom_id, "response": response, "error": None}


def answered(custom_id, *texts):
    return result(custom_id, on_the_wire(chat(*texts)))


class TestBatchApi:
    @pytest.mark.parametrize("order", [1, -1])
    def test_results_in_any_order_find_their_prompts(self, project, order):
        requests = json_lines(request("a1", "Add"), request("a2", "Add"), request("b", "Name"))
        results = json_lines(answered("b", "Ada", "Bo"), answered("a2", "4"), answered("a1", "5"))
        load(project, *[("in.jsonl", requests), ("out.jsonl", results)][::order])
        assert batches(project) == [
            ("Name", [("m", "Ada"), ("m", "Bo")]),
            ("Add", [("m", "4"), ("m", "5")]),
        ]
        assert column(stored(project)[1], "input_tokens") == [10, 10]

    def test_failures_keep_their_cause(self, project):
        expired = result("a", None) | {"response": None, "error": {"message": "expired"}}
        refused = result("b", {"error": {"message": "too long"}}, 400)
        results = json_lines(expired, refused, result("c", on_the_wire(responses_api("4"))))
        load(project, json_lines(*(request(name, "Add") for name in "abc")), results)
        (record,) = stored(project)
        assert column(record, "error") == ["expired", "too long", None]
        assert column(record, "response") == [None, None, "4"]

    def test_anthropics_results(self, project):
        params = {"model": "c", "system": "Be brief.", "messages": user("Add"), "temperature": 0}
        error = {"type": "error", "error": {"type": "overloaded_error", "message": "busy"}}
        outcomes = {
            "a": {"type": "succeeded", "message": claude("Four")},
            "b": {"type": "errored", "error": error},
            "c": {"type": "expired"},
        }
        results = [
            on_the_wire(MessageBatchIndividualResponse(custom_id=name, result=outcome))
            for name, outcome in outcomes.items()
        ]
        requests = [{"custom_id": name, "params": params} for name in outcomes]
        load(project, json_lines(*requests), json_lines(*results))
        (record,) = stored(project)
        assert (record["prompt"], record["system_prompt"]) == ("Add", "Be brief.")
        assert [phase["temperature"] for phase in record["phase_responses"]] == [0, 0, 0]
        assert answers(record) == [("c", "Four"), ("c", None), ("c", None)]
        assert column(record, "error") == [None, "busy", "expired"]

    def test_results_alone_say_what_they_lack(self, project):
        loaded = load(project, json_lines(answered("a", "4", "5"), answered("b", "9", "9")))
        assert "No file of requests was given" in loaded.notes
        assert [column(each, "response") for each in stored(project)] == [["4", "5"], ["9", "9"]]

    def test_requests_alone_are_refused(self, project):
        (rejection,) = load(project, json_lines(request("a", "Add"))).rejections
        assert "together with the file of its results" in rejection

    def test_results_without_their_requests_are_joined_only_if_the_user_insists(self, project):
        files = [(name, json_lines(answered("request-1", name))) for name in ("ada", "bob")]
        assert "import the requests with them" in load(project, *files).rejections[0]
        assert load(project, *files, anyway=True).counts == {"created": 1}

    def test_an_id_without_one_prompt_is_rejected(self, project):
        days = [json_lines(request("a", text)) for text in ("Add", "Name")]
        loaded = load(project, *days, json_lines(answered("a", "4"), answered("z", "5")))
        assert loaded.counts == {"rejected": 2}
        assert "different prompts" in loaded.rejections[0]
        assert 'no request has the custom_id "z"' in loaded.rejections[1]

    def test_batches_in_folders_of_their_own_may_reuse_ids(self, project, tmp_path):
        for text, said in (("Add", "4"), ("Name", "Ada")):
            (tmp_path / text).mkdir()
            (tmp_path / text / "in.jsonl").write_text(json_lines(request("a", text)))
            (tmp_path / text / "out.jsonl").write_text(json_lines(answered("a", said)))
        load(project, *sorted(tmp_path.glob("*/*.jsonl")))
        assert batches(project) == [("Add", [("m", "4")]), ("Name", [("m", "Ada")])]


class TestPromptfooTable:
    def test_the_grade_and_its_reason_are_taken_off_the_text(self, project):
        rows = [
            ["q", "[small] Add {{q}}", "[large] Add {{q}}"],
            [
                "2 + 2",
                "[PASS] (1.00, short: 1.00)\n\nIt is\n\n4\n\nPass Reason: All assertions passed",
                "[FAIL] (0.50)\n\n5\n\n  Fail Reason: Expected 4",
            ],
            ["3 + 3", "[PASS] (1.00)\n\n6\n\nPass Reason: No assertions", "[ERROR] (0.00)\n\nbusy"],
        ]
        load(project, written(rows))
        graded, ungraded = stored(project)
        assert (graded["prompt"], answers(graded)) == (
            "q: 2 + 2",
            [("small", "It is\n\n4"), ("large", "5")],
        )
        assert (column(graded, "correct"), column(graded, "reward")) == ([True, False], [1, 0.5])
        assert (column(ungraded, "correct"), column(ungraded, "error")) == (
            [None, None],
            [None, "busy"],
        )

    def test_newer_versions_repeat_their_columns_for_each_provider(self, project):
        own = ["Status", "Score", "Named Scores", "Grader Reason", "Comment"]
        right = ['Here:\n{"sum": 4}', "PASS", "1.00", "", "All assertions passed", ""]
        wrong = ["'- five", "FAIL", "0.00", "", "Expected 4", ""]
        header = ["Description", "q", "[small] Add", *own, "[large] Add", *own]
        load(project, written([header, ["Easy", "2 + 2", *right, *wrong]]))
        assert batches(project) == [("q: 2 + 2", [("small", right[0]), ("large", "- five")])]
        assert column(stored(project)[0], "correct") == [True, False]

    def test_columns_that_someone_has_moved_still_tell_the_tests_apart(self, project):
        cell = "[PASS] (1.00)\n\n4\n\nPass Reason: Fine"
        load(project, written([["[a] p", "[b] p", "q"], [cell, cell, "One"], [cell, cell, "Two"]]))
        assert [prompt for prompt, _ in batches(project)] == ["q: One", "q: Two"]

    def test_with_one_provider_the_prompts_are_the_students(self, project):
        cell = "[PASS] (1.00)\n\n4\n\nPass Reason: Fine"
        load(project, written([["q", "[m] terse", "[m] polite"], ["2 + 2", cell, cell]]))
        assert batches(project) == [("q: 2 + 2", [("terse", "4"), ("polite", "4")])]


def helm_state(model, *questions, **request):
    def row(number, question, said):
        options = {"A": "Lyon", "B": "Paris"}
        references = [
            {"output": {"text": text}, "tags": ["correct"] * (text == "Paris")}
            for text in options.values()
        ]
        return {
            "instance": {"input": {"text": question}, "references": references, "id": number},
            "train_trial_index": 0,
            "output_mapping": options,
            "request": {"model": model, "prompt": f"{question}\nA. Lyon\nB. Paris"} | request,
            "result": {"success": True, "completions": [{"text": said}]},
            "num_train_instances": 0,
        }

    rows = [row(f"id{number}", *each) for number, each in enumerate(questions)]
    return json.dumps({"adapter_spec": {"model": model}, "request_states": rows})


def test_helms_models_are_joined_and_its_scenarios_are_not(project):
    states = [
        helm_state("a", ("Capital?", " B")),
        helm_state("b", ("Capital?", " A")),
        helm_state("a", ("Largest?", " B")),
    ]
    load(project, *states)
    assert [each["students"] for each in stored(project)] == [["a", "b"], ["a"]]
    assert project.batches.get(size=2).fact("correct") == [True, False]


def test_helms_likelihoods_are_no_responses(project):
    loaded = load(project, helm_state("a", ("Capital?", "Paris"), echo_prompt=True))
    assert loaded.rejections == ["1: this run of HELM measures likelihoods, and has no responses"]


def test_arena_hards_answers_are_unwrapped(project):
    def row(model, content, *before):
        messages = [*before, *user("Add"), {"role": "assistant", "content": content}]
        return json_lines({"uid": "u", "ans_id": model, "model": model, "messages": messages})

    system = {"role": "system", "content": "Think."}
    load(project, row("a", {"answer": "4"}), row("b", {"thought": "Hm", "answer": "5"}, system))
    assert batches(project) == [("Add", [("a", "4"), ("b", "5")])]
    assert column(stored(project)[0], "reasoning") == [None, "Hm"]


@pytest.mark.parametrize(
    ("folder", "pattern", "count", "size", "start"),
    [
        ("openai-batch", "*", 3, 1, '"Hola'),
        ("helm", "*/*", 2, 2, " "),
        ("arena-hard", "*", None, 3, "It seems like"),
        (".", "promptfoo.csv", 15, 2, "Here is the SQL query"),
    ],
)
def test_other_peoples_files(project, folder, pattern, count, size, start):
    paths = sorted((reference_file("files/README.md").parent / folder).glob(pattern))
    count = count or len(paths[0].read_text().splitlines())
    assert load(project, *paths).counts == {"created": count}
    records = stored(project)
    assert {len(each["students"]) for each in records} == {size}
    assert all(each["prompt"] for each in records)
    assert column(records[0], "response")[0].startswith(start)
    assert not any(" Reason: " in text for each in records for text in column(each, "response"))
