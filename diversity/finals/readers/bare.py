"""Reads a response that is nothing but an answer, or whose last line is a number, yes or no."""

import re

from diversity.finals.labels import read_label, read_reply, word_count
from diversity.finals.literals import literal_of
from diversity.finals.moments import read_moment
from diversity.finals.numbers import IN_WORDS, with_decimal_points
from diversity.finals.phrases import read_phrase, read_whole, tidied
from diversity.finals.question import Question
from diversity.finals.readers.base import HEAD, MOST_BARE_WORDS, Final, Response, Rule
from diversity.finals.value import Value

_LONGEST_BARE = 120
_NOT_A_YEAR = re.compile(r"(?!(?:1\d|20)\d\d$)-?\d+(?:[.,/]\d+)*")
_SENTENCE = re.compile(rf"(?!{IN_WORDS})(?:I |[^\W\d]{{2}})[^=]*$", re.IGNORECASE)


def read(response: Response) -> Final | None:
    if not response.may_state_answer or response.working_ends_at:
        return None
    text, question = response.prose, response.question
    is_literal = text.startswith("'") and literal_of(text)
    value = (
        read_whole(text, question) if is_literal else _bare(text, question, response.expects_value)
    )
    is_whole = text.startswith(("$$", "\\["))
    return value and Final(value, Rule.BARE, text if is_whole else text.rpartition("\n")[2])


def _bare(text: str, question: Question, expects_value: bool) -> Value | None:
    if len(text) > _LONGEST_BARE or ("\n" in text and not text.startswith(("$$", "\\["))):
        line = text[text.rfind("\n") + 1 :]
        if len(line) > 16:
            return None
        line = line.strip("*. ")
        is_number = _NOT_A_YEAR.fullmatch(line) or (expects_value and line.isdecimal())
        ends_working = is_number and re.search(r"\d.*\n", text[-HEAD:])
        value = read_phrase(line, question) if ends_working else read_reply(line)
        return value if value and not question.is_open else None
    if question.options and "，" in text and not text.replace("，", "").isascii():
        return None  # A Chinese sentence may open with an option that it goes on to reject.
    if text.count(" ") >= MOST_BARE_WORDS and _SENTENCE.match(text):
        return read_moment(text.removesuffix("."))
    bare = tidied(with_decimal_points(text, question.text[-200:]))
    value = read_phrase(bare, question, allow_nouns=question.asks_for_quantity) if bare else None
    if value or not bare or word_count(bare) > MOST_BARE_WORDS:
        return value
    is_term = not re.search(r"[!?<>=^{}()\[\];\\_]|\d [a-z]+ ", text) and any(
        map(str.isalpha, bare)
    )
    has_number = question.asks_for_quantity and any(map(str.isdigit, bare))
    label = read_label(bare) if is_term and not has_number else None
    return read_reply(bare.partition(",")[0]) or label
