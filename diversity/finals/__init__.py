"""Reads the final answer of a response, tells which finals are equal, and grades them.

No answer is ever run, and the time taken grows at most in proportion to a text's length.
"""

from diversity.finals.equality import are_equal
from diversity.finals.grading import grade, value_of
from diversity.finals.grouping import group_by_final_answer
from diversity.finals.question import question_of
from diversity.finals.readers import read_final, read_given
from diversity.finals.value import Kind
from diversity.reasoning import split_reasoning

__all__ = ["final_answer", "group_by_final_answer", "is_correct", "same_answer"]


def final_answer(text: str, prompt: str = "", marker: str = "") -> str | None:
    """Return the final answer of a response in plain notation, or None if it states none.

    The prompt tells what is asked for and which options there are. `marker` is what the answer
    follows, where that is none of the usual ones.
    """
    final = read_final(split_reasoning(text, prompt).answer, question_of(prompt), marker)
    return final.value.shown if final else None


def states_final_answer(text: str, marker: str = "") -> bool:
    """Whether a text marks its final answer, or is nothing else. Broken-off working does not."""
    final = read_final(text, question_of(""), marker)
    if final is None or len(text.split()) == 1:
        return final is not None
    # Words that run to the very end may be the start of a sentence about the answer.
    breaks_off = final.value.kind is Kind.LABEL and text.lower().endswith(final.value.shown.lower())
    return final.is_marked and not breaks_off


def same_answer(a: str, b: str, prompt: str = "") -> bool:
    """Whether two final answers are known to be equal, however they are written."""
    question = question_of(prompt)
    first, second = value_of(a, question), value_of(b, question)
    return bool(first and second and are_equal(first, second, question))


def is_correct(
    text: str, expected: object, prompt: str = "", marker: str = "", given: str | None = None
) -> bool | None:
    """Whether a response's final answer is the expected one, or one of a list of them.

    `given` is the final answer, if the sender has extracted it. The result is None unless the
    answer is shown to be right or to be wrong.
    """
    # The comparer of JSON compares its fields by this package, so it cannot be imported first.
    from diversity.comparers.structure.grading import answer_field

    question, text = question_of(prompt), split_reasoning(text, prompt).answer
    answers = expected if isinstance(expected, list | tuple) else [expected]
    right = [value_of(answer, question) for answer in answers]
    if not any(right):
        return None
    if given is None and not marker and not any(one.shown[0] == "{" for one in right if one):
        given = answer_field(text)
    final = read_given(given, question) or read_final(text, question, marker, expects_value=True)
    if len(answers) > 1 and all(right):
        # The sender may have meant the parts of one answer, such as the options to select.
        whole = value_of(", ".join(one.shown for one in right if one), question)
        if final and whole and are_equal(final.value, whole, question):
            return True
    grades = [grade(text, final, one, question) if one else None for one in right]
    return True if any(grades) else None if None in grades else False
