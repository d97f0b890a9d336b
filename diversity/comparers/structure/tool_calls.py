"""Tool calls in each provider's form, brought to one."""

from typing import Any

from diversity.comparers.structure.json_text import decode

_NAMES = ("name", "tool", "tool_name", "toolName")
_ARGUMENTS = ("arguments", "input", "args", "parameters", "tool_input")
_IDS = ("id", "call_id", "tool_call_id", "toolCallId", "toolUseId", "index", "type", "status")
_CALL_KEYS = frozenset((*_NAMES, *_ARGUMENTS, *_IDS, "caller"))
_WRAPPERS = ("tool_calls", "function", "function_call", "functionCall", "tool_call", "toolUse")
_MESSAGE_PARTS = ("content", "parts")
_WRAPPER_KEYS = frozenset(
    (
        *(*_WRAPPERS, *_MESSAGE_PARTS, *_IDS, "role", "refusal", "annotations", "audio"),
        *("reasoning", "reasoning_content", "thoughtSignature", "thought_signature"),
        *("model", "usage", "stop_reason", "stop_sequence"),
    )
)
_TALK = ("text", "thinking", "redacted_thinking", "reasoning", "message")


def read_tool_calls(value: Any) -> list[dict[str, Any]]:
    """Return the `name` and `arguments` of each call, or nothing if the value is other JSON."""
    if isinstance(value, list):
        calls = []
        for part in value:
            found = read_tool_calls(part)
            if not found and not _is_talk(part):
                return []
            calls += found
        return calls
    if not isinstance(value, dict):
        return []
    if value.keys() <= _CALL_KEYS:
        return _read_call(value, is_wrapped=False)
    if value.keys() <= _WRAPPER_KEYS:
        inner = next(filter(None, map(value.get, (*_WRAPPERS, *_MESSAGE_PARTS))), None)
        if isinstance(inner, dict) and inner.keys() <= _CALL_KEYS:
            return _read_call(inner, is_wrapped="content" not in value)
        return read_tool_calls(inner)
    return []


def _read_call(call: dict[str, Any], is_wrapped: bool) -> list[dict[str, Any]]:
    name = next(filter(None, map(call.get, _NAMES)), None)
    given = [call[key] for key in _ARGUMENTS if key in call]
    if not isinstance(name, str) or len(given) > 1 or not (given or is_wrapped):
        return []
    arguments = given[0] if given else None
    if arguments is None or arguments == "":
        arguments = {}
    elif isinstance(arguments, str):
        decoded = decode(arguments)
        arguments = arguments if decoded is None else decoded
    # Without a provider's mark, {"name": "Ada", "input": 3} is ordinary data.
    is_call = isinstance(arguments, dict) or is_wrapped or "arguments" in call
    return [{"name": name, "arguments": arguments}] if is_call else []


def _is_talk(part: Any) -> bool:
    """Whether this part of a message is what the model says beside its calls."""
    return isinstance(part, dict) and (
        part.get("type") in _TALK or ("text" in part and part.keys() <= {"text", "thought"})
    )
