"""Recognises programs in languages other than Python, and tells which may be equal."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence

from diversity.comparers.code.python_source import is_too_deep
from diversity.comparers.code.snippets import Snippet
from diversity.comparers.code.syntaxes import (
    ALIASES,
    LEXED,
    SQL_DIALECTS,
    WITH_BRACES,
    guess_language,
)

Parser = Callable[[str, str], Hashable | None]
"""From a text and its language to a key that equal programs share, or None for no program."""

LONGEST = 20_000

_STRING = r""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?"""
_BLOCK_COMMENT = r"/\*(?s:.*?)(?:\*/|\Z)"
_C_TALK = re.compile(rf"//[^\n]*+|{_BLOCK_COMMENT}|{_STRING}")
_SQL_TALK = re.compile(rf"--[^\n]*+|{_BLOCK_COMMENT}|{_STRING}")
_NOT_MARKS = bytes(set(range(256)) - set(b"-+*/%<>=!&|^?:,.()[]{}"))
_SQL_LANDMARKS = {"select", "where", "group", "order", "having", "limit", "distinct", "desc", "or"}
_PLAINLY_A_QUERY = re.compile(r"SELECT\s.{0,2000}?\sFROM\s", re.DOTALL)


def program_keys(
    snippets: Sequence[Snippet], prompt: str, force: bool, parser: Parser | None
) -> list[Hashable | None]:
    """Return a key for each snippet, equal for equal programs, or None if it is not read."""
    languages = _languages(snippets, prompt, force)
    # Parsers and lexers are slow, and programs whose outlines differ cannot be equal.
    outlines = [_outline(s.code, name) for s, name in zip(snippets, languages, strict=True)]
    sharing = Counter(outlines)
    if parser is None and len(sharing) < len(snippets):
        return [None] * len(snippets)  # Some may be equal, and only a parser could tell.
    keys: list[Hashable | None] = []
    for snippet, language, outline in zip(snippets, languages, outlines, strict=True):
        text = snippet.code
        is_known = language in LEXED or language in SQL_DIALECTS
        if not is_known or len(text) > LONGEST or is_too_deep(text):
            keys.append(None)
        elif outline and sharing[outline] == 1 and _is_plainly_code(snippet, language):
            keys.append(text)
        else:
            keys.append(parser(text, language) if parser else None)
    return keys


def _languages(snippets: Sequence[Snippet], prompt: str, force: bool) -> list[str]:
    """Name each snippet's language. The nameless are read alike, since lexers split differently."""
    named = [ALIASES.get(snippet.language, snippet.language) for snippet in snippets]
    guesses = [
        name or guess_language(snippet.code, prompt, snippet.is_fenced or force)
        for snippet, name in zip(snippets, named, strict=True)
    ]
    votes = Counter(filter(None, named if any(named) else guesses))
    usual = max(sorted(votes), key=votes.__getitem__, default="")
    return [
        name or (usual if guess or snippet.is_fenced or force else "")
        for snippet, name, guess in zip(snippets, named, guesses, strict=True)
    ]


def _outline(text: str, language: str) -> Hashable:
    """Return something quick to find that equal programs share, or None."""
    if language in SQL_DIALECTS:
        text = _SQL_TALK.sub(" ", text).lower()
        words = text.replace("(", " ").replace(")", " ").replace(";", " ").split()
        landmarks = [word for word in words if word in _SQL_LANDMARKS]
        return (*landmarks, words.count("and"), text.count(",")) if landmarks else None
    if language in WITH_BRACES:
        marks = _C_TALK.sub("", text).encode(errors="replace").translate(None, _NOT_MARKS)
        is_whole = marks.count(b"{") == marks.count(b"}") and marks.count(b"(") == marks.count(b")")
        return marks if is_whole else None
    return None


def _is_plainly_code(snippet: Snippet, language: str) -> bool:
    if snippet.language or language in WITH_BRACES:
        return bool(snippet.language) or ";" in snippet.code or "{" in snippet.code
    return "\n\n" not in snippet.code and _PLAINLY_A_QUERY.match(snippet.code) is not None
