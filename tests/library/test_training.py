import json
import math

import numpy as np
import pytest

from diversity.training import report_rollouts

WHERE = {"run": "r", "step": 3}


def test_each_group_is_a_batch_even_where_a_prompt_repeats(reported):
    report_rollouts(
        reported, [*"pppp"], [*"abcd"], [1, 0, None, True], group_size=2, expected="aadd", **WHERE
    )
    assert [(r["run"], r["step"], r["expected"]) for r in reported] == [
        ("r", 3, "a"),
        ("r", 3, "d"),
    ]
    assert [[(p["response"], p.get("reward")) for p in r["phase_responses"]] for r in reported] == [
        [("a", 1), ("b", 0)],
        [("c", None), ("d", 1)],
    ]


def test_several_rewards_are_summed_by_weight_without_those_that_do_not_apply(reported):
    rewards = np.array([[1, 4], [math.nan, 2], [math.nan, math.nan]], np.float32)
    weights = np.array([2, 0.5])
    report_rollouts(reported, [*"ppp"], [*"abc"], rewards, weights=weights, group_size=3, **WHERE)
    assert [phase.get("reward") for phase in reported[0]["phase_responses"]] == [4, 1, None]


@pytest.mark.parametrize(
    ("rewards", "options", "cause"),
    [
        ([0] * 6, {"group_size": 3}, "3 completions but 6 rewards"),
        ([0] * 3, {"group_size": 2}, "gather"),
        ([0] * 3, {"group_size": 3, "weights": [1, 1]}, "1 reward functions but 2 weights"),
    ],
)
def test_rollouts_that_do_not_line_up_are_refused(reported, rewards, options, cause):
    with pytest.raises(ValueError, match=cause):
        report_rollouts(reported, [*"ppp"], [*"abc"], rewards, **options, **WHERE)
    assert reported == []


# Each is made up, and built from parts so that no scanner takes it for a real one.
@pytest.mark.parametrize(
    "credential",
    [
        "correct horse",
        "correct horse battery",
        *(prefix + "aB3" * 12 for prefix in ("hf_", "api_org_", "sk-ant-", "ghp_", "github_pat_")),
        "AKIA" + "A7" * 8,
        "AIza" + "a-B_3" * 7,
        "xoxb-" + "12-ab" * 3,
        "-----BEGIN RSA " + "PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----",
        "-----BEGIN " + "PRIVATE KEY-----\nabc",
    ],
)
def test_credentials_are_hidden_in_prompts_completions_and_tool_calls(
    reported, monkeypatch, credential
):
    monkeypatch.setenv("db_password", "correct horse")
    monkeypatch.setenv("MY_SECRET_2", "correct horse battery")

    def rollouts(text):
        call = {"function": {"name": "sh", "arguments": json.dumps({"run": f"echo\n{text}"})}}
        turns = [{"role": "tool", "content": text}, {"role": "assistant", "tool_calls": [call]}]
        return [f"Use {text}"] * 2, [f"It is {text}", turns]

    report_rollouts(reported, *rollouts(credential), [0, 0], group_size=2, **WHERE)
    prompts, completions = rollouts("<REDACTED>")
    assert reported[0]["prompt"] == prompts[0]
    assert [phase["response"] for phase in reported[0]["phase_responses"]] == completions


def test_what_only_resembles_a_credential_stays(reported, monkeypatch):
    monkeypatch.setenv("TOKENIZERS_CACHE", "somewhere")
    monkeypatch.setenv("USE_TOKEN", "true")
    text = "It is true: somewhere, a task-with-a-very-long-hyphenated-name uses sk-learn."
    report_rollouts(reported, ["p"], [text], [0], group_size=1, **WHERE)
    assert reported[0]["phase_responses"][0]["response"] == text
