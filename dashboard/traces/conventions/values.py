"""Structured values that come as text, and the bounds on them."""

import json
import re
from typing import Any

from dashboard.common import json_size
from dashboard.common.errors import TooLarge
from dashboard.common.limits import MESSAGES_A_SPAN, OTLP_FIELDS
from diversity.formats.values import as_list

_PYTHON_TOKEN = re.compile(
    r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|['"]"""
    r"|<[^<>]{0,200}>|\b[A-Za-z_][\w.]*+[(=]?|[()]|,(?=\s*+[)\]}])"
)
_PYTHON_WORDS = {"True": "true", "False": "false", ",": ""}


def parsed(value: object) -> Any:
    """Return a structured value, whether it came as one or as a JSON string."""
    if not isinstance(value, str):
        return value
    try:
        return json_size.loads(value)
    except TooLarge:
        raise
    except (ValueError, RecursionError):
        raise ValueError("it is not JSON; a limit on attribute length may have cut it") from None


def parsed_repr(text: str) -> Any:
    """Read what Python's `repr` wrote, by respelling it as JSON. Nothing is evaluated.

    An object such as `Part(text='a')` becomes the object of its fields.
    """
    closers: list[str] = []

    def respelt(match: re.Match[str]) -> str:
        token = match[0]
        if token in ("'", '"') or (token == ")" and not closers):
            raise ValueError("it is cut off")
        if token[0] in "'\"":
            escaped = token[1:-1].encode("latin-1", "backslashreplace")
            return json.dumps(escaped.decode("unicode_escape"), ensure_ascii=False)
        if token.endswith("("):
            closers.append("]" if token == "(" else "}")
            return "[" if token == "(" else "{"
        if token.endswith("="):
            return f'"{token[:-1]}":'
        return closers.pop() if token == ")" else _PYTHON_WORDS.get(token, "null")

    return parsed(_PYTHON_TOKEN.sub(respelt, text, count=OTLP_FIELDS))


def bounded(value: object) -> list[Any]:
    entries = as_list(value)
    if len(entries) > MESSAGES_A_SPAN:
        raise ValueError(f"there are over {MESSAGES_A_SPAN:,} messages or parts, the limit")
    return entries
