"""Finds the code that a response gives as its answer."""

import re
import textwrap
from functools import lru_cache
from typing import NamedTuple

from diversity.comparers.fences import Fence, find_fences
from diversity.comparers.structure.json_text import decode

LONGEST = 50_000
"""Longer code is not parsed, which bounds the time that any response can take."""

_PYTHON_NAMES = {"python", "python3", "python2", "py", "py3"}
_NOT_PROGRAMS = {
    *("text", "txt", "plaintext", "plain", "output", "console", "pycon", "log", "none"),
    *("markdown", "md", "latex", "tex", "math", "asy", "csv", "json", "mermaid"),
}
_SHELLS = {"bash", "sh", "shell", "zsh", "powershell", "cmd"}

_OPENS_LIKE_CODE = re.compile(
    r"""\s*+(?:\#(?!\#++\ )|@|//|/\*|--|<[?!a-z]|\"\"\"|'''|\[|\((?!\w++\)\ \w)
    |(?:def|class|import|from|return|yield|for|while|if|try|with|async|assert|raise|lambda|pass
      |global|match|function|const|let|var|func|fn|pub|package|public|private|using|use)\b
    |(?i:select|with|insert|update|delete|create|alter|drop)\s
    |[\w.]++(?:[(\[]|(?:,\ ?\w++)*+\ ?(?:[-+*/|&:]?=|<-)|:\ ?[\w\[\], ]{1,40}+=)
    |["'][^"'\n]{0,20}+["']\.
    |[^\n]*+(?:(?<=[{};])|(?<=\))\n\{))""",
    re.VERBOSE,
)
_INTRODUCTION = re.compile(
    r"(?:[A-Z][^\n]*+(?<=[:.!])|%++\w*+)\s++"
    r"(?=def |class \w++[(:]|import \w|from \S++ import |@\w|function |#include|SELECT\s|WITH\s)"
)
_DEFINITION = re.compile(r"(?m)^(?:export |async |pub )*+(?:def|class|function|func|fn) (\w++)")
_CALLED = re.compile(r"\b(\w++)\(")
_EXPLANATION = re.compile(r"\n\n[A-Z][a-z]*+[,:]? [a-z]++ [a-z]++\b")
_MORE_CODE = ('"""', "'''", "*/", "\n ", "\n\t", "\n}", "\ndef ", "\nprint(")
_BOXES_AN_ANSWER = re.compile(r"\\boxed|#### *+-?\d")
_STATES_AN_ANSWER = re.compile(r"(?i)\banswer\b(?: is|\W{0,3}:)|final answer|答案")
_ENDS_IN_A_VALUE = re.compile(
    r"(?:\bis|\bare|[=:]) \W{0,4}\d|\*\*\W?\d|^(?:So|Thus|Hence|Therefore)\b.*\d"
)
# The verb matters: a maths problem may speak of a function, a class or a method.
_ASKS_FOR_CODE = re.compile(
    r"\b(?:implement|refactor|debug|sql\b|def \w++\("
    r"|(?:write|create|complete|fix|generate|give me|build|develop|convert)\b[^.\n]{0,80}?"
    r"\b(?:function|method|class|program|script|code|query|regex|algorithm)\b)"
)
_ASKS_FOR_WORDS = re.compile(
    r"\b(?:choose|pick|recommend|suggest|which|why|explain|compare|difference)\b"
)


class Snippet(NamedTuple):
    code: str
    language: str
    """The name on the fence, in lower case, or an empty string."""
    is_fenced: bool


def may_hold_code(text: str) -> bool:
    """A first look, which is quick to pass over prose."""
    return (
        "`" in text
        or _OPENS_LIKE_CODE.match(text) is not None
        or "~" in text
        or _INTRODUCTION.match(text) is not None
    )


def find_snippet(text: str, prompt: str, force: bool) -> Snippet | None:
    """Return what would be the response's code. Whether bare text is code is left to a parser."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.lstrip("\ufeff\n").rstrip()
    fences = find_fences(text)
    is_left_open = fences and fences[0].start and not fences[0].language and prompt.count("```") % 2
    if is_left_open or (len(fences) == 1 and text[fences[0].start :] == "```"):
        text, fences = text[: fences[0].start].rstrip(), []  # The prompt opened the fence.
    snippet = _fenced(text, fences, prompt, force) if fences else _bare(text, prompt, force)
    if snippet is None or not 0 < len(snippet.code) <= LONGEST:
        return None
    # JSON parses as Python, but the structure comparer has had its turn and left it to meaning.
    is_data = not (force or snippet.language) and decode(snippet.code) is not None
    return None if is_data else snippet


def _bare(text: str, prompt: str, force: bool) -> Snippet | None:
    if text.startswith("`") and text.endswith("`") and text.count("`") == 2:
        text = text[1:-1]
    if not _OPENS_LIKE_CODE.match(text):
        introduction = _INTRODUCTION.match(text)
        if not introduction and not force:
            return None
        text = text[introduction.end() if introduction else 0 :]
    explanation = _EXPLANATION.search(text)
    # Sentences may also be part of the code, in a string or a comment.
    if explanation and not any(mark in text[explanation.end() :] for mark in _MORE_CODE):
        code, ending = text[: explanation.start()], text[explanation.start() :]
        if not force and _is_beside_the_point(code, len(ending), ending, prompt):
            return None
        text = code
    return Snippet(text, "", is_fenced=False)


def _fenced(text: str, fences: list[Fence], prompt: str, force: bool) -> Snippet | None:
    programs = [fence for fence in fences if _is_program(fence)]
    # Beside a program, a shell block installs or runs it, and a nameless one is its output.
    named = [fence for fence in programs if fence.language]
    programs = [fence for fence in named if fence.language not in _SHELLS] or named or programs
    if not programs:
        return None
    code = "\n".join(_without_drafts_and_examples([_body(fence) for fence in programs]))
    prose_length = len(text) - sum(fence.end - fence.start for fence in fences)
    if not force and _is_beside_the_point(code, prose_length, text[fences[-1].end :], prompt):
        return None
    language = programs[0].language
    return Snippet(code, "python" if language in _PYTHON_NAMES else language, is_fenced=True)


def _without_drafts_and_examples(blocks: list[str]) -> list[str]:
    """Drop a block whose definitions come again later, or that only calls earlier ones."""
    if len(blocks) == 1:
        return blocks
    defined = [set(_DEFINITION.findall(block)) for block in blocks]
    last_block_of = {name: at for at, names in enumerate(defined) for name in names}
    kept = []
    for at, (block, names) in enumerate(zip(blocks, defined, strict=True)):
        is_draft = names and all(last_block_of[name] > at for name in names)
        is_example = not names and any(
            last_block_of.get(name, at) < at for name in _CALLED.findall(block)
        )
        if not is_draft and not is_example:
            kept.append(block)
    return kept


def _is_program(fence: Fence) -> bool:
    return fence.language not in _NOT_PROGRAMS and not fence.body.startswith(">>> ")


def _body(fence: Fence) -> str:
    body = fence.body.lstrip("\n").rstrip()
    return textwrap.dedent(body) if body.startswith((" ", "\t")) else body


def _is_beside_the_point(code: str, prose_length: int, ending: str, prompt: str) -> bool:
    """Whether the code is working, a quotation or an illustration, and the prose is the answer."""
    if not prose_length:
        return False
    ending = ending[-300:]
    if _BOXES_AN_ANSWER.search(ending) or code in prompt:
        return True
    asks_for_code, asks_for_words = _what_is_asked(prompt)
    return not asks_for_code and bool(
        prose_length > 600 + 4 * len(code)
        or (prose_length > 200 and asks_for_words)
        or _STATES_AN_ANSWER.search(ending)
        or _ENDS_IN_A_VALUE.search(ending.rpartition("\n")[2])
    )


# The responses of a batch are read one by one, with the same prompt.
@lru_cache(maxsize=1)
def _what_is_asked(prompt: str) -> tuple[bool, bool]:
    lower = prompt.lower()
    return bool(_ASKS_FOR_CODE.search(lower)), bool(_ASKS_FOR_WORDS.search(lower))
