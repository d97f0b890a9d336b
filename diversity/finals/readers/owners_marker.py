"""Reads what follows the marker that an owner has named."""

from diversity.finals.markers import Sign
from diversity.finals.phrases import read_whole
from diversity.finals.readers.base import HEAD, Final, Response, Source
from diversity.finals.readers.marked import after_marker, first_line


def read(response: Response) -> Final | None:
    text, marker, question = response.text, response.owners_marker, response.question
    if not marker or marker not in text:
        return None
    rest = text[text.rindex(marker) + len(marker) :][:HEAD]
    value = after_marker(rest, Sign.HEADED, question) or read_whole(first_line(rest), question)
    return Final(value, Source.GIVEN) if value else None
