"""Tool calls in each provider's form, or in Python: `[weather(city="Oslo")]`. None is run."""

import ast
import json
import re
from typing import Any

from diversity.common.python_parser import parse
from diversity.comparers.fences import find_fences
from diversity.comparers.structure.json_text import SHORT_PROSE, decode
from diversity.finals.formulas import FUNCTIONS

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

_OPENS = re.compile(
    r"\s*+(?:<\|python_tag\|>|<tool_call>|`++\w*+\s)?[\s`]*+"
    rf"(\[\s*+(?!(?:{FUNCTIONS})\()[A-Za-z_][\w.]*+\(|(?!print\b)[A-Za-z_][\w.]++\(\s*+\w++ ?=)"
)
# Among prose, only a list that starts a line and names its arguments is plainly one of calls.
_AMONG_PROSE = re.compile(r"(?m)^`?(\[[A-Za-z_][\w.]*+\(\w++=)")
_LONGEST = 10_000
_MOST_OPERATORS = 300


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


def may_be_python_calls(text: str) -> bool:
    return "(" in text and _opening(text) is not None


def _opening(text: str) -> re.Match[str] | None:
    return _OPENS.match(text) or (
        _AMONG_PROSE.search(text, 0, SHORT_PROSE) if ")]" in text else None
    )


def read_python_calls(text: str) -> list[dict[str, Any]]:
    """Return the `name` and `arguments` of each call, if the text is calls and little else."""
    opens = _opening(text)
    if not opens or len(text) > _LONGEST or len(find_fences(text)) > 1:
        return []
    source = text[opens.start(1) :].rstrip().removesuffix("</tool_call>").rstrip("` \n")
    calls, closer, remark = source.rpartition(")]")
    if closer and remark[:1] in ("\n", "`") and "(" not in remark and len(remark) < SHORT_PROSE:
        source = calls + closer
    if sum(map(source.count, "([{+-*.")) > _MOST_OPERATORS:
        return []
    try:
        lines = [line.value if isinstance(line, ast.Expr) else line for line in parse(source).body]
        groups = [line.elts if isinstance(line, ast.List | ast.Tuple) else [line] for line in lines]
        return [_call(node) for group in groups for node in group]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def _call(node: ast.AST) -> dict[str, Any]:
    if not isinstance(node, ast.Call):
        raise ValueError("it is not a call")
    named = [*enumerate(node.args), *((keyword.arg, keyword.value) for keyword in node.keywords)]
    arguments = {str(name): _argument(value) for name, value in named}
    return {"name": ast.unparse(node.func), "arguments": arguments}


def _argument(node: ast.expr) -> Any:
    """Return an argument as the same call in JSON would have it."""
    try:
        values = decode(json.dumps([ast.literal_eval(node)]))
    except (ValueError, TypeError):
        values = decode(f"[{ast.unparse(node)}]")  # Models write `true` and `null` here too.
    if values:
        return values[0]
    if any(isinstance(inner, ast.comprehension) for inner in ast.walk(node)):
        raise ValueError("it is a program")
    return ast.unparse(node)
