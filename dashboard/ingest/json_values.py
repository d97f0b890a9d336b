"""Finds the records in JSON text: objects and arrays, one or several in a row, or JSON Lines.

Only one record is held at a time, and a broken one costs no other.
"""

import re
from collections.abc import Iterable, Iterator

from dashboard.common.errors import BadValue
from dashboard.ingest.items import Item, Malformed
from dashboard.ingest.json_text import GAP, JsonText

_GAP_WITH_EMPTY_ARRAYS = re.compile(rf"{GAP.pattern}(?:\[{GAP.pattern}\]{GAP.pattern})*+")


def read_json(chunks: Iterable[str], first_line: int = 1) -> Iterator[Item]:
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
