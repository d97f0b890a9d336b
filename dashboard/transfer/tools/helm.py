"""HELM's `scenario_state.json`: a file a model and scenario, and a row a request."""

from collections.abc import Iterator

from dashboard.common.errors import Unreadable
from dashboard.ingest.cleaning import Fields
from dashboard.transfer.rows import dig
from dashboard.transfer.tools.base import Log, digest

NAME = "HELM's scenario state"
FAN_OUT = "import the scenario_state.json of several models together"


def matches(log: Log) -> bool:
    return log.has("instance", "train_trial_index", "request", "num_train_instances")


def responses(row: Fields, log: Log) -> Iterator[Fields]:
    instance, request, result = row["instance"], row["request"], row.get("result") or {}
    if request.get("echo_prompt") or row.get("reference_index") is not None:
        raise Unreadable("this run of HELM measures likelihoods, and has no responses")
    options = row.get("output_mapping") or {}
    right = [each["output"]["text"] for each in instance["references"] if "correct" in each["tags"]]
    # Every scenario counts its ids from 0, and a perturbed instance keeps its id.
    task = digest(instance["input"], options, row["train_trial_index"])
    common = {
        "task_id": f"{instance['id']}-{task}",
        "prompt": request.get("prompt") or request.get("messages") or instance["input"]["text"],
        "expected": ([key for key in options if options[key] in right] if options else right)
        or None,
        "model": request["model"],
        "error": result.get("error"),
    }
    for completion in result.get("completions") or [{}]:
        reason = dig(completion, "finish_reason.reason")
        yield common | {
            "response": completion.get("text"),
            "reasoning": dig(completion, "thinking.text"),
            # An option's letter is cut to one token on purpose.
            "finish_reason": None if options and request.get("max_tokens") == 1 else reason,
        }
