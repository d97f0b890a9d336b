"""Finds a response's final answer. The first reader that finds one decides."""

from diversity.finals.question import Question
from diversity.finals.readers import bare, conclusion, marked, owners_marker
from diversity.finals.readers.base import Final, Reader, Response

READERS: dict[str, Reader] = {
    "owner's marker": owners_marker.read,
    "marker": marked.read,
    "bare answer": bare.read,
    "conclusion": conclusion.read,
}


def read_final(
    text: str, question: Question, marker: str = "", *, expects_value: bool = False
) -> Final | None:
    """Return the final answer of a text whose reasoning has been set aside."""
    response = Response(text, question, marker, expects_value)
    for rule, read in READERS.items():
        if final := read(response):
            start = text.rfind(final.value.shown)
            span = (start, start + len(final.value.shown)) if start >= 0 else None
            return final._replace(rule=rule, span=span)
    return None
