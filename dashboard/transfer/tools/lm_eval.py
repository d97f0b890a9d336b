"""lm-evaluation-harness with `--log_samples`. A row is one document under one filter."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from dashboard.ingest.cleaning import Fields
from dashboard.transfer.tools.base import ODD_ROW, Log, digest

NAME = "lm-evaluation-harness's samples"
FAN_OUT = "set repeats: 4 in the task's YAML, or import the samples of several models together"

_FILE = re.compile(r"samples_(?P<task>.+)_(?P<time>\d{4}-\d\d-\d\dT[\d.-]+)")
_RIGHT_OR_WRONG = ("exact_match", "acc", "math_verify", "em", "prompt_level_strict_acc")
_WITHOUT_TARGET = ("instruction_id_list", "prompt_level_", "pass@", "pass_at_")
_LONGEST_LIST = 100_000


def matches(log: Log) -> bool:
    return log.has("doc_id", "resps", "arguments")


def responses(row: Fields, log: Log) -> Iterator[Fields]:
    # Each filter writes all the responses again, which would pass for agreement.
    copies, grades = log.survey(_filters)
    if log.number in copies:
        return
    grade = grades.get(log.number)
    requests = _requests(row["arguments"])
    # A document's number alone would be the same in every task.
    task_id = f"{row['doc_id']}-{row['doc_hash'][:8]}" if "doc_hash" in row else None
    common = {"prompt": _prompt(requests[0][0]), "task_id": task_id}
    named = _FILE.fullmatch(log.source.stem)
    if named:
        # The harness names the folder after the model.
        model = log.source.folder.name.replace("__", "/")
        common |= {"domain": named["task"], "model": model or named["time"]}
    correct = {} if grade is None else {"correct": grade}
    texts = row["resps"][0]
    if not isinstance(texts[0], str):
        if len(requests) < 2:
            raise ValueError("the task measures a likelihood, and has no responses")
        yield common | correct | _chosen(row, requests)
        return
    common["expected"] = _expected(row)
    for text in texts:
        # With repeats, the metric is about one vote or pick among them.
        yield common | {"response": text} | (correct if len(texts) == 1 else {})


def _filters(log: Log) -> tuple[set[int], dict[int, bool]]:
    """Return the rows that repeat an earlier one under another filter, and the others' grades."""
    firsts: dict[str, int] = {}
    copies, grades = set(), dict[int, bool]()
    for number, row in log.rows():
        with suppress(*ODD_ROW):
            key = digest(row["doc_id"], row["arguments"], row["resps"])
            first = firsts.setdefault(key, number)
            # Older logs do not name the filter.
            if "filter" in row and row["filter"] == log.first_row.get("filter"):
                first = number
            if first != number:
                copies.add(number)
            # A strict filter fails a right answer that lacks its marker.
            for name in _RIGHT_OR_WRONG:
                if row.get(name) in (0, 1):
                    grades[first] = grades.get(first, False) or bool(row[name])
                    break
    return copies, grades


def _expected(row: Fields) -> Any:
    # IFEval's target is a placeholder, and that of a coding task is its tests.
    if any(name.startswith(_WITHOUT_TARGET) for name in (*row, *(row.get("doc") or ()))):
        return None
    target = row["target"]
    # As in the harness, a list such as TriviaQA's aliases means any of them.
    if isinstance(target, str) and target.startswith("[") and len(target) < _LONGEST_LIST:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            target = ast.literal_eval(target)
    if isinstance(target, list) and target and all(isinstance(each, str) for each in target):
        return target
    # GSM8K's target is a worked solution.
    return str(row["target"]).rpartition("#### ")[2].strip()


def _chosen(row: Fields, requests: list[list[Any]]) -> Fields:
    """In multiple choice, the response is the option that the model finds likeliest."""
    likelihoods = [float(each[0][0]) for each in row["resps"]]
    # Some tasks put the options into the context, and let all of them end alike.
    part = 1 if requests[0][1] != requests[1][1] else 0
    options = [request[part].strip() for request in requests]
    chosen, target = options[likelihoods.index(max(likelihoods))], str(row["target"]).strip()
    by_number = {str(number): option for number, option in enumerate(options)}
    # A target such as "1" may be a position or an option, so only a sure one is kept.
    readings = {by_number.get(target), target if target in options else None} - {None}
    expected = readings.pop() if len(readings) == 1 else None
    return {"response": chosen, "answer": chosen, "expected": expected}


def _requests(arguments: Any) -> list[list[Any]]:
    if isinstance(arguments, dict):
        requests = (arguments[f"gen_args_{number}"] for number in range(len(arguments)))
        return [[request["arg_0"], request.get("arg_1")] for request in requests]
    return list(arguments)


def _prompt(context: Any) -> Any:
    """For a chat API it is a list that holds the messages as JSON text."""
    return json.loads(context[0]) if isinstance(context, list) else context
