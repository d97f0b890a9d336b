import pytest

from dashboard.batches.models import Batch
from dashboard.batches.upkeep import recount
from tests.support.records import diverse


def answers(*finals, **fields):
    return {"phase_responses": [f"So the answer is {final}." for final in finals], **fields}


def grades(batch):
    return [phase["correct"] for phase in batch["phase_responses"]], batch["grade"]


@pytest.mark.parametrize(
    ("record", "correct", "grade"),
    [
        (answers(18, "18.0", expected=18), [True, True], "all_right"),
        (answers(18, 26, expected="18"), [True, False], "mixed"),
        (answers(1, 2, Expected=[3, 4]), [False, False], "all_wrong"),
        (answers(18, 26), [None, None], None),
        ({"phase_responses": ["18", None], "expected": 18}, [True, None], None),
        (
            {"phase_responses": ['{"label": "spam"}', '{"label": "ham"}'], "expected": "spam"},
            [True, False],
            "mixed",
        ),
        (
            {
                "phase_responses": ['{"b": 2, "a": 1}', '{"a": 2, "b": 2}'],
                "expected": {"a": 1, "b": 2},
            },
            [True, False],
            "mixed",
        ),
        (
            {"phase_responses": [{"response": "5", "correct": "False"}, "5"], "expected": 5},
            [False, True],
            "mixed",
        ),
        (
            {
                "phase_responses": ['{"ok": true, "sum": 12}', '{"ok": false}', '{"sum": 1}'],
                "expected": '{"ok": true}',
            },
            [True, False, None],
            "mixed",
        ),
        (diverse(expected="Use a hash set."), [None] * 3, None),
    ],
)
def test_a_response_is_graded_by_its_own_mark_else_by_the_expected_answer(
    api, project, record, correct, grade
):
    assert grades(api.stored(record)) == (correct, grade)
    assert list(recount.wrong_days(project)) == []


def test_rewards_tokens_and_cost_are_read_from_a_response_or_its_usage(api):
    usage = {"prompt_tokens": 9, "completion_tokens": 30, "cost": 0.5}
    api.send(
        {
            "phase_responses": [
                {"response": "a", "reward": "1.5", "usage": usage, "finish_reason": "stop"},
                {"response": "b", "output_tokens": 7, "finish_reason": "MAX_TOKENS"},
            ]
        }
    )
    assert Batch.objects.get().facts == {
        "reward": [1.5, None],
        "input_tokens": [9, None],
        "output_tokens": [30, 7],
        "cost": [0.5, None],
        "cut_off": [None, True],
    }


def test_a_value_that_does_not_fit_is_kept_as_sent_and_not_used(api):
    phase = {"response": "a", "correct": "mostly", "reward": [1], "cost": -1, "usage": 3}
    odd = {"step": "warm-up", "run": {"id": 1}, "expected": [], "task_id": "x" * 999}
    batch = api.stored({"phase_responses": [phase, "b"], **odd})
    assert (batch["step"], batch["run"], batch["task_id"], batch["grade"]) == (None,) * 4
    assert batch["extra"] == odd
    assert batch["phase_responses"][0].items() >= phase.items()
    assert Batch.objects.get().facts is None


def test_batches_are_found_by_task_run_step_and_grade(api):
    api.send(
        answers(1, 1, id="a", prompt="One?", run="r", round="2", expected=1),
        answers(1, 2, id="b", prompt=" One? ", run="r", step=10),
        answers(3, 3, id="c", prompt="One?", task_id=7),
    )

    def found(**filters):
        return sorted(batch["source_id"] for batch in api.get("batches", **filters)["results"])

    by_prompt = api.get("batches", step=2)["results"][0]["task_id"]
    assert (found(task_id=by_prompt), found(task_id="7")) == (["a", "b"], ["c"])
    assert (found(run="r"), found(run="r", step=10)) == (["a", "b"], ["b"])
    assert (found(grade="all_right"), found(grade="ungraded")) == (["a"], ["b", "c"])
    assert found(ideas=1, compared_by="answer") == ["a", "c"]
