"""Lists and objects in a cell of text, as JSON, Python and numpy write them."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from dashboard.common import json_size
from dashboard.common.errors import BadValue, TooLarge
from dashboard.common.values import shown
from dashboard.ingest.cleaning import Fields, too_deep
from dashboard.transfer import column_names

# Python's parser needs much memory.
_LONGEST_PYTHON = 200_000
_STRING = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
# A value that the next follows with no comma between, as numpy prints an array.
_UNSEPARATED = re.compile(rf"""({_STRING}|[\w.}}\]]++)(\s++(?=['"\w{{\[-]))?""")
_CUT_SHORT = re.compile(r"""\[['"].*['"]\s+\.\.\.\s+['"].*['"]\]""", re.DOTALL)
# An object with one of these is what a model's API returned.
FROM_AN_API = {"role", "type", "choices", "candidates", "object", "parts", "tool_calls"}


def parsed(name: str, text: str) -> Any:
    try:
        return json_size.loads(text.strip() or "null", strict=False)
    except TooLarge as error:
        raise BadValue(name, str(error)) from None
    except RecursionError:
        raise too_deep(name) from None
    except ValueError:
        pass
    text = text.strip()
    if len(text) <= _LONGEST_PYTHON and text.startswith(("[", "{")):
        # Python would join neighbouring strings into one.
        separated = _UNSEPARATED.sub(lambda found: found[1] + ("," if found[2] else ""), text)
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return json.loads(json.dumps(ast.literal_eval(separated)))
    if _CUT_SHORT.fullmatch(text):
        raise BadValue(name, "numpy has left out the middle of this list; write it as JSON")
    example = '{"release": "v12"}' if name in ("tags", "extra") else '["first", "second"]'
    raise BadValue(name, f"{shown(text)} is not JSON such as {example}")


def structure(cell: Any) -> Any:
    """Return the list or object that a text spells, and any other cell as it is."""
    if isinstance(cell, str) and cell.lstrip()[:1] in ("[", "{") and cell.rstrip()[-1] in "]}":
        with suppress(BadValue):
            return parsed("", cell)
    return cell


def are_messages(value: Any) -> bool:
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(item, dict) and "role" in item for item in value)
    )


def is_list_of_responses(cell: Any) -> bool:
    """Messages, content parts and tool calls are lists too, but each is one response."""
    value = structure(cell)
    if not isinstance(value, list) or not value:
        return isinstance(cell, str) and bool(_CUT_SHORT.fullmatch(cell.strip()))
    return all(
        not isinstance(item, dict | list) or are_messages(item) or _is_response_object(item)
        for item in value
    )


def is_by_student(cell: Any) -> bool:
    return isinstance(structure(cell), dict)


def unpacked(cell: Any) -> Fields:
    """Name the parts of `{"solution": ..., "is_correct": ...}`. Anything else gives nothing."""
    if not isinstance(cell, dict) or not FROM_AN_API.isdisjoint(cell):
        return {}
    rest, fields = dict(cell), {}
    for key in column_names.among(
        rest, [*column_names.usual("response"), *column_names.LAST_RESORTS]
    )[:1]:
        fields["response"] = rest.pop(key)
    if not fields:
        return dict(cell) if "error" in cell else {}
    for field in column_names.OF_A_STUDENT:
        for key in column_names.among(rest, column_names.usual(field))[:1]:
            fields[field] = rest.pop(key)
    return fields | rest


def _is_response_object(item: Any) -> bool:
    return bool(unpacked(item)) or (isinstance(item, dict) and "message" in item)
