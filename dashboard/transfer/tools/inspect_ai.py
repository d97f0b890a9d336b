"""Inspect's evaluation logs. A row is one epoch of one sample."""

from collections.abc import Iterator
from typing import Any

from dashboard.ingest.cleaning import Fields
from dashboard.transfer.rows import dig
from dashboard.transfer.tools.base import Log

NAME = "an Inspect log"
FAN_OUT = "run inspect eval with --epochs 4, or import the logs of several models together"

_LETTERS = {"C": 1, "I": 0, "P": 0.5, "N": 0}
# Other scorers give the whole response, or a part that does not depend on it, as their `answer`.
_EXTRACTING = ("choice", "answer", "pattern")
_ATTACHED = "attachment://"


def matches(log: Log) -> bool:
    has_output = isinstance(dig(log.first_row, "output.choices"), list)
    return log.has("id", "epoch", "input") and ("eval" in log.preamble or has_output)


def responses(row: Fields, log: Log) -> Iterator[Fields]:
    evaluation = log.preamble.get("eval", {})
    task, model = evaluation.get("task"), evaluation.get("model") or dig(row, "output.model")
    attachments = row.get("attachments") or {}
    common = {
        "timestamp": evaluation.get("created"),
        "domain": task,
        "task_id": task and f"{task}/{row['id']}",
        "prompt": _prompt(row["input"], attachments),
        "expected": _stripped(row.get("target")),
        "model": model,
        "error": dig(row, "error.message") or dig(row, "output.error"),
    }
    usage = (row.get("model_usage") or {}).get(model) or dig(row, "output.usage") or {}
    # The score and the usage are the sample's, and the scorer has read the first choice.
    facts = _grades(row.get("scores") or {}) | {
        "input_tokens": usage.get("input_tokens"),
        "output_tokens": usage.get("output_tokens"),
        "cost": usage.get("total_cost"),
    }
    for choice in dig(row, "output.choices") or [{}]:
        yield common | facts | _said(choice, attachments)
        facts = {}


def _said(choice: Fields, attachments: Fields) -> Fields:
    message = choice.get("message") or {}
    content = message.get("content")
    calls = [
        {"type": "function", "function": {"name": call["function"], "arguments": call["arguments"]}}
        for call in message.get("tool_calls") or []
    ]
    return {
        "response": _text(content, "text", attachments) or calls or None,
        "reasoning": _text(content, "reasoning", attachments)
        if isinstance(content, list)
        else None,
        "finish_reason": choice.get("stop_reason"),
    }


def _grades(scores: Fields) -> Fields:
    """Go by the first scorer."""
    scorer = next(iter(scores), "")
    score = scores.get(scorer, {})
    value = score.get("value")
    grades = {"answer": score.get("answer")} if scorer in _EXTRACTING else {}
    if isinstance(value, bool):
        return grades | {"correct": value}
    if isinstance(value, str) and value in _LETTERS:
        return grades | {"correct": value == "C", "reward": _LETTERS[value]}
    return grades | ({"reward": value} if isinstance(value, int | float) else {})


def _prompt(given: Any, attachments: Fields) -> Any:
    if isinstance(given, str):
        return _text(given, "text", attachments)
    return [
        {"role": each["role"], "content": _text(each["content"], "text", attachments)}
        for each in given
    ]


def _text(content: Any, kind: str, attachments: Fields) -> str:
    parts = [content] if isinstance(content, str) else [p.get(kind) for p in content or []]
    return "\n".join(
        attachments.get(part.removeprefix(_ATTACHED), part) if part.startswith(_ATTACHED) else part
        for part in parts
        if part
    )


def _stripped(target: Any) -> Any:
    return target.strip() if isinstance(target, str) else target or None
