"""One JSON object that holds its rows in a list, such as `{"records": [...]}` or a tool's log.

The list may be of any length, so the object is walked and only one row is held at a time.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from dashboard.common.errors import Unreadable
from dashboard.common.limits import REQUEST_BYTES
from dashboard.common.values import BAD_BYTE
from dashboard.ingest.cleaning import Fields, field_name
from dashboard.ingest.items import Malformed
from dashboard.transfer import names
from dashboard.transfer.rows import Row, Table

_LISTS = ("records", "rows", "data", "results", "samples", "items", "batches", "runs", "examples")
_OF_A_RECORD = ("phase_responses", "phases", "vendi_score", "choice", "choices", "status")
_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"[\s,:]*")
_LIST_OF_OBJECTS = re.compile(r"\[\s*\{")


def read(chunks: Iterator[str], whole: object) -> Table | None:
    """Return the table in the document, if it has one. `whole` is the parsed value, if small."""
    if isinstance(whole, dict) and _is_a_row(whole):
        return None
    walker, preamble = _Walker(chunks), Fields()
    try:
        is_found = walker.find_list(preamble)
    except Unreadable:
        return None
    if not is_found or _is_a_row(preamble):
        return None
    if isinstance(whole, dict):
        # What follows the list counts too, where it is at hand.
        inner = whole.get("results")
        preamble = whole | (inner if isinstance(inner, dict) else {})
    return Table("JSON", walker.rows(), preamble=preamble)


def _is_a_row(members: Fields) -> bool:
    # An Inspect log has a `status`, as a harness's result has.
    return "eval" not in members and any(
        field_name(key) in _OF_A_RECORD or names.is_prompt(key)
        for key in members
        if key != "prompts"
    )


class _Walker:
    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks, self._text, self._at, self._line = chunks, "", 0, 1
        self._depth = 0

    def find_list(self, preamble: Fields) -> bool:
        """Enter the object that is next, and stop inside its list of rows."""
        self._enter()
        while self._peek() == '"':
            key = self._value()[0]
            start = self._peek()
            if key in _LISTS and _LIST_OF_OBJECTS.match(self._text, self._at):
                self._enter()
                return True
            if key in _LISTS and start == "{" and self._depth == 1:
                if self.find_list(preamble):
                    return True
            else:
                preamble[key] = self._value()[0]
        self._leave()
        return False

    def rows(self) -> Iterator[Row]:
        while self._peek() != "]":
            line = self._line
            value, source = self._value()
            is_garbled = not source.isascii() and BAD_BYTE.search(source)
            error = Malformed("the text is not UTF-8; save it as UTF-8") if is_garbled else None
            yield Row(line, value, error)
        while self._depth:
            if self._peek() in ("]", "}"):
                self._leave()
            elif self._peek() in ("[", "{"):
                self._enter()
            else:
                self._value()
        if self._peek():
            raise Unreadable(f"more follows the JSON document, at line {self._line}")

    def _enter(self) -> None:
        self._peek()
        self._depth += 1
        self._advance(self._at + 1)

    def _leave(self) -> None:
        self._depth -= 1
        self._advance(self._at + 1)

    def _peek(self) -> str:
        """Pass over what separates values, and return what follows; "" at the end."""
        while True:
            has_more = len(self._text) - self._at > 4096 or self._take_more()
            space = _SPACE.match(self._text, self._at)
            assert space is not None
            self._advance(space.end())
            if len(self._text) - self._at > 4096 or not has_more:
                return self._text[self._at : self._at + 1]

    def _value(self) -> tuple[Any, str]:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                self._make_room(error)
            except (RecursionError, ValueError):
                cause = "is nested too deeply, or has a number with too many digits"
                raise Unreadable(f"the value at line {self._line} {cause}") from None
            else:
                source = self._text[self._at : end]
                self._advance(end)
                return value, source

    def _make_room(self, error: json.JSONDecodeError) -> None:
        """Read on if the error may only mean that the value is not all here yet."""
        held = len(self._text) - self._at
        if error.pos < len(self._text) - 16 and not error.msg.startswith("Unterminated"):
            line = self._line + self._text.count("\n", self._at, error.pos)
            raise Unreadable(f"not valid JSON at line {line}: {error.msg.removesuffix(' at')}")
        if held > REQUEST_BYTES:
            limit = f"{REQUEST_BYTES >> 20} MiB"
            raise Unreadable(f"the value at line {self._line} is past the limit of {limit}")
        if not self._take_more(held):
            raise Unreadable("the JSON document is cut off")

    def _take_more(self, wanted: int = 1) -> bool:
        parts = []
        for chunk in self._chunks:
            parts.append(chunk)
            wanted -= len(chunk)
            if wanted <= 0:
                break
        if parts:
            self._text, self._at = "".join([self._text[self._at :], *parts]), 0
        return bool(parts)

    def _advance(self, end: int) -> None:
        self._line += self._text.count("\n", self._at, end)
        self._at = end
