"""Turns the responses, prompts and tags of a run record into the forms that are stored.

What is already in such a form comes back untouched, since a record's identity depends on it.
"""

import math
from typing import Any

from diversity.formats.responses import is_completion, read_choices, read_prompt, read_responses
from diversity.formats.settings import already_read, with_read
from diversity.formats.values import Fields, as_text, field_name, is_missing_number

# These describe a call, and so hold for each of its choices.
_OF_THE_CALL = frozenset({"student", "model", "seed", "prompt", "context_blocks", "latency_ms"})
_SETTINGS = frozenset({"temperature", "top_p", "system_prompt"})
_OF_THE_ANSWER = frozenset(
    {"correct", "reward", "reasoning", "finish_reason", "usage"}
    | {"input_tokens", "output_tokens", "cost"}
)
OF_A_PHASE = _OF_THE_CALL | _OF_THE_ANSWER | {"error"}
_NUMBERS = ("seed", "latency_ms")
# What is read into a completion's responses. Its other fields stay, as unknown ones.
_COMPLETION_BODY = frozenset(
    {"choices", "candidates", "content", "output", "role", "usage", "usageMetadata"}
    | {"usage_metadata", "sdk_http_response", "automatic_function_calling_history", "parsed"}
    | {"steps", "outputs", "output_text", "output_image", "output_audio", "output_video"}
)
_YEAR_2000 = 946_684_800


def with_text_phases(responses: Any, students: Any) -> tuple[Any, Any]:
    """Return `phase_responses` and `students`, with a phase for each choice of a completion."""
    if is_completion(responses):
        responses = [responses]
    if isinstance(responses, dict):
        named = {name: _phases(entry) for name, entry in responses.items()}
        if all(len(phases) == 1 for phases in named.values()):
            return {name: phases[0] for name, phases in named.items()}, students
        return [{"student": name} | as_phase(p) for name in named for p in named[name]], None
    if not isinstance(responses, list) or all(isinstance(entry, str) for entry in responses):
        return responses, students
    groups = [_phases(entry) for entry in responses]
    if isinstance(students, list) and len(students) == len(groups):
        students = [name for name, phases in zip(students, groups, strict=True) for _ in phases]
    return [phase for phases in groups for phase in phases], students


def with_text_prompt(fields: Fields, key: str = "prompt") -> Fields:
    if _is_stored_form(fields.get(key)):
        return fields
    read = read_prompt(fields[key])
    prompt = read.pop("prompt")
    return read | fields | {key: prompt}


def promoted_text(response: object) -> Any:
    return response if _is_stored_form(response) else read_responses(response)[0]["response"]


def record_of_completion(fields: Fields) -> Fields | None:
    """Return the run record for a completion that was sent as one, or under `response`."""
    if is_completion(fields.get("response")) and "status" not in fields:
        rest = {key: value for key, value in fields.items() if key != "response"}
        return rest | {"phase_responses": read_responses(fields["response"])}
    if not is_completion(fields):
        return None
    rest = {k: v for k, v in fields.items() if k not in _COMPLETION_BODY and v is not None}
    created = fields.get("created")
    if isinstance(created, int | float) and created >= _YEAR_2000:
        rest.setdefault("timestamp", created)
    return rest | {"phase_responses": read_responses(fields)}


def tags_of(names: list[Any]) -> Fields:
    """Turn `["nightly", "region:eu"]` into `{"nightly": true, "region": "eu"}`."""
    tags: Fields = {}
    for name in dict.fromkeys(as_text(name).strip() for name in names):
        key, _, value = map(str.strip, name.partition(":"))
        if key and value and key not in tags:
            tags[key] = value
        elif name:
            tags[name] = True
    return tags


def as_phase(entry: object) -> Fields:
    return entry if isinstance(entry, dict) else {"response": entry}


def _phases(entry: object) -> list[Any]:
    if _is_stored_form(entry):
        return [entry]
    given, response = _taken_apart(entry) if isinstance(entry, dict) else ({}, entry)
    keys = {field_name(key): key for key in given}
    if "prompt" in keys:
        given = with_text_prompt(given, keys["prompt"])
    for name in _NUMBERS:
        if name in keys and is_missing_number(given[keys[name]]):
            given = given | {keys[name]: None}
    key = keys.get("response", "response")
    if _is_stored_form(response):
        is_in_place = response is None or "response" in keys
        return [given if is_in_place else given | {key: response}]
    of_the_call = {key: given[key] for name, key in keys.items() if name in _OF_THE_CALL}
    settings = {field_name(k): value for k, value in given.items() if field_name(k) in _SETTINGS}
    of_the_call = with_read(with_read(of_the_call, settings), already_read(given))
    first, *others = read_responses(response)
    return [_merged(given, first, key), *(_merged(of_the_call, other, key) for other in others)]


def _taken_apart(entry: Fields) -> tuple[Fields, object]:
    """Return the fields of an object that describe a phase, and the response in it."""
    if isinstance(entry.get("response"), str):
        return entry, entry["response"]
    named = {field_name(key): value for key, value in entry.items() if not _is_blank(value)}
    names = set(map(field_name, entry))
    if "response" in names or "error" in named or names <= {*_OF_THE_CALL, "error"}:
        return entry, named.get("response")
    is_from_api = read_choices(entry) is not None
    if not is_from_api and "student" not in named:
        return {}, entry
    lifted = OF_A_PHASE | (set() if is_from_api else _SETTINGS)
    if not is_from_api and "error" not in names and names - lifted - {"answer"}:
        return {}, entry  # Its `student` is data, as in {"student": "Ann", "mark": "B"}.
    given = {key: value for key, value in entry.items() if field_name(key) in lifted | {"answer"}}
    if is_from_api:
        read_from_it = ("usage", "reasoning", "finish_reason", "error")
        given = {key: value for key, value in given.items() if key not in read_from_it}
        return given, entry
    rest = {key: value for key, value in entry.items() if field_name(key) not in lifted}
    return given, named.get("answer") if names - lifted <= {"answer"} else rest


def _merged(given: Fields, read: Fields, response_key: str) -> Fields:
    """What the sender says wins over what is read from the API's object."""
    said = {key: value for key, value in given.items() if not _is_blank(value)}
    names = set(map(field_name, said))
    details = {name: value for name, value in read.items() if name not in {*names, "response"}}
    return with_read(given | {response_key: read["response"]} | details, already_read(read))


def _is_stored_form(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or (isinstance(value, str | int) and not isinstance(value, bool))


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())
