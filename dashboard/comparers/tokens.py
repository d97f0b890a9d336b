"""A program's tokens without its comments, layout and local names."""

import re
import time
from collections.abc import Hashable
from functools import cache
from typing import Any

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Error, Keyword, Name, String

from dashboard.comparers.local_names import SCRIPTS, Word, number_local_names
from diversity.comparers.code.syntaxes import BY_INDENTS, FREE_FORM, WITH_BRACES

_SECONDS_PER_CHARACTER = 50e-6
"""Ten times what ordinary code takes. A lexer that needs more has met a quadratic pattern."""

_LONG_RUN = re.compile(r"(?<!\w)\w{200}|(?<!\s)\s{200}|(?m:^.{2000})")
_PIECES = re.compile(r"\n[ \t]*+|[ \t]++|\w++|.")
_DIRECTIVES = (Comment.Preproc, Comment.PreprocFile)


def token_key(text: str, language: str) -> Hashable | None:
    """Return a key that equal programs share, or None if the text is not such a program."""
    if _LONG_RUN.search(text):
        return None
    tokens = _lex(text, language)
    if tokens is None:
        return None
    words = _words(tokens, language)
    if language in WITH_BRACES:
        return number_local_names(words, language) or None
    return tuple(word.text for word in words) or None


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language, startinline=True)


def _lex(text: str, language: str) -> list[tuple[Any, str]] | None:
    lexer = _lexer(language)
    deadline = time.thread_time() + 0.1 + _SECONDS_PER_CHARACTER * len(text)
    tokens = []
    try:
        for token in lexer.get_tokens(text):
            tokens.append(token)
            if len(tokens) % 8 == 0 and time.thread_time() > deadline:
                return None
    except RecursionError:
        return None
    errors = sum(kind is Error for kind, _ in tokens)
    return tokens if errors * 10 <= len(tokens) else None


def _words(tokens: list[tuple[Any, str]], language: str) -> list[Word]:
    words: list[Word] = []
    for kind, text in tokens:
        if kind in String:
            is_quoted = language in SCRIPTS and kind is String.Single and '"' not in text
            words.append(Word(f'"{text[1:-1]}"' if is_quoted else text, "string"))
        elif kind in Comment and kind not in _DIRECTIVES:
            if text.endswith("\n"):
                words.append(Word("\n", "space"))
        elif kind in Name or kind in Keyword:
            is_name = kind in Name and kind is not Name.Builtin.Pseudo
            words.append(Word(text.strip(), "name" if is_name else "keyword"))
        else:
            words += (Word(p, "space" if p.isspace() else "mark") for p in _PIECES.findall(text))
    return _without_layout(words, language)


def _without_layout(words: list[Word], language: str) -> list[Word]:
    kept: list[Word] = []
    gap = ""
    for word in words:
        if word.kind == "space":
            gap += word.text
            continue
        if kept and gap:
            if "\n" in gap and language not in FREE_FORM:
                indent = gap.rpartition("\n")[2] if language in BY_INDENTS else ""
                kept.append(Word("\n" + indent, "space"))
            elif _space_counts(kept[-1], word, language):
                kept.append(Word(" ", "space"))
        kept.append(word)
        gap = ""
    return kept


def _space_counts(before: Word, after: Word, language: str) -> bool:
    """`rm -rf / tmp`, the selector `a .b` and `a - -b` all mean something else without a space."""
    if language in ("bash", "powershell", "docker", "make"):
        return not {before.text, after.text} & {"|", ";", "&"}
    if language == "css":
        return before.kind == "name" and after.text in (".", "#", ":", "[")
    return before.text in ("+", "-", "&") and after.text == before.text
