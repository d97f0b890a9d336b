"""Highlights code, and indents JSON. static/base.css has the colours."""

import json
import re
from collections.abc import Iterator
from functools import cache
from html import escape
from itertools import groupby

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String

from dashboard.pages.answer_display.time_budget import TimeBudget
from diversity.comparers.code.syntaxes import ALIASES, LEXED, SQL_DIALECTS

# A lexer's patterns can take quadratic time within one line.
LONGEST_LINE = 2_000
DEEPEST_INDENT = 16

_LEXER_NAMES = {
    **{name: name for name in (*LEXED, "python", "json", "diff")},
    **ALIASES,
    **dict.fromkeys(SQL_DIALECTS, "sql"),
    **dict.fromkeys(("py", "py3", "python3"), "python"),
}
_CLASSES = [
    (Comment, "comment"),
    (String, "string"),
    (Generic.Inserted, "string"),
    (Number, "literal"),
    (Keyword.Constant, "literal"),
    (Keyword, "keyword"),
    (Operator.Word, "keyword"),
    (Generic.Deleted, "keyword"),
    *((kind, "name") for kind in (Name.Function, Name.Class, Name.Builtin, Name.Tag)),
]
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|\{\s*+\}|\[\s*+\]|[{}\[\],:]|[^\s"{}\[\],:]++')


def highlighted(code: str, language: str, time_budget: TimeBudget) -> str:
    """Return the code as HTML, with every character kept. It is plain if colour would be slow."""
    name = _LEXER_NAMES.get(language.lower())
    is_wide = name != "json" and any(len(line) > LONGEST_LINE for line in code.split("\n"))
    runs = [] if name is None or is_wide else list(_runs(code, name, time_budget))
    if "".join(text for _, text in runs) != code:
        runs = [("", code)]
    inner = "".join(
        f'<span class="{style}">{escape(text)}</span>' if style else escape(text)
        for style, text in runs
    )
    return f'<pre class="program"><code>{inner}</code></pre>'


def indented_json(text: str) -> str | None:
    """Indent an object or array, or return None. Only the space between its tokens changes."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    try:
        json.loads(text, parse_int=str, parse_float=str, strict=False)
    except (ValueError, RecursionError):
        return None
    if '"' not in text:  # An interval or a list of numbers reads best as it is.
        return text.strip()
    pieces, depth = [], 0
    for token in _JSON_TOKEN.findall(text):
        depth += (token in ("{", "[")) - (token in ("}", "]"))
        new_line = "\n" + "  " * min(depth, DEEPEST_INDENT)
        if token in ("{", "[", ","):
            pieces.append(token + new_line)
        elif token in ("}", "]"):
            pieces.append(new_line + token)
        else:
            pieces.append(": " if token == ":" else token)
    return "".join(pieces)


def _runs(code: str, name: str, time_budget: TimeBudget) -> Iterator[tuple[str, str]]:
    for style, tokens in groupby(_tokens(code, name, time_budget), key=lambda token: token[0]):
        yield style, "".join(text for _, text in tokens)


def _tokens(code: str, name: str, time_budget: TimeBudget) -> Iterator[tuple[str, str]]:
    # Lexers expect a last newline, which is cut off again here.
    for start, kind, text in _lexer(name).get_tokens_unprocessed(f"{code}\n"):
        if time_budget.is_spent:
            return
        yield _style(kind), text[: max(len(code) - start, 0)]


@cache
def _style(kind: tuple[str, ...]) -> str:
    return next((style for family, style in _CLASSES if kind[: len(family)] == family), "")


@cache
def _lexer(name: str) -> Lexer:
    return get_lexer_by_name(name, startinline=True)
