"""The text that was taken as a response's answer, with a little of its line around it."""

from collections.abc import Sequence
from typing import NamedTuple

AROUND = 40
# Of a longer piece, such as a program, only the two ends are shown.
LONGEST = 120


class Taken(NamedTuple):
    rule: str
    before: str = ""
    text: str = ""
    after: str = ""


def taken_from(response: str, rule: str, span: Sequence[int] | None) -> Taken:
    if span is None:
        return Taken(rule)
    start, end = span
    text = " ".join(response[start:end].split())
    if len(text) > LONGEST:
        text = f"{text[: LONGEST // 2]} … {text[-LONGEST // 2 :]}"
    before = response[max(start - AROUND, 0) : start].rpartition("\n")[2]
    after = response[end : end + AROUND].partition("\n")[0]
    before = f"…{before}" if len(before) == AROUND else before
    return Taken(rule, before, text, f"{after}…" if len(after) == AROUND else after)
