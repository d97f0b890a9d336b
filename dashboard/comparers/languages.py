"""Adds to the library's code comparer: SQL by a parser, and other languages by their tokens."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence

from dashboard.comparers.syntaxes import ALIASES, LEXED, SQL_DIALECTS, WITH_BRACES, guess_language
from diversity.comparers.code import grouping as code
from diversity.comparers.code.grouping import Snippet
from diversity.ideas import Ideas

LONGEST = 20_000

_STRING = r""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?"""
_BLOCK_COMMENT = r"/\*(?s:.*?)(?:\*/|\Z)"
_C_TALK = re.compile(rf"//[^\n]*+|{_BLOCK_COMMENT}|{_STRING}")
_SQL_TALK = re.compile(rf"--[^\n]*+|{_BLOCK_COMMENT}|{_STRING}")
_NOT_MARKS = bytes(set(range(256)) - set(b"-+*/%<>=!&|^?:,.()[]{}"))
_SQL_LANDMARKS = {"select", "where", "group", "order", "having", "limit", "distinct", "desc", "or"}
_PLAINLY_A_QUERY = re.compile(r"SELECT\s.{0,2000}?\sFROM\s", re.DOTALL)


def group_by_code(texts: Sequence[str], prompt: str = "", force: bool = False) -> Ideas | None:
    """Group programs that differ only in layout, comments and local names, or return None."""
    return code.group_by_code(texts, prompt, force, _keys)


def _keys(snippets: Sequence[Snippet], prompt: str, force: bool) -> list[Hashable | None]:
    languages = _languages(snippets, prompt, force)
    # Parsers and lexers are slow, and programs whose outlines differ cannot be equal.
    outlines = [_outline(s.code, name) for s, name in zip(snippets, languages, strict=True)]
    sharing = Counter(outlines)
    keys: list[Hashable | None] = []
    for snippet, language, outline in zip(snippets, languages, outlines, strict=True):
        text = snippet.code
        is_known = language in LEXED or language in SQL_DIALECTS
        if not is_known or len(text) > LONGEST or code.is_too_deep(text):
            keys.append(None)
        elif outline and sharing[outline] == 1 and _is_plainly_code(snippet, language):
            keys.append(text)
        else:
            keys.append(_key(text, language))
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


def _key(text: str, language: str) -> Hashable | None:
    # These are imported when first needed, so an install that sees no such code never loads them.
    if language in SQL_DIALECTS:
        from dashboard.comparers.queries import query_key

        return query_key(text, SQL_DIALECTS[language])
    from dashboard.comparers.tokens import token_key

    return token_key(text, language)
