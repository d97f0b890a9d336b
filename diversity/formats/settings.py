"""How a model was asked, from a request or from an answer that repeats it."""

from diversity.formats.messages import is_message, read_message, read_turns
from diversity.formats.values import Fields, as_list, field_name, first, word

# What we read of a call, and the sender did not write as a field, travels under this key. The
# dashboard spreads it out, but leaves it out of the record's identity: a record that was stored
# before we read these things must still be known when it comes again.
READ_FROM_CALL = "read_from_call"
READ_FIELDS = ("temperature", "top_p", "system_prompt", "response_id")

_SPELLINGS = {"temperature": ("temperature",), "top_p": ("top_p", "topP")}
# Where Gemini, Bedrock, Ollama and DSPy put a request's settings.
_HOLDERS = (
    "config",
    "generationConfig",
    "generation_config",
    "inferenceConfig",
    "options",
    "kwargs",
)
_SYSTEM = ("system_prompt", "system", "instructions", "systemInstruction", "system_instruction")


def read_sampling(call: object) -> Fields:
    """Return those of `temperature` and `top_p` that the object gives."""
    found = {}
    for place in _places(call):
        for name, spellings in _SPELLINGS.items():
            if type(value := first(place, *spellings)) in (int, float):
                found[name] = value
    return found


def read_settings(call: object) -> Fields:
    """Return those, and any `system_prompt`."""
    turns = read_turns(as_list(first(call, "messages", "input")))
    texts = [instructions_of(call), *(turn.shown for turn in turns if turn.role == "system")]
    system = "\n\n".join(filter(None, texts))
    return read_sampling(call) | ({"system_prompt": system} if system else {})


def instructions_of(call: object) -> str:
    """Return the system prompt that stands beside the messages, as text, parts or messages."""
    given = next(filter(None, (first(place, *_SYSTEM) for place in _places(call))), None)
    texts = (
        read_message({"parts": first(piece, "parts", "content") or piece}).shown
        for piece in as_list(given)
    )
    return "\n\n".join(filter(None, texts))


def is_request(value: object) -> bool:
    asked = first(value, "messages", "contents", "input", "prompt")
    has_turns = any(map(is_message, as_list(asked)))
    return has_turns or bool(asked and word(value, "model"))


def with_read(fields: Fields, read: Fields) -> Fields:
    """Add what was read of the call. What was read before wins."""
    before = fields.get(READ_FROM_CALL, {})
    return fields | {READ_FROM_CALL: read | before} if read and isinstance(before, dict) else fields


def already_read(fields: Fields) -> Fields:
    read = fields.get(READ_FROM_CALL)
    return read if isinstance(read, dict) else {}


def spread_out(fields: Fields) -> tuple[Fields, tuple[str, ...]]:
    """Return the fields with those read of the call among them, and the names that this adds."""
    if not (read := already_read(fields)):
        return fields, ()
    own = {key: value for key, value in fields.items() if key != READ_FROM_CALL}
    names = set(map(field_name, own))
    added = {name: read[name] for name in READ_FIELDS if name in read and name not in names}
    return own | added, tuple(added)


def _places(call: object) -> list[object]:
    return [call, *filter(None, map(call.get, _HOLDERS))] if isinstance(call, dict) else []
