"""The usual names of columns, and the field that each of them means."""

import re
from collections.abc import Iterable
from functools import lru_cache

from dashboard.ingest.cleaning import field_name
from dashboard.ingest.fields import KNOWN
from dashboard.transfer.exporting import DERIVED_COLUMNS

# Fields of one response. The first kind can be numbered, as in `response_1`.
PHASE_FIELDS = ("student", "response", "model", "seed", "context_blocks", "error", "latency_ms")
PHASE_FACTS = (
    *("answer", "correct", "reward", "reasoning", "finish_reason"),
    *("input_tokens", "output_tokens", "cost", "usage"),
)
OF_A_STUDENT = ("student", "model", "seed", "error", "latency_ms", *PHASE_FACTS)
# Beside a list of responses, these hold a value for each.
PLURALS = {"students": "student", "models": "model", "seeds": "seed"}
BATCH_FACTS = ("expected", "task_id", "run", "step")
ID_FIELDS = ("dashboard_id", "id")
FIELDS = frozenset([*KNOWN, *PHASE_FIELDS, *PHASE_FACTS, *BATCH_FACTS, "phases"])
NUMBERED = re.compile(rf"({'|'.join(PHASE_FIELDS)}|prompt)_?(\d{{1,3}})", re.ASCII)

# A field's own name comes first, and then these in their order.
USUAL = {
    "id": "batch batch_id run_id",
    "student": "student_id student_name agent agent_name",
    "model": "model_name model_id llm generator provider",
    "prompt": "question problem instruction query input inputs prompts user_prompt input_text "
    "prompt_text question_text user_input user_query messages",
    "response": "selected_response completion output generation model_response model_output "
    "model_answer llm_response llm_output generated_text generated_answer response_text "
    "output_text prediction reply",
    "answer": "final_answer extracted_answer predicted_answer parsed_answer pred",
    "expected": "expected_answer expected_output ground_truth gts gt target gold gold_answer "
    "correct_answer reference reference_answer ideal reward_model.ground_truth",
    "correct": "is_correct passed pass acc exact_match correctness pass/fail correct(y/n) "
    "correct? is_correct? passed? pass? right?",
    "reward": "score rewards scores total_reward",
    "reasoning": "reasoning_content thinking",
    "finish_reason": "stop_reason",
    "input_tokens": "prompt_tokens",
    "output_tokens": "completion_tokens",
    "cost": "cost_usd",
    "task_id": "question_id problem_id prompt_id doc_id qid group_id",
    "run": "run_name experiment run_id",
    "step": "global_step train_step training_step round turn iteration",
    "domain": "category subject data_source",
    "timestamp": "created_at tstamp",
}
RESPONSE_LISTS = ("responses", "completions", "outputs", "generations", "answers", "samples")
# Each value of such a column is a side to compare, so it becomes a tag.
SIDES = ("mode", "release", "version", "variant", "condition", "prompt_version")
# These hold the responses only where nothing else does.
LAST_RESORTS = ("answer", "solution", "pred", "text", "content")

_TAG = re.compile(r"\s*tags?[.:](.+)", re.IGNORECASE | re.DOTALL)
_MODEL = re.compile(
    r"gpt|claude|sonnet|opus|haiku|llama|gemini|gemma|mi[sx]tral|qwen|deepseek|grok|vicuna|falcon"
    r"|olmo|kimi|glm|command|openai|anthropic|baseline|tuned?|ours|\d+b(?![a-z])|\bo\d|\bphi"
    r"|^(model|agent|student|sample|run|attempt|try)[ _-]?(\d+|[a-z])$",
    re.IGNORECASE,
)


@lru_cache(maxsize=4096)
def letters(name: str) -> str:
    """Make "Final Answer", "finalAnswer" and "final_answer" equal, and "Cost ($)" and "cost"."""
    return re.sub(r"[_.()]|\$(?=\))", "", field_name(name.lstrip("#")))


_SPELLINGS = {letters(name): name for name in (*KNOWN, *PHASE_FIELDS, "phases")}
_ANSWERING = {
    letters(name)
    for name in ("response", *USUAL["response"].split(), *RESPONSE_LISTS, *LAST_RESORTS)
} | {"vendiscore", "phaseresponses", "phases"}
_ASKING = {letters(name) for name in ("prompt", *USUAL["prompt"].split())}
_ALL = {*map(letters, [*FIELDS, *PLURALS, *" ".join(USUAL.values()).split()]), *_ANSWERING}


def spelt(cell: str) -> str:
    """Return a header cell that names a record's field as we spell it, and any other as typed."""
    cell = cell.strip()
    tag = _TAG.fullmatch(cell)
    if tag:
        return f"tag:{tag[1].strip()}"
    name = field_name(cell.lstrip("#"))
    numbered = NUMBERED.fullmatch(name)
    if numbered:
        return f"{numbered[1]}_{int(numbered[2])}"
    return name if name in (*DERIVED_COLUMNS, "extra") else _SPELLINGS.get(letters(cell), cell)


def among(columns: Iterable[str], names: Iterable[str]) -> list[str]:
    """Return the columns that have one of these names, in the order of the names."""
    by_letters = {letters(column): column for column in reversed(list(columns))}
    return [by_letters[letters(name)] for name in names if letters(name) in by_letters]


def usual(field: str) -> list[str]:
    return [field, *USUAL.get(field, "").split()]


def is_known(column: str) -> bool:
    return letters(column) in _ALL


def is_prompt(column: str) -> bool:
    return letters(column) in _ASKING


def is_model(column: str) -> bool:
    return bool(_MODEL.search(column))


def has_numbered_responses(columns: Iterable[str]) -> bool:
    return any(name.startswith("response") and NUMBERED.fullmatch(name) for name in columns)


def rate_header(cells: list[str], named: Iterable[str] = ()) -> int:
    """Count the columns that we know or the user has named, if the row could be a header."""
    columns = [spelt(cell) for cell in cells if cell.strip()]
    chosen = among(columns, named)
    has_answers = has_numbered_responses(columns) or any(letters(c) in _ANSWERING for c in columns)
    has_students = len(columns) > 2 and any(map(is_prompt, columns))
    if not (chosen or has_answers or has_students):
        return 0
    known = {c for c in columns if is_known(c) or NUMBERED.fullmatch(c) or c in chosen}
    return len(known) + (has_students and not has_answers and any(map(is_model, columns)))
