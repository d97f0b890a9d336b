"""A program's tokens without its comments, layout and local names."""

import re
import time
from collections.abc import Hashable
from functools import cache
from typing import Any, Literal, NamedTuple

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Error, Keyword, Name, String

from diversity.comparers.code.syntaxes import BY_INDENTS, FREE_FORM, WITH_BRACES

_SECONDS_PER_CHARACTER = 50e-6
"""Ten times what ordinary code takes. A lexer that needs more has met a quadratic pattern."""

_LONG_RUN = re.compile(r"(?<!\w)\w{200}|(?<!\s)\s{200}|(?m:^.{2000})")
_PIECES = re.compile(r"\n[ \t]*+|[ \t]++|\w++|.")
_DIRECTIVES = (Comment.Preproc, Comment.PreprocFile)

_TYPE_FIRST = {"c", "cpp", "cuda", "csharp", "java", "dart", "solidity"}
SCRIPTS = {"javascript", "typescript", "jsx", "tsx"}
_PRIMITIVES = {
    *("int", "long", "short", "char", "byte", "float", "double", "bool", "boolean", "string"),
    *("unsigned", "size_t", "auto", "var"),
}
_DECLARING = {"let", "const", "var", "val"}
_TYPES = {"class", "struct", "interface", "enum", "record", "impl", "trait", "object"}
_FUNCTIONS = {"function", "func", "fn", "fun", "def"}
_BEFORE_A_VALUE = {"=", "(", ",", ":", "[", "?", "return", *_DECLARING}
_OPENING = {")": "(", "]": "[", "}": "{"}
_INTERPOLATED = re.compile(r"[${](\w+)")


class Word(NamedTuple):
    text: str
    kind: Literal["name", "keyword", "string", "mark", "space"]


def token_key(text: str, language: str) -> Hashable | None:
    """Return a key that equal programs share, or None if the text is not such a program."""
    if _LONG_RUN.search(text):
        return None
    tokens = _lex(text, language)
    if tokens is None:
        return None
    words = _words(tokens, language)
    if language in WITH_BRACES:
        return _number_local_names(words, language) or None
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


def _number_local_names(words: list[Word], language: str) -> tuple[Hashable, ...] | None:
    """Return the words with a number for each local name, or None if brackets do not match.

    Tokens do not show scope, so a name is renamed everywhere or nowhere, and nowhere if in doubt.
    """
    program = _Program(words, language)
    if not program.match_brackets():
        # A completion of a function's body ends with the brace that the prompt opened.
        program = _Program(words[:-1], language)
        if words[-1].text != "}" or not program.match_brackets():
            return None
    local = program.local_names()
    numbers: dict[str, int] = {}
    return tuple(
        numbers.setdefault(text, len(numbers)) if kind == "name" and text in local else text
        for text, kind in words
    )


class _Program:
    def __init__(self, words: list[Word], language: str) -> None:
        self.words = words
        self.language = language
        # The two blanks are what lies both before the first word and after the last.
        self.texts = ['"' if word.kind == "string" else word.text for word in words] + ["", ""]
        self.closing: dict[int, int] = {}

    def match_brackets(self) -> bool:
        opened: list[int] = []
        for position, text in enumerate(self.texts):
            if text in ("(", "[", "{"):
                opened.append(position)
            elif text in _OPENING:
                if not opened or self.texts[opened[-1]] != _OPENING[text]:
                    return False
                self.closing[opened.pop()] = position
        return not opened

    def around(self, position: int) -> tuple[str, str, str, str]:
        """Return the two words before a position and the two after it."""
        texts = self.texts
        return texts[position - 2], texts[position - 1], texts[position + 1], texts[position + 2]

    def local_names(self) -> set[str]:
        inside: set[str] = set()
        at_top: set[str] = set()
        kept: set[str] = set()
        places: list[str] = []
        heading: set[str] = set()  # The words of the statement so far.
        is_body = False
        for position, word in enumerate(self.words):
            text = self.texts[position]
            place = places[-1] if places else ""
            if word.kind == "string":
                names = _INTERPOLATED.findall(word.text)
                kept.update(names, (f"${name}" for name in names))
            elif text in ("(", "[", "{"):
                places.append(self.place(position, heading, places))
            elif text in _OPENING:
                places.pop()
            elif text == "return" and not places:
                is_body = True
            elif word.kind == "name" and self.is_member(position, place):
                kept.add(text)
            elif word.kind == "name" and self.is_declared(position, place):
                (kept if place == "fields" else inside if place else at_top).add(text)
            heading = set() if text in (";", "{", "}") else heading
            heading.add(text)
        return (inside | at_top if is_body else inside - at_top) - kept

    def place(self, position: int, heading: set[str], places: list[str]) -> str:
        """Say what a bracket opens: `parameters`, `block`, `fields` or `other`."""
        earlier, before, _, _ = self.around(position)
        if self.texts[position] == "{":
            is_code = ")" in heading or "block" in places
            is_data = before in _BEFORE_A_VALUE or heading & _TYPES
            return "block" if is_code and not is_data else "fields"
        if self.texts[position] == "[" or self.language in _TYPE_FIRST:
            return "other"
        _, _, after, later = self.around(self.closing[position])
        is_method = after == "{" and self.words[position - 1].kind == "name"
        is_script = self.language in SCRIPTS and (is_method or after + later == "=>")
        is_named = before in _FUNCTIONS or (earlier in _FUNCTIONS and before.isidentifier())
        return "parameters" if is_script or is_named else "other"

    def is_member(self, position: int, place: str) -> bool:
        """Whether a name belongs to something else: an attribute, a key or an argument's label."""
        earlier, before, after, later = self.around(position)
        is_label = place == "other" and before in ("(", ",") and after in (":", "=")
        return (
            (before == "." and earlier != ".")
            or earlier + before in ("->", "::")
            or (is_label and after + later not in ("=>", "==", ":="))
            or (place == "fields" and before in ("{", ","))
        )

    def is_declared(self, position: int, place: str) -> bool:
        earlier, before, after, later = self.around(position)
        if self.language in _TYPE_FIRST:
            follows_type = (
                before in _PRIMITIVES
                or (position > 0 and self.words[position - 1].kind == "name")
                or earlier + before in ("[]", ">&")
                or (before in ("*", "&", ">") and earlier in _PRIMITIVES)
                or (before == ">" and after == "=" and later != "=")
            )
            return follows_type and after in ("=", ";", ",", ")", ":", "[") and later != ":"
        if after + later == ":=" or (self.language in SCRIPTS and after + later == "=>"):
            return True
        if after in ("(", "{", ".", "<") or after + later == "::":
            return False
        return (
            before in _DECLARING
            or (before == "mut" and earlier in ("let", "(", ","))
            or (before == "for" and after in ("in", ","))
            or (earlier + before == "for(" and after == "in" and self.language not in SCRIPTS)
            or (place == "parameters" and before in ("(", ","))
        )
