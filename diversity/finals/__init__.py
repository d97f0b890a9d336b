"""Reads the final answer of a response, tells which finals are equal, and grades them.

No answer is ever run, and the time taken grows at most in proportion to a text's length.
"""

import math

from diversity.finals.equality import are_equal
from diversity.finals.grouping import group_by_final_answer
from diversity.finals.phrases import read_whole
from diversity.finals.question import Question, question_of
from diversity.finals.readers import read_final
from diversity.finals.readers.base import Source
from diversity.finals.value import Kind, Value
from diversity.reasoning import split_reasoning

__all__ = ["final_answer", "group_by_final_answer", "is_correct", "same_answer"]


def final_answer(text: str, prompt: str = "", marker: str = "") -> str | None:
    """Return the final answer of a response in plain notation, or None if it states none.

    The prompt tells what is asked for and which options there are. `marker` is what the answer
    follows, where that is none of the usual ones.
    """
    final = read_final(split_reasoning(text).answer, question_of(prompt), marker)
    return final.value.shown if final else None


def states_final_answer(text: str, marker: str = "") -> bool:
    """Whether a text marks its final answer, or is nothing else. Broken-off working does not."""
    final = read_final(text, question_of(""), marker)
    if final is None or len(text.split()) == 1:
        return final is not None
    # Words that run to the very end may be the start of a sentence about the answer.
    breaks_off = final.value.kind is Kind.LABEL and text.lower().endswith(final.value.shown.lower())
    return final.source is not Source.PLAIN and not breaks_off


def same_answer(a: str, b: str, prompt: str = "") -> bool:
    """Whether two final answers are known to be equal, however they are written."""
    question = question_of(prompt)
    first, second = _value_of(a, question), _value_of(b, question)
    return bool(first and second and are_equal(first, second, question))


def is_correct(
    text: str, expected: object, prompt: str = "", marker: str = "", given: str | None = None
) -> bool | None:
    """Whether a response's final answer is the expected one, or one of a list of them.

    `given` is the final answer, if the sender has extracted it. The result is None when the
    response states no answer, or when its answer may be the right one in other words.
    """
    question = question_of(prompt)
    answers = expected if isinstance(expected, list | tuple) else [expected]
    right = [_value_of(answer, question) for answer in answers]
    value, is_marked = read_whole(given or "", question), True
    if not value and any(right):
        final = read_final(split_reasoning(text).answer, question, marker, expects_value=True)
        if final:
            value, is_marked = final.value, final.source is not Source.PLAIN
    if not value or not right:
        return None
    grades = [_grade(value, one, question, is_marked) if one else None for one in right]
    return True if any(grades) else None if None in grades else False


def _grade(value: Value, right: Value, question: Question, is_marked: bool) -> bool | None:
    equal = are_equal(value, right, question, marked=is_marked)
    # A right answer of another kind may be an option's number, or a number in words we lack.
    is_comparable = value.kind is right.kind or (right.kind, value.kind) == (
        Kind.OPTION,
        Kind.MATHS,
    )
    return equal if equal or is_comparable else None


def _value_of(answer: object, question: Question) -> Value | None:
    """Read a final answer, which may come with its marker or with its whole solution."""
    if isinstance(answer, int) and answer.bit_length() < 4000:
        answer = str(answer)
    elif isinstance(answer, float) and math.isfinite(answer):
        answer = repr(answer)
    if not isinstance(answer, str):
        return None
    final = read_final(answer, question)
    is_marked = final and final.source is Source.MARKED
    return final.value if final and is_marked else read_whole(answer, question)
