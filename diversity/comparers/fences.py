"""Markdown's fenced blocks, as models write them."""

import re
from typing import NamedTuple

_OPENING = re.compile(r"(`{3,}+|~{3,}+)[ \t]*+([\w+#-]*+)")


class Fence(NamedTuple):
    language: str
    """The name after the opening mark, in lower case, or an empty string."""
    body: str
    start: int
    end: int


def find_fences(text: str) -> list[Fence]:
    """Return the text's fenced blocks. One that is never closed runs to the end."""
    mark = "```" if "```" in text else "~~~"
    fences = []
    position = 0
    while opening := _OPENING.match(text, _find(text, mark, position)):
        closing = _find(text, opening[1], opening.end())
        line_end = text.find("\n", opening.end(), closing)
        if line_end < 0:  # The block is on one line, so a language is followed by a space.
            is_named = text.startswith((" ", "{"), opening.end()) and opening[2].islower()
            language = opening[2] if is_named else ""
            body = text[opening.end() if is_named else opening.end(1) : closing].strip()
        else:
            while closing < len(text) and not _ends_a_block(text, closing, len(opening[1])):
                closing = _find(text, opening[1], closing + len(opening[1]))
            language, body = opening[2].lower(), text[line_end + 1 : closing]
        position = min(closing + len(opening[1]), len(text))
        fences.append(Fence(language, body, opening.start(), position))
    return fences


def _find(text: str, mark: str, start: int) -> int:
    position = text.find(mark, start)
    return len(text) if position < 0 else position


def _ends_a_block(text: str, position: int, length: int) -> bool:
    """A mark in the middle of a line is part of the block, such as one inside a string."""
    after = text[position + length : position + length + 1]
    return text[position - 1] == "\n" or after in ("", "\n", "\r")
