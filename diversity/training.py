"""Report the rollouts of reinforcement learning: one batch for each prompt's group."""

import math
import os
import re
from collections.abc import Callable, Sequence
from typing import Any

from diversity.harness.batch import RecordSink
from diversity.records import DEFAULT_DOMAIN, Record, plain
from diversity.reporting.redaction import redacted

__all__ = ["report_rollouts"]

# The credentials that TRL hides in its own logs.
_HIDDEN = "<REDACTED>"
_WORDS_OF_A_NAME = frozenset({"KEY", "PASSWORD", "SECRET", "TOKEN"})
# Shorter values, such as "1" or "true", occur in any text.
_SHORTEST_VALUE = 8
# Each issuer's prefix, and what follows it.
_TOKENS = (
    ("AKIA|ASIA", r"[A-Z\d]{16}\b"),  # AWS
    ("AIza", r"[\w-]{35}"),  # Google
    ("ghp_|gho_|ghu_|ghs_|ghr_", r"[a-zA-Z\d]{36,}"),  # GitHub
    ("github_pat_", r"\w{22,}"),
    ("hf_|api_org_", r"[a-zA-Z\d]{30,}"),  # Hugging Face
    ("sk-", r"[\w-]{20,}"),  # OpenAI and Anthropic
    ("xoxa-|xoxb-|xoxp-|xoxr-|xoxs-", r"[a-zA-Z\d-]{10,}"),  # Slack
)
_TOKEN = re.compile("|".join(rf"\b(?:{prefix}){rest}" for prefix, rest in _TOKENS), re.ASCII)
# A completion may be cut off before the key's last line.
_PRIVATE_KEY = re.compile(
    r"-{5}BEGIN [ A-Z]*PRIVATE KEY-{5}.*?(?:-{5}END [ A-Z]*PRIVATE KEY-{5}|\Z)", re.DOTALL
)


def report_rollouts(
    reporter: RecordSink,
    prompts: Sequence[Any],
    completions: Sequence[Any],
    rewards: Any,
    *,
    group_size: int,
    run: str,
    step: int,
    weights: Any = None,
    expected: Sequence[Any] | None = None,
    domain: str = DEFAULT_DOMAIN,
) -> None:
    """Report each `group_size` rollouts in a row as one batch.

    `prompts`, `completions`, `rewards` and `expected` have one entry for each rollout. Prompts and
    completions are texts or lists of messages. A rollout's reward is a number, or a row with one
    for each reward function, which is summed by `weights`; NaN and None mean that a function did
    not apply. Tensors and arrays are read like lists.

    A model's tools can print the trainer's credentials, so those become `<REDACTED>`.
    """
    totals = [_total(row, plain(weights)) for row in plain(rewards)]
    columns = {"prompts": prompts, "rewards": totals, "expected": expected}
    for name, column in columns.items():
        if column is not None and len(column) != len(completions):
            raise ValueError(f"there are {len(completions)} completions but {len(column)} {name}")
    if group_size < 1 or len(completions) % group_size:
        raise ValueError(
            f"{len(completions)} completions do not make groups of {group_size}; "
            "gather the rollouts of all processes first"
        )
    hide = _credential_hider()
    for start in range(0, len(completions), group_size):
        record: Record = {"run": run, "step": step, "domain": domain, "prompt": prompts[start]}
        record["phase_responses"] = [
            {"student": f"sample-{at - start + 1}", "response": completions[at]}
            | ({} if totals[at] is None else {"reward": totals[at]})
            for at in range(start, start + group_size)
        ]
        if expected is not None:
            record["expected"] = expected[start]
        reporter.report(redacted(plain(record), hide))


def _total(row: Any, weights: list[float] | None) -> float | None:
    rewards = row if isinstance(row, list) else [row]
    weights = [1.0] * len(rewards) if weights is None else weights
    if len(weights) != len(rewards):
        raise ValueError(f"there are {len(rewards)} reward functions but {len(weights)} weights")
    terms = [
        float(reward) * weight
        for reward, weight in zip(rewards, weights, strict=True)
        if reward is not None and not math.isnan(float(reward))
    ]
    return sum(terms) if terms else None


def _credential_hider() -> Callable[[str], str]:
    """Return a function that hides well-known tokens, and the secrets now in the environment."""
    values = [
        value
        for name, value in os.environ.items()
        if len(value) >= _SHORTEST_VALUE and _WORDS_OF_A_NAME.intersection(name.upper().split("_"))
    ]
    # One secret may hold another.
    values.sort(key=len, reverse=True)

    def hide(text: str) -> str:
        for value in values:
            text = text.replace(value, _HIDDEN)
        return _TOKEN.sub(_HIDDEN, _PRIVATE_KEY.sub(_HIDDEN, text))

    return hide
