"""Reads what follows the marker that an owner has named."""

from diversity.finals.markers import Marker, Sign
from diversity.finals.phrases import read_whole
from diversity.finals.readers.base import HEAD, Final, Response, Rule
from diversity.finals.readers.marked import after_marker, final_at, first_line


def read(response: Response) -> Final | None:
    text, marker, question = response.text, response.owners_marker, response.question
    if not marker or marker not in text:
        return None
    start = text.rindex(marker) + len(marker)
    rest = text[start : start + HEAD]
    value = after_marker(rest, Sign.HEADED, question) or read_whole(first_line(rest), question)
    return value and final_at(value, Rule.OWNERS_MARKER, text, Marker(start, None, Sign.HEADED))
