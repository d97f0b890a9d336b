"""Inspect's evaluation logs. A row is one epoch of one sample."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from dashboard.common.limits import REQUEST_BYTES, STUDENTS_A_BATCH
from dashboard.ingest.cleaning import Fields
from dashboard.ingest.items import Malformed
from dashboard.transfer.rows import dig
from dashboard.transfer.tools.base import ODD_ROW, Log, digest

NAME = "an Inspect log"
FAN_OUT = "run inspect eval with --epochs 4, or import the logs of several models together"

_LETTERS = {"C": 1, "I": 0, "P": 0.5, "N": 0}
# Other scorers give the whole response, or a part that does not depend on it, as their `answer`.
_EXTRACTING = ("choice", "answer", "pattern")
_ATTACHED = "attachment://"


class _Attachments:
    """A sample stores a long text once, and may refer to it any number of times."""

    def __init__(self, texts: Fields) -> None:
        self._texts, self._size = texts, 0

    def resolved(self, part: str) -> str:
        if not part.startswith(_ATTACHED):
            return part
        text: str = self._texts.get(part.removeprefix(_ATTACHED), part)
        self._size += len(text.encode(errors="replace"))
        if self._size > REQUEST_BYTES:
            raise Malformed(
                f"with its attachments, the sample is past the limit of {REQUEST_BYTES >> 20} MiB"
            )
        return text


def matches(log: Log) -> bool:
    has_output = isinstance(dig(log.first_row, "output.choices"), list)
    has_header = all(dig(log.preamble, f"eval.{name}") for name in ("task", "model"))
    return log.has("id", "epoch", "input") and (has_header or (has_output and log.has("target")))


def responses(row: Fields, log: Log) -> Iterator[Fields]:
    if _name(row, log) in log.survey(_in_later_logs):
        log.note("A sample that a retry's log holds too was read from the later log alone.")
        return
    evaluation = log.preamble.get("eval", {})
    task, model = evaluation.get("task"), evaluation.get("model") or dig(row, "output.model")
    attachments = _Attachments(row.get("attachments") or {})
    prompt, choices = _prompt(row["input"], attachments), dig(row, "output.choices") or [{}]
    if len(choices) > STUDENTS_A_BATCH:
        raise Malformed(f"the sample has more choices than the limit of {STUDENTS_A_BATCH}")
    common = {
        "timestamp": evaluation.get("created"),
        "domain": task,
        "task_id": task and f"{task}/{row['id']}{_variant(evaluation, prompt)}",
        "prompt": prompt,
        "expected": _stripped(row.get("target")),
        "model": model,
        "error": dig(row, "error.message") or dig(row, "output.error"),
    }
    usage = (row.get("model_usage") or {}).get(model) or dig(row, "output.usage") or {}
    # The score and the usage are the sample's, and the scorer has read the first choice.
    facts = _grades(row.get("scores") or {}) | {
        "input_tokens": _input_tokens(usage),
        "output_tokens": usage.get("output_tokens"),
        "cost": usage.get("total_cost"),
    }
    for choice in choices:
        yield common | facts | _said(choice, attachments)
        facts = {}


def _in_later_logs(log: Log) -> set[str]:
    """Name the samples in later logs of this task and model. A retry copies the finished ones."""

    def subject(each: Log) -> tuple[object, object]:
        return dig(each.preamble, "eval.task"), dig(each.preamble, "eval.model")

    def order(each: Log) -> tuple[str, str]:
        return str(dig(each.preamble, "eval.created")), each.source.name

    later = (o for o in log.together.logs if subject(o) == subject(log) and order(o) > order(log))
    return {name for other in later for name in other.survey(_names)}


def _names(log: Log) -> set[str]:
    names = set()
    for _, row in log.rows():
        with suppress(*ODD_ROW):
            names |= {str(row.get("uuid") or ""), _place(row, log)}
    return names - {""}


def _name(row: Fields, log: Log) -> str:
    """A failed sample is run again under a new uuid, and old logs have no uuids."""
    return str(row["uuid"]) if row.get("uuid") and not row.get("error") else _place(row, log)


def _place(row: Fields, log: Log) -> str:
    # A retry keeps this id, which every other run makes anew.
    run = dig(log.preamble, "eval.task_id")
    return digest(run, row["id"], row["epoch"]) if run else ""


def _variant(evaluation: Fields, prompt: object) -> str:
    """Under other arguments or after a shuffle, a sample's id may name another question."""
    arguments = evaluation.get("task_args_passed", evaluation.get("task_args"))
    may_differ = arguments or dig(evaluation, "dataset.shuffled")
    return f"-{digest(arguments or None, prompt)}" if may_differ else ""


def _input_tokens(usage: Fields) -> int | None:
    given: int | None = usage.get("input_tokens")
    cached: int = sum(usage.get(f"input_tokens_cache_{kind}") or 0 for kind in ("read", "write"))
    if given is None:
        return None
    # Older versions counted OpenAI's cached tokens among the others, which the total shows.
    is_total = given + (usage.get("output_tokens") or 0) == usage.get("total_tokens")
    return given if is_total and cached <= given else given + cached


def _said(choice: Fields, attachments: _Attachments) -> Fields:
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


def _prompt(given: Any, attachments: _Attachments) -> Any:
    if isinstance(given, str):
        return _text(given, "text", attachments)
    return [
        {"role": each["role"], "content": _text(each["content"], "text", attachments)}
        for each in given
    ]


def _text(content: Any, kind: str, attachments: _Attachments) -> str:
    parts = [content] if isinstance(content, str) else [p.get(kind) for p in content or []]
    return "\n".join(attachments.resolved(part) for part in parts if part)


def _stripped(target: Any) -> Any:
    return target.strip() if isinstance(target, str) else target or None
