"""One text as a page shows it: formatted or as typed, whole or only its two ends.

The renderers are imported when first needed, so that ingest and commands never load them.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from dashboard.pages.answer_display.time_budget import TimeBudget, TooHard
from diversity.comparers.code.syntaxes import guess_language

LONGEST_FORMATTED = 250_000
# Of a text that is longer than its room, this much of each end is shown at most.
START, END = 1_400, 600
# A line takes the room of at least this many characters.
SHORTEST_LINE = 40

_PROGRAM = re.compile(
    r"\s*+(?:def \w++\(|class \w++[(:]|import [\w.]++\n|from \S++ import |#include)"
)
_LATEX = re.compile(r"\\[a-z]{2}|\^\{")
_FENCE = re.compile(r"```|~~~")
# So much of its line is shown on each side of the text that was taken as the answer.
AROUND = 40
# Of a longer piece, such as a program, only the two ends are shown.
LONGEST_TAKEN = 120


@dataclass
class Passage:
    text: str
    # Where the whole text is fetched from.
    url: str
    time_budget: TimeBudget
    # The longest text that is shown whole; None for any.
    room: int | None
    is_typed: bool = False
    # Whether a text without fences is known to be a program.
    is_code: bool = False

    @property
    def is_cut(self) -> bool:
        return self.room is not None and self._size > self.room

    @property
    def length_shown(self) -> int:
        return START + END if self.is_cut else self._size

    @cached_property
    def start(self) -> SafeString:
        if not self.is_cut:
            return self._html(self._source)
        length = min(START, (self.room or 0) // 4)
        start = "\n".join(self._source[:length].split("\n")[: length // SHORTEST_LINE])
        return self._html(start[: _last_break(start)])

    @cached_property
    def end(self) -> SafeString:
        """The end of a text that is cut, since that is where its conclusion stands."""
        length, source = min(END, (self.room or 0) // 2), self._source.rstrip()
        end = "\n".join(source[-length:].split("\n")[-length // SHORTEST_LINE :])
        end = end[_first_break(end) :]
        starts_in_a_fence = len(_FENCE.findall(source.removesuffix(end))) % 2
        return _as_typed(end) if starts_in_a_fence else self._html(end)

    @cached_property
    def _size(self) -> int:
        return max(len(self.text), SHORTEST_LINE * self._source.count("\n"))

    @cached_property
    def _json(self) -> str | None:
        from dashboard.pages.answer_display.programs import indented_json

        is_worth_it = not self.is_typed and len(self.text) <= LONGEST_FORMATTED
        return indented_json(self.text) if is_worth_it else None

    @property
    def _source(self) -> str:
        return self._json or self.text

    @cached_property
    def _language(self) -> str:
        """The language of a text that is one program or JSON value from end to end."""
        if self._json:
            return "json"
        if _FENCE.search(self.text) or not (self.is_code or _PROGRAM.match(self.text)):
            return ""
        return guess_language(self.text[:START], "", True) or "python"

    def _html(self, piece: str) -> SafeString:
        if self.is_typed or len(piece) > LONGEST_FORMATTED:
            return _as_typed(piece)
        from dashboard.pages.answer_display import markdown, programs

        if self._language:
            return mark_safe(
                programs.highlighted(piece.strip("\n"), self._language, self.time_budget)
            )
        with suppress(TooHard):
            return mark_safe(
                f'<div class="prose">{markdown.to_html(piece, self.time_budget)}</div>'
            )
        return _as_typed(piece)


def final_answer(text: str) -> str:
    """Draw a final answer that is a formula. Any other is returned as plain text."""
    if not _LATEX.search(text):
        return text
    from dashboard.pages.answer_display.maths import to_mathml

    drawn = to_mathml(text)
    return mark_safe(drawn) if drawn else text


def _as_typed(text: str) -> SafeString:
    return format_html('<div class="text typed" dir="auto">{}</div>', text)


def _last_break(text: str) -> int:
    """Find where to cut: at a line's end if one is near, else between words."""
    places = (text.rfind(mark, len(text) // 2) for mark in ("\n\n", "\n", " "))
    return next((place for place in places if place > 0), len(text))


def _first_break(text: str) -> int:
    places = (text.find(mark, 0, len(text) // 2) for mark in ("\n\n", "\n", " "))
    return next((place + 1 for place in places if place >= 0), 0)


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
    if len(text) > LONGEST_TAKEN:
        text = f"{text[: LONGEST_TAKEN // 2]} … {text[-LONGEST_TAKEN // 2 :]}"
    before = response[max(start - AROUND, 0) : start].rpartition("\n")[2]
    after = response[end : end + AROUND].partition("\n")[0]
    before = f"…{before}" if len(before) == AROUND else before
    return Taken(rule, before, text, f"{after}…" if len(after) == AROUND else after)
