"""Reads JSON text of any length, one bounded value at a time.

The standard library does the parsing. orjson, msgspec and ijson refuse or garble what harnesses
write: NaN, half of a surrogate pair and long integers. Nor can they go on after a broken record.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from dashboard.common import json_size
from dashboard.common.errors import BadValue
from dashboard.common.limits import REQUEST_BYTES, VALUES_A_RECORD
from dashboard.common.values import BAD_BYTE
from dashboard.ingest.cleaning import too_deep
from dashboard.ingest.items import CutOff, Item, Malformed, Oversized

# Files that were joined with `cat` have byte order marks in the middle.
GAP = re.compile(r"[\s,\ufeff\x1e\x1a]*+")

_GAP_WITH_EMPTY_ARRAYS = re.compile(rf"{GAP.pattern}(?:\[{GAP.pattern}\]{GAP.pattern})*+")
_DECODER = json.JSONDecoder()
_FIRST_WINDOW = 1 << 14
_LINE_END = re.compile(r"[\r\n]")
_INDENT = re.compile(r"[ \t]*")
_WORD = re.compile(r"[^,\]\r\n]+(?=[,\]])")


def read_json(chunks: Iterable[str], first_line: int = 1) -> Iterator[Item]:
    """Yield the records: objects and arrays, one or several in a row, or JSON Lines.

    Only one is held at a time, and a broken one costs no other.
    """
    text, in_array, is_broken = JsonText(chunks, first_line), False, False
    while character := text.peek(GAP if in_array else _GAP_WITH_EMPTY_ARRAYS):
        if character == ("]" if in_array else "["):
            in_array = not in_array
            text.step()
            continue
        try:
            item = text.item()
        except BadValue as error:
            is_broken = True
            yield Item(error=error.with_traceback(None), line=text.line)
            text.skip_broken_value(in_array=in_array)
        else:
            is_broken = item.error is not None
            yield item
    if in_array and not is_broken:
        yield Item(
            error=Malformed("the array is cut off: its closing ] is missing"), line=text.line
        )


class JsonText:
    """A position in the text."""

    def __init__(self, chunks: Iterable[str], first_line: int = 1) -> None:
        self._chunks, self._text, self._at, self._indent = iter(chunks), "", 0, 0
        self.line = first_line

    def peek(self, gap: re.Pattern[str] = GAP) -> str:
        """Pass over what separates values, and return the character that follows; "" at the end."""
        while self._fill(_FIRST_WINDOW):
            found = gap.match(self._text, self._at)
            assert found is not None
            self._advance(found.end())
            if self._at < len(self._text):
                return self._text[self._at]
        return ""

    def starts_with(self, pattern: re.Pattern[str]) -> bool:
        self.peek()
        self._fill(_FIRST_WINDOW)
        return bool(pattern.match(self._text, self._at))

    def step(self) -> None:
        """Pass the character that `peek` returned."""
        self._advance(self._at + 1)

    def value(self) -> Any:
        """Parse the next value. Raises BadValue, and stays at its start, if that cannot be done."""
        value, source = self._parse()
        self._advance(self._at + len(source))
        return value

    def item(self) -> Item:
        """Like `value`, for what may be a record."""
        value, source = self._parse()
        item = Item(value, line=self.line, most_values=json_size.most_values(source))
        if not source.isascii() and (byte := BAD_BYTE.search(source)):
            found = f"0x{ord(byte[0]) & 0xFF:02X}"
            item.error = Malformed(f"the byte {found} is not UTF-8; save the text as UTF-8")
        self._advance(self._at + len(source))
        return item

    def elements(self, closer: str = "]") -> Iterator[None]:
        """Enter the array that is next, and stop at each element for the caller to read it."""
        self.peek()
        self.step()
        while self.peek() != closer:
            yield None
        self.step()

    def members(self) -> Iterator[str]:
        """Enter the object that is next, and yield each key for the caller to read its value."""
        for _ in self.elements("}"):
            key = self.value()
            if not self.peek():
                raise self._malformed(CutOff, "Expecting ':' delimiter")
            if not isinstance(key, str) or self.peek() != ":":
                raise self._malformed(Malformed, "Expecting a name and a colon")
            self.step()
            yield key

    def skip_broken_value(self, *, in_array: bool) -> None:
        if length := self._length_on_this_line(in_array):
            self._advance(self._at + length)
            return
        # Deeper lines, and those that cannot start a record, belong to the broken value.
        indent = self._indent
        while self._skip_line() and (character := self.peek()):
            closes_array = character == "]" and in_array and self._indent < max(indent, 1)
            if closes_array or (self._indent <= indent and character not in '"}]'):
                return

    def _parse(self) -> tuple[Any, str]:
        """Parse within a window that grows, so that an error costs its record's size, not more."""
        self.peek()
        size = _FIRST_WINDOW
        while True:
            self._fill(size)
            window = self._text[self._at : self._at + size]
            if _holds_too_many_values(window):
                raise Oversized(json_size.too_many_values(f"the value at line {self.line}"))
            try:
                value, end = _DECODER.raw_decode(window)
            except json.JSONDecodeError as error:
                cause = error.msg.removesuffix(" at").removesuffix(" starting")
                is_at_end = error.pos >= len(window) - 16 or cause.startswith("Unterminated")
                # No token spans a line, so an error with a line end after it is final.
                if not is_at_end or _LINE_END.search(window, error.pos):
                    raise self._malformed(Malformed, cause, error.lineno) from None
                if len(window) < size:
                    raise self._malformed(CutOff, cause, error.lineno) from None
            except RecursionError:
                raise too_deep(None) from None
            except ValueError:
                raise BadValue(None, "a number has too many digits") from None
            else:
                return value, window[:end]
            if size > REQUEST_BYTES:
                limit = f"{REQUEST_BYTES >> 20} MiB"
                raise Oversized(f"the value at line {self.line} is past the limit of {limit}")
            size = min(size * 8, REQUEST_BYTES + 1)

    def _malformed(self, kind: type[Malformed], cause: str, line: int = 1) -> Malformed:
        return kind(f"not valid JSON at line {self.line + line - 1}: {cause}")

    def _length_on_this_line(self, in_array: bool) -> int | None:
        """Return the value's length, if its brackets balance before the line ends."""
        if self._text[self._at] not in "[{":
            word = _WORD.match(self._text, self._at)
            return len(word[0]) if word and in_array else None
        if length := json_size.extent(self._rest_of_line()).length:
            self._fill(length + 80)
            after = self._text[self._at + length : self._at + length + 80].lstrip(" \t,")[:1]
            return length if after in "{[]\r\n" else None
        return None

    def _rest_of_line(self) -> Iterator[str]:
        start, end = 0, 1 << 10
        while start <= REQUEST_BYTES:
            self._fill(end)
            piece = self._text[self._at + start : self._at + end]
            line = piece.partition("\n")[0].partition("\r")[0]
            yield from json_size.pieces(line)
            if len(line) < end - start:
                return
            start, end = end, end * 2

    def _skip_line(self) -> bool:
        while not (end := _LINE_END.search(self._text, self._at)):
            self._advance(len(self._text))
            if not self._fill(1):
                return False
        self._advance(end.start())
        return True

    def _advance(self, end: int) -> None:
        if (newline := self._text.rfind("\n", self._at, end)) >= 0:
            self.line += self._text.count("\n", self._at, end)
            indent = _INDENT.match(self._text, newline + 1)
            self._indent = len(indent[0]) if indent else 0
        self._at = end

    def _fill(self, size: int) -> bool:
        """Have `size` characters ahead if the input allows. Returns whether there is any."""
        missing, parts = size - (len(self._text) - self._at), []
        while missing > 0 and (chunk := next(self._chunks, None)) is not None:
            parts.append(chunk)
            missing -= len(chunk)
        if parts:
            self._text, self._at = "".join([self._text[self._at :], *parts]), 0
        return self._at < len(self._text)


def _holds_too_many_values(window: str) -> bool:
    if len(window) <= VALUES_A_RECORD or window[0] not in "[{":
        return False
    may_hold = json_size.most_values(window) > VALUES_A_RECORD
    return may_hold and json_size.extent(json_size.pieces(window)).values > VALUES_A_RECORD
