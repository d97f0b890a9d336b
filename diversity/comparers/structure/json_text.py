"""Finds the JSON that a response gives as its answer."""

import json
import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

from diversity.comparers.fences import find_fences

SHORT_PROSE = 300
"""JSON with more characters than this on both sides is an example in an essay, not the answer."""
_LONGEST_NUMBER = 400
_JSON_FENCES = {"", "json", "jsonc", "json5", "jsonl", "tool_call", "tool_code", "tool", "text"}

_CALLS = '\n[{"name"'
_OBJECT = re.compile(r"""\{\s*+(?:"|'[^'\n]{1,80}+'\s*+:|//)|\[(?:(?<=\n.)|(?<=: .))\s*+\"""")
_CALL_OUTSIDE = re.compile(r"<function=([\w.-]++)>\s*+$|Action: *+([\w.-]++)\s++Action Input:\s*+$")
_LINE_OF_CODE = re.compile(
    r"(?m)^[ \t]*+(?:def |class |import |from \S++ import |>>> |function |const |let |var "
    r"|for .{0,200}\bin\b|if |curl |SELECT |INSERT |#include|// )|^[ \t]++#|\"\"\""
)
_SLIPS = re.compile(
    r"""(?P<double>"(?:[^"\\]++|\\.)*+"?)|'(?P<single>(?:[^'\\]++|\\.)*+)'?"""
    r"|//[^\n]*+|,(?=\s*+[\]}])|\b(?:True|False|None)\b",
    re.DOTALL,
)
_ESCAPE = re.compile(r"""(\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4}))|\\'|\\|\"""")
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}


def _number(spelling: str) -> Decimal:
    if len(spelling) > _LONGEST_NUMBER or len(spelling.lower().partition("e")[2]) > 5:
        raise ValueError("the number is too long")
    return Decimal(spelling)


_DECODER = json.JSONDecoder(
    parse_float=_number, parse_int=_number, parse_constant=str, strict=False
)


def decode(text: str) -> Any:
    """Return the object or array that is the whole text, or None. Numbers are `Decimal`s."""
    text = text.removeprefix("\ufeff").strip()
    if text.startswith(('"{', '"[')) and text.endswith(('}"', ']"')):
        with suppress(ValueError):
            text = _DECODER.decode(text)  # It was encoded twice.
    if not text.startswith(("{", "[")) or not text.endswith(("}", "]")):
        return None
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError):
        pass
    try:
        return _DECODER.decode(_mend(text))
    except (ValueError, RecursionError):
        return None


def may_hold_json(text: str) -> bool:
    """A first look, which is quick to pass over prose and LaTeX."""
    return ("{" in text or "[" in text) and (
        '"' in text or "`" in text or text.lstrip()[0] in "[{\ufeff" or "':" in text
    )


def find_json(text: str, anywhere: bool = False) -> Any:
    """Return the response's object or array, a list of them if it has several, or None."""
    whole = decode(text)
    if whole is not None:
        return whole
    calls = decode(text[text.find(_CALLS) :]) if _CALLS in text else None
    if calls:  # Whatever a model says before its tool calls, they are its answer.
        return calls
    fences = find_fences(text)
    if not anywhere and any(fence.language not in _JSON_FENCES for fence in fences):
        return None  # The JSON is the input or the output of a program.
    values = [decode(fence.body) for fence in fences]
    if values and None not in values:
        before, after = fences[0].start, len(text) - fences[-1].end
    else:
        values, before, after = _among_prose(text, anywhere)
    if not values or (min(before, after) > SHORT_PROSE and not anywhere):
        return None
    return values[0] if len(values) == 1 else values


def _among_prose(text: str, anywhere: bool) -> tuple[list[Any], int, int]:
    """Return the objects in a text, and the lengths of what comes before and after them."""
    values: list[Any] = []
    before = end = 0
    is_mended = False
    while found := _OBJECT.search(text, end):
        lead = text[end : found.start()].rstrip()
        start = end + len(lead) - 1 if lead.endswith("[") else found.start()
        lead = text[end:start]
        try:
            value, value_end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            if is_mended:
                return [], 0, 0  # What is inside broken JSON is not the answer.
            text, is_mended = text[:start] + _mend(text[start:]), True
            continue
        if not anywhere and _is_in_code(lead, text[value_end : value_end + 1]):
            return [], 0, 0
        call = _CALL_OUTSIDE.search(lead[-120:])
        before = before if values else start
        values.append({"name": call[1] or call[2], "arguments": value} if call else value)
        end = value_end
    return values, before, len(text) - end


def _is_in_code(lead: str, next_character: str) -> bool:
    if _LINE_OF_CODE.search(lead):
        return True
    ending = lead.rstrip()
    return ending.endswith(("=", "(", "[", "{", '":', "return", "yield", " -d '")) or (
        next_character in (")", ";", "[", "]", "}", "'")
    )


def _mend(text: str) -> str:
    """Mend models' usual slips: Python's spelling, comments, a last comma, LaTeX's backslashes."""
    return _SLIPS.sub(_mend_slip, text)


def _mend_slip(slip: re.Match[str]) -> str:
    if slip.lastgroup is None:
        return _PYTHON_WORDS.get(slip[0], "")
    content = slip["single"] if slip.lastgroup == "single" else slip[0][1:].removesuffix('"')
    return '"' + _ESCAPE.sub(_mend_escape, content) + '"'


def _mend_escape(escape: re.Match[str]) -> str:
    return escape[1] or ("'" if escape[0] == "\\'" else "\\" + escape[0])
