"""Reads values as a program prints them, in which case, spaces and punctuation all count."""

import ast
import re
from functools import lru_cache

from diversity.common.python_parser import parse

_LONGEST = 2000
_MOST_BRACKETS = 100
_OPENS = re.compile(r"""b?['"]|[\[({][^'"]*+['"]""")


def literal_of(text: str) -> str:
    """Return the one spelling of a quoted string, or of a list or dict with one; else nothing."""
    text = text.strip().strip("`")
    if len(text) > _LONGEST or not _OPENS.match(text) or text[-1] not in "'\")]}":
        return ""
    return _evaluated(text)


# Parsing is slow, and an answer is looked at when it is compared and again when it is graded.
@lru_cache(maxsize=128)
def _evaluated(text: str) -> str:
    if sum(map(text.count, "[({-+")) > _MOST_BRACKETS:
        return ""
    try:
        [statement] = parse(text.replace("\n", "\\n") if text[0] in "'\"" else text).body
        return (
            _spelled(ast.literal_eval(statement.value)) if isinstance(statement, ast.Expr) else ""
        )
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ""


def as_literal(text: str) -> str:
    """Spell a text that stands beside literals, and so may be a string without its quotes."""
    return literal_of(text) or repr(text)


def _spelled(value: object) -> str:
    if isinstance(value, dict):
        pairs = (f"{_spelled(key)}: {_spelled(item)}" for key, item in value.items())
        return f"{{{', '.join(sorted(pairs))}}}"
    if isinstance(value, set):
        return f"{{{', '.join(sorted(map(_spelled, value)))}}}"
    if isinstance(value, list | tuple):
        items = ", ".join(map(_spelled, value))
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    return repr(value)
