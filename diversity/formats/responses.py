"""From a response or a prompt in any form to text, under the names of a run record."""

import math
from typing import Any

from diversity.formats.messages import Message, add_part, is_message, read_message, read_turns
from diversity.formats.settings import is_request, read_settings, with_read
from diversity.formats.usage import read_usage, shares
from diversity.formats.values import Fields, as_list, as_text, first, word

_FINISH = ("finish_reason", "finishReason", "done_reason")
_INTERACTION_KINDS = ("model_output", "function_call", "text", "image", "audio")


def read_responses(value: object) -> list[Fields]:
    """Return a `response` for each choice, with what the API said about it.

    A value in no API's form is a structured answer, and its `response` is its JSON.
    """
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return [{"response": None}]
    messages = read_choices(value)
    if messages is None:
        return [{"response": as_text(value)}]
    model = word(value, "model", "modelVersion", "model_version")
    usage = read_usage(first(value, "usage", "usageMetadata", "usage_metadata"))
    settings = read_settings(value)
    responses = [
        with_read({"response": message.response} | _details(message, model) | share, settings)
        for message, share in zip(messages, shares(usage, len(messages)), strict=True)
    ]
    # An id that is seen twice means a cache, so only the first choice of a call has it.
    if identifier := response_id(value):
        responses[0] = with_read(responses[0], {"response_id": identifier})
    return responses


def response_id(value: object) -> str:
    return word(value, "id", "responseId", "response_id") if is_completion(value) else ""


def read_prompt(value: object) -> Fields:
    """Return the `prompt`, and apart from it any `system_prompt`, which many tasks share."""
    turns = _turns(value, "user")
    if turns is None:
        is_nothing = value == [] or (isinstance(value, float) and math.isnan(value))
        settings = read_settings(value) if is_request(value) else {}
        return with_read({"prompt": "" if is_nothing else as_text(value)}, settings)
    system = "\n\n".join(turn.shown for turn in turns if turn.role == "system")
    rest = [turn for turn in turns if turn.role != "system"]
    if not rest:
        return {"prompt": system}
    lines = [_said(rest[0])] if len(rest) == 1 else [f"{t.role}: {_said(t)}" for t in rest]
    return {"prompt": "\n\n".join(lines)} | ({"system_prompt": system} if system else {})


def is_completion(value: object) -> bool:
    """Tell whether a value is the whole of what an API returned."""
    if not isinstance(value, dict):
        return False
    is_anthropic = is_message(value) and isinstance(value.get("content"), list)
    return is_anthropic or _of_completion(value) is not None


def read_choices(value: object) -> list[Message] | None:
    """Return the answer of each choice; None if the value is in no API's form."""
    if isinstance(value, dict) and (choices := _of_completion(value)) is not None:
        return choices
    items = as_list(value)
    if items and all(map(_is_choice, items)):
        return [_choice(item) for item in items]
    turns = _turns(value, "assistant")
    return None if turns is None else [_last_answer(turns)]


def _of_completion(value: Fields) -> list[Message] | None:
    choices = first(value, "choices", "candidates")
    if isinstance(choices, list) and choices and all(map(_is_choice, choices)):
        return [_choice(choice) for choice in choices]
    if choices == [] and word(value, "object").endswith("completion"):
        return [Message()]
    blocked = word(first(value, "promptFeedback", "prompt_feedback"), "blockReason", "block_reason")
    if blocked:
        return [Message(finish_reason=blocked)]
    output = value.get("output")
    if isinstance(output, list) and (value.get("object") == "response" or _has_message(output)):
        answer = _last_answer(read_turns(output))
        cut_short = word(value.get("incomplete_details"), "reason")
        answer.finish_reason = cut_short or word(value, "status")
        return [answer]
    return _of_interaction(value)


def _of_interaction(value: Fields) -> list[Message] | None:
    """Read what Gemini's Interactions API returns: `steps`, or in its first form `outputs`."""
    steps = as_list(first(value, "steps", "outputs"))
    kinds = {word(step, "type") for step in steps}
    # An agent's own report may have a status and steps too, but not of these kinds.
    has_output = not kinds.isdisjoint(_INTERACTION_KINDS) or value.get("output_text") == ""
    is_from_api = "model_output" in kinds or (word(value, "id") and word(value, "model", "agent"))
    is_marked = value.get("object") == "interaction" or (has_output and is_from_api)
    if not (is_marked and word(value, "status")) or "" in kinds:
        return None
    answer = Message("assistant")
    for step in steps:
        kind = step["type"]
        if kind == "user_input":
            answer = Message("assistant")
        elif kind == "thought":
            answer.thoughts += [word(part, "text") for part in as_list(step.get("summary"))]
        elif kind.endswith("_result"):
            # What came before a tool's result only led up to the answer.
            answer = Message("assistant", thoughts=[*answer.thoughts, answer.text])
        elif kind != "system_input":
            for part in as_list(step.get("content")) if kind == "model_output" else [step]:
                add_part(answer, part)
    answer.finish_reason = value["status"]
    return [answer]


def _has_message(output: list[object]) -> bool:
    return any(word(item, "type") == "message" and is_message(item) for item in output)


def _is_choice(value: object) -> bool:
    if not isinstance(value, dict) or is_message(value):
        return False
    body = first(value, "message", "content")
    if is_message(body) or isinstance(first(body, "parts"), list):
        return True
    is_finished = any(key in value for key in _FINISH)
    if isinstance(value.get("text"), str):
        return is_finished or {"index", "logprobs"} <= value.keys()
    if isinstance(body, dict):
        return is_finished or "index" in value
    # Gemini gives no content for an answer that it blocked.
    return body is None and ("finishReason" in value or (is_finished and "index" in value))


def _choice(choice: Fields) -> Message:
    body = first(choice, "message", "content")
    message = (
        read_message(body) if isinstance(body, dict) else Message(texts=[word(choice, "text")])
    )
    message.finish_reason = word(choice, *_FINISH) or message.finish_reason
    return message


def _turns(value: object, role: str) -> list[Message] | None:
    """Read a message, a conversation or content parts; None if the value is none of these."""
    items = [_with_role(item, role) for item in as_list(value)]
    if not items or not all(isinstance(item, dict) for item in items):
        return None
    if any(map(is_message, items)):
        is_conversation = all(word(item, "role", "type") for item in items)
        return read_turns(items) if is_conversation else None
    return _parts(items, role)


def _with_role(item: object, role: str) -> Any:
    """Gemini lets a message leave out its role."""
    if isinstance(item, dict) and [key for key in item if item[key] is not None] == ["parts"]:
        parts = as_list(item["parts"])
        if all(isinstance(part, dict) for part in parts) and _parts(parts, role):
            return item | {"role": role}
    return item


def _parts(items: list[Fields], role: str) -> list[Message] | None:
    message = Message(role)
    for part in items:
        add_part(message, part)
    # The steps of a provider's own tools may stand among the parts. Anything else is data.
    is_data = len(message.others) == len(items) or not all(map(_is_step, message.others))
    return None if is_data or message.tool_results else [message]


def _is_step(part: object) -> bool:
    is_gemini = first(part, "executableCode", "executable_code") or first(
        part, "codeExecutionResult", "code_execution_result"
    )
    return bool(is_gemini) or word(part, "type").endswith(("_call", "_tool_use", "_tool_result"))


def _last_answer(turns: list[Message]) -> Message:
    return next((turn for turn in reversed(turns) if turn.role == "assistant"), Message())


def _details(message: Message, model: str) -> Fields:
    details = {
        "model": model,
        "reasoning": message.reasoning,
        "finish_reason": message.finish_reason,
    }
    return {name: text for name, text in details.items() if text}


def _said(turn: Message) -> str:
    calls = turn.response if turn.tool_calls else ""
    pieces = [turn.shown, calls, *turn.tool_results, *map(as_text, turn.others)]
    return "\n".join(filter(None, pieces))
