"""Messages and their parts, as OpenAI, Anthropic, Gemini and tracing libraries write them."""

import json
import re
from dataclasses import dataclass, field

from diversity.formats import media
from diversity.formats.values import Fields, as_json, as_list, as_text, first, word

_ROLES = {
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["user", "human"], "user"),
    **dict.fromkeys(["assistant", "ai", "model"], "assistant"),
    **dict.fromkeys(["tool", "function"], "tool"),
}
_BODY = ("content", "parts", "tool_calls", "function_call", "refusal", "audio")
_TEXT_TYPES = ("text", "input_text", "output_text", "refusal")
_REASONING_TYPES = ("reasoning", "thinking", "redacted_thinking")
_CALL_TYPES = ("tool_call", "tool-call", "tool_use", "function_call", "function", "custom")
_RESULT_TYPES = ("tool_call_response", "tool_result", "tool-result")
_ARGUMENTS = ("arguments", "args", "input", "action", "operation")
_GEMINI_TEXT_KEYS = frozenset({"text", "thought", "thoughtSignature", "thought_signature"})
# Longer arguments stay text, since parsed JSON can take thirty times its length in memory.
_PARSED_CHARACTERS = 1_000_000
_PARSED_DEPTH = 64
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    # As they were given. Parsed, those of many calls could take much memory.
    arguments: object

    @property
    def text(self) -> str:
        arguments = _parsed(self.arguments)
        name = json.dumps(self.name, ensure_ascii=False)
        spelt = as_json({} if arguments is None else arguments)
        text = f'{{"name": {name}, "arguments": {spelt}}}'
        # Parsing the arguments may have turned an escape into half a character.
        return _SURROGATE.sub("\ufffd", text)


@dataclass(slots=True)
class Message:
    role: str = ""
    texts: list[str] = field(default_factory=list)
    # An empty string stands for reasoning that the provider hides.
    thoughts: list[str] = field(default_factory=list)
    tool_calls: list[ToolCall] = field(default_factory=list)
    # Some providers send what tools returned in a user's message, but no user wrote it.
    tool_results: list[str] = field(default_factory=list)
    # The placeholders of images, sounds and files.
    attachments: list[str] = field(default_factory=list)
    # Parts of other kinds, such as a search that the provider ran by itself.
    others: list[object] = field(default_factory=list)
    finish_reason: str = ""

    @property
    def text(self) -> str:
        return "".join(self.texts)

    @property
    def shown(self) -> str:
        """The text, then a line for each attachment."""
        return "\n".join(filter(None, [self.text, *self.attachments]))

    @property
    def response(self) -> str | None:
        """What is compared: the tool calls if there are any, else what the message says."""
        if self.tool_calls:
            return f"[{', '.join(call.text for call in self.tool_calls)}]"
        return self.shown or None

    @property
    def reasoning(self) -> str:
        """The thinking, and the remark with which a model announces its tool calls."""
        remark = self.shown if self.tool_calls else ""
        return "\n\n".join(filter(None, [*self.thoughts, remark]))


def role_of(name: object) -> str:
    spelt = as_text(name).strip().lower()
    return _ROLES.get(spelt, spelt)


def is_message(value: object) -> bool:
    """A role alone is not enough: `{"role": "user", "name": "Ada"}` is a structured answer."""
    if not isinstance(value, dict) or _role_name(value).lower() not in _ROLES:
        return False
    return any(key in value for key in _BODY) or value.keys() == {"role"}


def read_message(fields: Fields) -> Message:
    message = Message(role_of(_role_name(fields)))
    message.finish_reason = word(fields, "finish_reason", "stop_reason")
    for part in as_list(fields.get("parts") or fields.get("content")):
        add_part(message, part)
    if message.others and isinstance(fields.get("content"), dict):
        message.texts.append(as_text(message.others.pop()))
    if not message.text:
        message.texts.append(word(fields, "refusal"))
    if not message.thoughts and (thought := word(fields, "reasoning_content", *_REASONING_TYPES)):
        message.thoughts.append(thought)
    if not message.tool_calls:
        calls = as_list(fields.get("tool_calls") or fields.get("function_call"))
        message.tool_calls = [_tool_call(call) for call in calls if isinstance(call, dict)]
    if sound := word(fields.get("audio"), "data"):
        message.texts.append("" if message.text else word(fields["audio"], "transcript"))
        message.attachments.append(media.placeholder("audio", sound))
    for image in as_list(fields.get("images")):
        add_part(message, {"type": "image", "data": image} if isinstance(image, str) else image)
    return message


def read_turns(items: list[object]) -> list[Message]:
    """Read a conversation. OpenAI's Responses API lists the pieces of one turn as items apart."""
    turns: list[Message] = []
    is_open = False
    for item in items:
        if isinstance(item, dict) and (is_message(item) or word(item, "role")):
            piece, is_piece = read_message(item), word(item, "type") == "message"
            if item.get("phase") == "commentary":
                piece.thoughts, piece.texts = [piece.text], []
        else:
            piece, is_piece = Message("assistant"), True
            add_part(piece, item)
            piece.role = "tool" if piece.tool_results else piece.role
        is_piece = is_piece and piece.role == "assistant"
        if is_open and is_piece:
            extend(turns[-1], piece)
        else:
            turns.append(piece)
        is_open = is_piece
    return turns


def extend(message: Message, piece: Message) -> None:
    if piece.text:
        message.texts += ["\n\n", piece.text] if any(message.texts) else [piece.text]
    message.thoughts += piece.thoughts
    message.tool_calls += piece.tool_calls
    message.attachments += piece.attachments
    message.others += piece.others
    message.finish_reason = piece.finish_reason or message.finish_reason


def add_part(message: Message, part: object) -> None:
    if not isinstance(part, dict):
        message.texts.append(as_text(part))
    elif _is_reasoning(part):
        message.thoughts.append(_thought(part))
    elif _is_text(part):
        message.texts.append(word(part, "text", "content", "refusal"))
    elif _is_tool_call(part):
        message.tool_calls.append(_tool_call(part))
    elif _is_tool_result(part):
        result = first(part, "response", "result", "output", "content")
        message.tool_results.append(as_text(part if result is None else result))
    elif placeholder := media.placeholder_of(part):
        message.attachments.append(placeholder)
    else:
        message.others.append(part)


def _role_name(fields: Fields) -> str:
    # LangChain's messages give their role as their type.
    kind = word(fields, "type")
    return word(fields, "role") or (kind if kind in ("ai", "human", "system") else "")


def _is_text(part: Fields) -> bool:
    if part.get("type") is not None:
        has_text = isinstance(first(part, "text", "content", "refusal"), str)
        return has_text and part["type"] in _TEXT_TYPES
    given = {key for key, value in part.items() if value is not None}
    return isinstance(part.get("text"), str) and given <= _GEMINI_TEXT_KEYS


def _is_reasoning(part: Fields) -> bool:
    if part.get("thought") is True:
        return _is_text(part)
    holders = ("thinking", "reasoning", "text", "content", "summary", "data", "encrypted_content")
    return part.get("type") in _REASONING_TYPES and any(key in part for key in holders)


def _thought(part: Fields) -> str:
    body = first(part, "thinking", "reasoning", "text") or part.get("content")
    pieces = as_list(body or part.get("summary"))
    return "\n\n".join(p if isinstance(p, str) else word(p, "text") for p in pieces)


def _is_tool_call(part: Fields) -> bool:
    call = _inner_call(part)
    kind = word(part, "type")
    if kind.endswith("_call") and word(part, "call_id"):
        return True
    is_named = bool(word(call, "name", "toolName"))
    if kind:
        return kind in _CALL_TYPES and is_named and (call is not part or _has_call_fields(call))
    return is_named and call is not part and _has_call_fields(call)


def _has_call_fields(call: Fields) -> bool:
    return any(key in call for key in (*_ARGUMENTS, "id")) or call.keys() <= {"name", "type"}


def _inner_call(part: Fields) -> Fields:
    inner = first(part, "function", "functionCall", "function_call", "custom")
    return inner if isinstance(inner, dict) else part


def _tool_call(part: Fields) -> ToolCall:
    call = _inner_call(part)
    identifier = first(part, "call_id", "toolCallId", "id") or call.get("id")
    name = word(call, "name", "toolName", "type")
    return ToolCall(as_text(identifier), name, first(call, *_ARGUMENTS))


def _parsed(arguments: object) -> object:
    """OpenAI gives arguments as JSON text. A model may write it wrongly; then it stays text."""
    if not isinstance(arguments, str) or len(arguments) > _PARSED_CHARACTERS:
        return arguments
    try:
        value = json.loads(arguments.strip() or "{}")
    except (ValueError, RecursionError):
        return arguments
    return value if _is_shallow(value, _PARSED_DEPTH) else arguments


def _is_shallow(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return True
    items = value.values() if isinstance(value, dict) else value
    return levels > 0 and all(_is_shallow(item, levels - 1) for item in items)


def _is_tool_result(part: Fields) -> bool:
    kind = word(part, "type")
    is_gemini = isinstance(first(part, "functionResponse", "function_response"), dict)
    return is_gemini or kind in _RESULT_TYPES or kind.endswith("_call_output")
