"""How the batches of an export were asked, so that they can be asked again."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from diversity.chat import Student
from diversity.cli.files import read_number, tidy_keys
from diversity.formats.media import PLACEHOLDER
from diversity.formats.settings import is_request, spread_out
from diversity.formats.values import as_list, word
from diversity.harness.batch import Task
from diversity.harness.context import build_isolated_prompt, build_shared_prompt
from diversity.harness.sampler import check_scoring
from diversity.records import DEFAULT_DOMAIN, REDACTION_MARKERS, Record, phases_of
from diversity.vendi import DEFAULT_THRESHOLD

RETRY_OF = "retry_of"
_ONLY_IN_RECORDS = frozenset({"dashboard_id", "phase_responses", "vendi_score"})
# Given on a batch, these hold for each of its responses.
_OF_A_CALL = (
    *("model", "temperature", "top_p", "system_prompt", "max_tokens"),
    *("seed", "context_blocks"),
)


@dataclass(frozen=True)
class Call:
    name: str
    student: Student
    seed: int | None
    # A block whose name alone was recorded has None for its text.
    blocks: Mapping[str, Any]
    prompt: str


@dataclass(frozen=True)
class Batch:
    task: Task
    mode: str
    drop_rate: float | None
    threshold: float
    calls: tuple[Call, ...]

    def prompt_for(self, name: str, blocks: Mapping[str, Any]) -> str:
        return _laid_out(self.mode, self.task.prompt, blocks, name)


def is_record(value: object) -> bool:
    return isinstance(value, dict) and not _ONLY_IN_RECORDS.isdisjoint(tidy_keys(value))


def read_batch(value: object, model: str | None) -> Batch:
    """Raises ValueError with what the record lacks. `model` stands in where it names none."""
    if not (isinstance(value, dict) and is_record(value)):
        raise ValueError("it is not a batch")
    record = _filled(value)
    phases = _phases(record)
    prompt = word(record, "prompt") or _task_in(phases)
    seen = [_blocks(phase) for phase in phases]
    blocks = {name: text for each in reversed(seen) for name, text in each.items()}
    blocks |= _as_blocks(record.get("unseen_blocks"))
    mode = word(record, "mode").strip().lower()
    if mode not in ("shared", "isolated"):
        mode = "shared" if seen.count(seen[0]) == len(seen) else "isolated"
    calls = tuple(
        _call(phase, own, prompt, mode, model) for phase, own in zip(phases, seen, strict=True)
    )
    tags = record.get("tags")
    task = Task(
        prompt,
        str(record.get("domain", DEFAULT_DOMAIN)),
        record.get("difficulty"),
        blocks,
        # Other tags, such as a release, would add this experiment to that release's figures.
        {RETRY_OF: tags[RETRY_OF]} if isinstance(tags, dict) and RETRY_OF in tags else {},
        record.get("expected"),
        [name for name in as_list(record.get("pinned")) if name in list(blocks)],
        record.get("task_id"),
    )
    threshold = read_number(record, "diversity_threshold")
    threshold = DEFAULT_THRESHOLD if threshold is None else threshold
    check_scoring(threshold)
    return Batch(task, mode, read_number(record, "drop_rate"), threshold, calls)


def _phases(record: Record) -> list[Record]:
    phases = phases_of(record)
    if phases is None and {"student", "response"} <= record.keys():
        raise ValueError("it is one response; export whole batches, without --per response")
    if not phases:
        raise ValueError("it has no texts: they were never sent, or have expired")
    for_all = {name: record[name] for name in _OF_A_CALL if name in record}
    return [for_all | _filled(phase) for phase in phases]


def _task_in(phases: list[Record]) -> str:
    """A result of `run_isolated_phases` has only its students' prompts."""
    asked = next(filter(None, (word(phase, "prompt") for phase in phases)), "")
    if not asked.strip():
        raise ValueError("its prompt was not recorded")
    return asked.partition("\n## Task\n")[2] or asked


def _call(phase: Record, blocks: Record, task: str, mode: str, model: str | None) -> Call:
    name, prompt = str(phase.get("student", "student")), word(phase, "prompt")
    if not prompt:
        if None in blocks.values():
            raise ValueError("only the names of its context blocks were recorded")
        prompt = _laid_out(mode, task, blocks, name) if blocks else task
    texts = [task, prompt, word(phase, "system_prompt"), *map(str, blocks.values())]
    if any(text.strip() in REDACTION_MARKERS for text in texts):
        raise ValueError("its texts are redacted")
    if any(map(PLACEHOLDER.search, texts)):
        raise ValueError("it was asked with an image, sound or file, which is not stored")
    if _is_request_body(prompt):
        raise ValueError("its prompt is a whole request to an API; send the messages as the prompt")
    if not (model := word(phase, "model") or model):
        raise ValueError("its model was not recorded; give --model")
    temperature, top_p = read_number(phase, "temperature"), read_number(phase, "top_p")
    # Some harnesses write 0 or -1 for no limit.
    limit = phase.get("max_tokens")
    limit = limit if isinstance(limit, int) and limit > 0 else None
    student = Student(model, temperature, phase.get("system_prompt"), top_p, max_tokens=limit)
    return Call(name, student, _seed(phase), blocks, prompt)


def _seed(phase: Record) -> int | None:
    try:
        return int(str(phase["seed"]).removesuffix(".0")) if "seed" in phase else None
    except ValueError:
        raise ValueError("its seed is not a whole number") from None


def _is_request_body(prompt: str) -> bool:
    try:
        return is_request(json.loads(prompt))
    except (ValueError, RecursionError):
        return False


def _laid_out(mode: str, task: str, blocks: Mapping[str, Any], name: str) -> str:
    if mode == "isolated":
        return build_isolated_prompt(task, blocks, name)
    return build_shared_prompt(task, blocks)


def _blocks(phase: Record) -> Record:
    """A database may reorder an object's keys, so the prompt gives their order."""
    blocks, prompt = _as_blocks(phase.get("context_blocks")), word(phase, "prompt")
    return {name: blocks[name] for name in sorted(blocks, key=lambda n: prompt.find(f"\n- {n}: "))}


def _as_blocks(given: object) -> Record:
    return given if isinstance(given, dict) else dict.fromkeys(map(str, as_list(given)))


def _filled(fields: Record) -> Record:
    return {
        key: value
        for key, value in tidy_keys(spread_out(fields)[0]).items()
        if value not in (None, "")
    }
