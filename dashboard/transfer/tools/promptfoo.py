"""promptfoo's `--output`, as JSON or JSON Lines. A row is one test, prompt and provider."""

from collections.abc import Iterator

from dashboard.ingest.cleaning import Fields
from dashboard.transfer.rows import dig
from dashboard.transfer.tools.base import Log

NAME = "promptfoo's results (the students are the providers, or with one provider the prompts)"
FAN_OUT = "list several providers, or run promptfoo eval with --repeat 4 --no-cache"

_FAILED_ASSERTION = 1


def matches(log: Log) -> bool:
    is_nested = all(dig(log.first_row, path) is not None for path in ("prompt.raw", "provider.id"))
    return log.has("success", "vars") and is_nested


def responses(row: Fields, log: Log) -> Iterator[Fields]:
    provider, response = row["provider"], row.get("response") or {}
    output, usage = response.get("output"), response.get("tokenUsage") or {}
    # `error` also says why an assertion failed, and that response is a real one.
    has_failed = output is None and row.get("failureReason") != _FAILED_ASSERTION
    assertions = dig(row, "testCase.assert") or dig(row, "gradingResult.componentResults") or []
    fields = {
        "timestamp": log.preamble.get("timestamp"),
        "prompt": row["prompt"]["raw"],
        "student": provider.get("label") or provider["id"],
        "model": provider["id"],
        "response": output,
        "error": (response.get("error") or row.get("error")) if has_failed else None,
        "expected": [each.get("value") for each in assertions if each.get("type") == "equals"]
        or None,
        "finish_reason": response.get("finishReason"),
        "latency_ms": row.get("latencyMs"),
        "cost": row.get("cost") or None,
        "input_tokens": usage.get("prompt") or None,
        "output_tokens": usage.get("completion") or None,
    }
    # A test without assertions passes whatever the response is.
    if assertions and not has_failed:
        fields |= {"correct": row["success"], "reward": row.get("score")}
    # With one provider, it is the prompts that are compared.
    columns = log.preamble.get("prompts") or []
    if len(columns) > 1 and len({column.get("provider") for column in columns}) == 1:
        test = "\n".join(f"{name}: {value}" for name, value in row["vars"].items())
        fields |= {"student": _label(row), "prompt": test or "-", "full_prompt": fields["prompt"]}
    yield fields


def _label(row: Fields) -> str:
    label = " ".join(row["prompt"].get("label", "").split())
    return label if 0 < len(label) <= 80 else f"prompt {row.get('promptIdx', 0) + 1}: {label[:60]}"
