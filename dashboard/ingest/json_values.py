"""Finds the records in JSON text: objects and arrays, one or several in a row, or JSON Lines.

Only one record is held at a time, and a broken one costs no other.
"""

import json
import re
from collections.abc import Iterable, Iterator

from dashboard.common.errors import BadValue
from dashboard.common.limits import REQUEST_BYTES
from dashboard.common.values import BAD_BYTE
from dashboard.ingest.cleaning import too_deep
from dashboard.ingest.items import Item, Malformed

_DECODER = json.JSONDecoder()
_FIRST_WINDOW = 1 << 14
# Files that were joined with `cat` have byte order marks in the middle.
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff\x1e\x1a]*")
_LINE_END = re.compile(r"[\r\n]")
_INDENT = re.compile(r"[ \t]*")
_STRUCTURE = re.compile(r'"(?:[^"\\\r\n]++|\\.)*+"|[\[{]++|[\]}]++|["\r\n]')


def read_json(chunks: Iterable[str], first_line: int = 1) -> Iterator[Item]:
    return _Scanner(iter(chunks), first_line).items()


class _Scanner:
    def __init__(self, chunks: Iterator[str], first_line: int) -> None:
        self.chunks = chunks
        self.text = ""
        self.at = 0
        self.line = first_line
        self.indent = 0
        self.in_array = False

    def items(self) -> Iterator[Item]:
        last = Item()
        while character := self._next_character():
            if character == ("]" if self.in_array else "["):
                self.in_array = not self.in_array
                self._advance(self.at + 1)
            else:
                last = self._value()
                yield last
        if self.in_array and last.error is None:
            cut = Malformed("the array is cut off: its closing ] is missing")
            yield Item(error=cut, line=self.line)

    def _value(self) -> Item:
        item = Item(line=self.line)
        try:
            item.value, source = self._parse()
        except BadValue as error:
            item.error = error
            self._skip_broken_value()
            return item
        if not source.isascii() and (byte := BAD_BYTE.search(source)):
            found = f"0x{ord(byte[0]) & 0xFF:02X}"
            item.error = Malformed(f"the byte {found} is not UTF-8; save the text as UTF-8")
        self._advance(self.at + len(source))
        return item

    def _parse(self) -> tuple[object, str]:
        """Parse within a window that grows, so that an error costs its record's size, not more."""
        size = _FIRST_WINDOW
        while True:
            self._fill(size)
            window = self.text[self.at : self.at + size]
            try:
                value, end = _DECODER.raw_decode(window)
            except json.JSONDecodeError as error:
                # No token spans a line, so an error with a line end after it is final.
                if len(window) < size or _LINE_END.search(window, error.pos):
                    raise self._malformed(error) from None
                if error.pos < size - 16 and not error.msg.startswith("Unterminated"):
                    raise self._malformed(error) from None
            except RecursionError:
                raise too_deep(None) from None
            except ValueError:
                raise BadValue(None, "a number has too many digits") from None
            else:
                return value, window[:end]
            if size > REQUEST_BYTES:
                raise BadValue(None, f"the record is past the limit of {REQUEST_BYTES >> 20} MiB")
            size = min(size * 8, REQUEST_BYTES + 1)

    def _malformed(self, error: json.JSONDecodeError) -> Malformed:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        return Malformed(f"not valid JSON at line {self.line + error.lineno - 1}: {cause}")

    def _skip_broken_value(self) -> None:
        if (end := self._end_on_this_line()) is not None:
            self._advance(end)
            return
        # Deeper lines, and those that cannot start a record, belong to the broken value.
        indent = self.indent
        while self._skip_line() and (character := self._next_character()):
            closes_array = character == "]" and self.in_array and self.indent < max(indent, 1)
            if closes_array or (self.indent <= indent and character not in '"}]'):
                return

    def _end_on_this_line(self) -> int | None:
        """Return where the value's brackets balance, if they do before the line ends."""
        if self.text[self.at] not in "[{":
            word = re.compile(r"[^,\]\r\n]+(?=[,\]])").match(self.text, self.at)
            return word.end() if word and self.in_array else None
        self._fill(1 << 20)
        depth = 0
        for token in _STRUCTURE.finditer(self.text, self.at):
            first, length = token[0][0], len(token[0])
            if first in "]}" and length >= depth:
                end = token.start() + depth
                after = self.text[end : end + 80].lstrip(" \t,")[:1]
                return end if after in "{[]\r\n" else None
            if length == 1 and first in '"\r\n':
                break
            depth += length if first in "[{" else -length if first in "]}" else 0
        return None

    def _skip_line(self) -> bool:
        while not (end := _LINE_END.search(self.text, self.at)):
            self._advance(len(self.text))
            if not self._fill(1):
                return False
        self._advance(end.start())
        return True

    def _next_character(self) -> str:
        """Pass over what separates values, and return what follows; "" at the end."""
        while self._fill(_FIRST_WINDOW):
            gap = _BETWEEN_VALUES.match(self.text, self.at)
            assert gap is not None
            self._advance(gap.end())
            if self.at < len(self.text):
                return self.text[self.at]
        return ""

    def _advance(self, end: int) -> None:
        if (newline := self.text.rfind("\n", self.at, end)) >= 0:
            self.line += self.text.count("\n", self.at, end)
            indent = _INDENT.match(self.text, newline + 1)
            self.indent = len(indent[0]) if indent else 0
        self.at = end

    def _fill(self, size: int) -> bool:
        """Have `size` characters ahead if the input allows. Returns whether there is any."""
        missing, parts = size - (len(self.text) - self.at), []
        while missing > 0 and (chunk := next(self.chunks, None)) is not None:
            parts.append(chunk)
            missing -= len(chunk)
        if parts:
            self.text, self.at = "".join([self.text[self.at :], *parts]), 0
        return self.at < len(self.text)
