"""Finds a response's final answer. The first reader that finds one decides."""

from importlib import import_module

from diversity.finals.phrases import read_whole
from diversity.finals.question import Question
from diversity.finals.readers.base import Final, Reader, Response, Rule

READERS: list[Reader] = [
    import_module(f"{__name__}.{name}").read for name in ("marked", "bare", "conclusion")
]


def read_given(answer: str | None, question: Question) -> Final | None:
    """Read the final answer that a sender extracted."""
    if answer and (value := read_whole(answer, question)):
        return Final(value, Rule.SENDER, answer)
    return None


def read_final(
    text: str, question: Question, marker: str = "", *, expects_value: bool = False
) -> Final | None:
    """Return the final answer of a text whose reasoning has been set aside."""
    response = Response(text, question, marker, expects_value)
    for read in READERS:
        if final := read(response):
            return final
    return None
