"""What the logs of evaluators and trainers repeat, or seem to grade. The rows are model-written."""

import gzip
import json

import pyarrow
import pytest
from pyarrow import parquet

from dashboard.transfer.choices import Choices
from dashboard.transfer.files import File
from dashboard.transfer.sources import Source
from tests.transfer.conftest import column, json_lines, load, stored
from tests.transfer.tools.test_tools import SAMPLES


def grades(project):
    return [batch.fact("correct") for batch in project.batches.order_by("pk")]


def inspect_log(**evaluation):
    """Two samples in three epochs."""
    log = json.loads(gzip.decompress((SAMPLES / "inspect/small.json.gz").read_bytes()))
    log["eval"] |= evaluation
    return log


class TestInspect:
    @pytest.mark.parametrize("has_uuids", [True, False])
    def test_a_retry_replaces_what_it_copied_and_what_had_failed(self, project, has_uuids):
        first, retry = inspect_log(), inspect_log(created="2026-12-27T00:00:00+00:00")
        first["samples"][0] |= {"uuid": "other", "output": {}, "error": {"message": "timed out"}}
        for sample in [] if has_uuids else first["samples"] + retry["samples"]:
            del sample["uuid"]
        load(project, ("b.json", json.dumps(first)), ("a.json", json.dumps(retry)))
        assert [column(each, "error") for each in stored(project)] == [[None] * 3] * 2

    def test_a_second_run_is_no_retry(self, project):
        again = inspect_log(task_id="another")
        for sample in again["samples"]:
            sample["uuid"] += "2"
        load(project, ("a", json.dumps(inspect_log())), ("b", json.dumps(again)))
        assert [len(each["students"]) for each in stored(project)] == [6, 6]

    @pytest.mark.parametrize(
        "change", [{"task_args_passed": {"level": 2}}, {"dataset": {"shuffled": True}}]
    )
    def test_an_id_that_names_another_question_is_another_batch(self, project, change):
        other = inspect_log(model="large", **change)
        for sample in other["samples"]:
            sample["input"] += " Doubled?"
        load(project, json.dumps(inspect_log()), json.dumps(other))
        assert [len(each["students"]) for each in stored(project)] == [3] * 4

    @pytest.mark.parametrize("given", [12, 4012], ids=["apart", "included"])
    def test_cached_tokens_count_once(self, project, given):
        log = inspect_log()
        usage = {"input_tokens": given, "output_tokens": 8, "total_tokens": 4020}
        usage |= {"input_tokens_cache_read": 3000, "input_tokens_cache_write": 1000}
        log["samples"][0]["model_usage"] = {log["eval"]["model"]: usage}
        load(project, json.dumps(log))
        assert column(stored(project)[0], "input_tokens")[0] == 4012

    def test_attachments_cannot_multiply_without_bound(self, project):
        log = inspect_log()
        parts = [{"type": "text", "text": "attachment://a"}] * 10_000
        log["samples"][0] |= {"attachments": {"a": "x" * 100_000}}
        log["samples"][0]["output"]["choices"][0]["message"]["content"] = parts
        (rejection,) = load(project, json.dumps(log)).rejections
        assert "with its attachments, the sample is past the limit of 32 MiB" in rejection


def sample(*texts, target="4", **more):
    arguments = [["What is it?", {"until": []}]]
    return {"doc_id": 0, "target": target, "arguments": arguments, "resps": [texts]} | more


class TestLmEval:
    @pytest.mark.parametrize("names", [("strict-match", "flexible-extract"), None])
    def test_a_response_is_read_once_and_is_right_under_any_filter(self, project, names):
        def log(text, *marks):
            rows = [sample(text, exact_match=mark) for mark in marks]
            for row, name in zip(rows, names or (), strict=False):
                row["filter"] = name
            return json_lines(*rows)

        load(project, ("a", log("It is 4.", 0.0, 1.0)), ("b", log("It is 5.", 0.0, 0.0)))
        assert grades(project) == [[True, False]]

    def test_an_older_log_may_be_one_line_of_json(self, project):
        rows = [
            sample("4", "5"),
            sample("4", "5"),
            sample("4", "6", doc_id=1, arguments=[["And?"]]),
        ]
        load(project, json.dumps(rows))
        assert [column(each, "response") for each in stored(project)] == [["4", "5"], ["4", "6"]]

    def test_ifevals_target_grades_nothing(self, project):
        load(project, json_lines(sample("1", "2", target="0", prompt_level_strict_acc=True)))
        assert "expected" not in stored(project)[0]
        assert project.batches.get().grade is None

    @pytest.mark.parametrize("spelt", [str, list])
    def test_any_of_triviaqas_aliases_is_right(self, project, spelt):
        load(project, json_lines(sample("Paris", "Lutetia", target=spelt(["Paris", "Lutetia"]))))
        assert grades(project) == [[True, True]]


def completions(folder, step, prompts, **columns):
    """Two rollouts of each prompt, of which the first has the advantage."""
    table = {
        "step": [step] * 2 * len(prompts),
        "prompt": [prompt for prompt in prompts for _ in "ab"],
        "completion": ["1850", "1849"] * len(prompts),
        **{name: pair * len(prompts) for name, pair in (columns or {"right": [1.0, 0.0]}).items()},
        "advantage": [0.707, -0.707] * len(prompts),
    }
    path = folder / "completions" / f"completions_{step:05}.parquet"
    path.parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(pyarrow.table(table), path)
    return path


class TestTrl:
    @pytest.mark.parametrize(
        "logged",
        [
            {"answer_parsed": ["1850", "1849"], "solution": ["1850", "1850"]},
            {"solution": [1850, 1850]},
            {"gold": ["1850", "1850"]},
            {"level": [3, 3]},
            {"length": [4.0, 9.0]},
        ],
        ids=str,
    )
    def test_what_a_reward_function_logs_is_no_reward(self, project, tmp_path, logged):
        load(project, completions(tmp_path, 1, ["When?"], accuracy_reward=[1.0, 0.0], **logged))
        assert column(stored(project)[0], "reward") == [1, 0]

    def test_a_sum_that_the_advantages_contradict_is_pointed_out(self, project, tmp_path):
        path = completions(tmp_path, 1, ["When?"], penalty=[0.0, 1.0])
        assert "the advantages do not bear out" in load(project, path).notes

    def test_groups_that_each_rank_logged_count_once(self, project, tmp_path):
        load(project, completions(tmp_path, 1, ["When?", "Why?"] * 2))
        assert [len(each["students"]) for each in stored(project)] == [2, 2]

    @pytest.mark.parametrize("is_uploaded", [False, True])
    def test_an_evaluation_is_a_run_of_its_own(self, project, tmp_path, is_uploaded):
        run = tmp_path / "my-run"
        paths = [completions(run, 1, ["A", "B"]), completions(run, 2, ["C", "Held out"])]
        history = [
            {"step": 2, "eval_runtime": 0.5, "eval_samples_per_second": 2.0},
            {"step": 2, "train_runtime": 9.0, "train_samples_per_second": 1.0},
        ]
        (run / "checkpoint-2").mkdir()
        (run / "checkpoint-2/trainer_state.json").write_text(json.dumps({"log_history": history}))
        (run / "checkpoint-2/config.json").write_text('{"architectures": ["Small"], "layers": 2}')
        if is_uploaded:
            paths = [(str(p.relative_to(tmp_path)), p.read_bytes()) for p in run.glob("*/*")]
        assert load(project, *paths).counts == {"created": 4}
        assert {each["prompt"]: each["run"] for each in stored(project)} == (
            dict.fromkeys("ABC", "my-run") | {"Held out": "my-run-eval"}
        )


def rollout(output, gts="4"):
    return {"input": "2 + 2?", "output": output, "gts": gts, "score": 1.0, "step": 1, "acc": 1.0}


def test_verls_acc_is_no_grade_where_the_right_answer_contradicts_it(project):
    load(project, json_lines(rollout("#### 4"), rollout("#### 5"), rollout("I cannot say more")))
    assert grades(project) == [[True, False, None]]


def test_verls_acc_grades_what_the_right_answer_cannot(project):
    tests = '{"inputs": ["1"], "outputs": ["2"]}'
    load(project, json_lines(rollout("print(2)", tests), rollout("pass", tests) | {"acc": 0.0}))
    assert grades(project) == [[True, False]]


@pytest.mark.parametrize(
    "row",
    [
        {"prompt": "Draw", "provider": "a", "success": True, "vars": {}, "response": "raw"},
        {"prompt": "A", "completion": "B", "step": 1, "advantage": 0.5, "seconds": 3},
        {"id": 1, "epoch": 1, "input": "A", "output": {"choices": []}, "response": "B"},
        {"custom_id": "a", "prompt": "A", "response": "B", "error": None},
        {"prompt": "A", "[a] b": "[PASS] for now", "response": "B"},
        {"uid": 1, "ans_id": 2, "model": "a", "prompt": "A", "response": "B"},
    ],
    ids=["promptfoo", "trl", "inspect", "batch", "promptfoo's table", "arena-hard"],
)
def test_a_file_with_some_of_a_tools_names_is_not_that_tools(row):
    assert File(0, Source.of_bytes("a", json_lines(row).encode()), Choices()).tool is None
