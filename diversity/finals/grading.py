"""Holds a response against the expected answer. It is right or wrong only where that is shown."""

import math
import re
from functools import lru_cache

from diversity.common.negation import NEGATION
from diversity.finals.equality import are_equal
from diversity.finals.labels import read_label
from diversity.finals.literals import as_literal
from diversity.finals.notation import plain
from diversity.finals.numbers import DIGITS
from diversity.finals.phrases import read_whole, tidied
from diversity.finals.quantities import MONTH, read_quantity
from diversity.finals.question import Question, stems
from diversity.finals.readers import read_final
from diversity.finals.readers.base import HEAD, Final, Rule
from diversity.finals.value import Kind, Value

_RANGE = re.compile(rf"(?:between |from )?({DIGITS}) ?(?:-|to|and) ?({DIGITS})( ?[^\d\s].*)?")
_NUMBER = re.compile(rf"(?:{DIGITS})(?: ?%| [a-z]+illion)?")
_DATE = re.compile(rf"(?:(?:\d\d? )?(?:{MONTH})(?: \d\d?)? ?,? )?([12]\d{{3}})")
_OPEN_TO_DOUBT = re.compile(r"\b(?:or|and|but|if|than|may|might|unlike|after|before)\b|[?;]|\. ")
_ONE_SENTENCE = 200
_MOST_OTHER_WORDS = 2
_MOST_NUMBERS = 60
_TELLING_DIGITS = 3


def value_of(answer: object, question: Question) -> Value | None:
    """Read a final answer, which may come with its marker or with its whole solution."""
    if isinstance(answer, int) and answer.bit_length() < 4000:
        answer = str(answer)
    elif isinstance(answer, float) and math.isfinite(answer):
        answer = repr(answer).removesuffix(".0")
    if not isinstance(answer, str):
        return None
    return (_read_and_keep if len(answer) < HEAD else _read)(answer, question)


def _read(answer: str, question: Question) -> Value | None:
    final = read_final(answer, question)
    return final.value if final and final.is_marked else read_whole(answer, question)


# Each response of a batch is held against the same answers.
_read_and_keep = lru_cache(maxsize=64)(_read)


def grade(text: str, final: Final | None, right: Value, question: Question) -> bool | None:
    if final is None:
        last_line = text.rstrip()[-HEAD:].rpartition("\n")[2]
        is_stated = read_label(tidied(last_line)).key == right.key
        return True if is_stated or _only_adds(right, text, question) else None
    value = final.value
    ours, theirs = _DATE.fullmatch(value.shown), _DATE.fullmatch(right.shown)
    if ours and theirs and value.kind is not right.kind:
        return False if ours[1] != theirs[1] else right.kind is Kind.MATHS or None
    if right.literal and final.is_marked:
        if as_literal(final.written) == right.literal:
            return True
        if not value.literal:
            # Without quotes, nobody can tell whether spaces and case were meant.
            return False if _letters(final.written) != _letters(right.literal) else None
    if value.amount and (bounds := _RANGE.fullmatch(right.shown)):
        return _is_in_range(value, bounds, question)
    equal = are_equal(value, right, question, b_is_expected=True)
    if equal is not False:
        return equal
    # A right answer of another kind may be an option's number, or a number in words we lack.
    if value.kind is not right.kind and (right.kind, value.kind) != (Kind.OPTION, Kind.MATHS):
        return None
    others = list(value.parts) if right.amount and "=" in value.shown else []
    if final.rule is Rule.CONCLUSION and right.amount:
        # We may have taken the wrong number. One of several digits is not reached by chance.
        is_telling = len(re.sub(r"\D", "", right.shown).strip("0")) >= _TELLING_DIGITS
        others += [*value.parts, *_new_numbers(text if is_telling else final.written, question)]
    is_there = any(are_equal(one, right, question, b_is_expected=True) for one in others)
    return None if is_there else False


def _only_adds(right: Value, text: str, question: Question) -> bool:
    """Whether a response is one plain sentence that adds the expected words to the question's."""
    name = str(right.key)
    if right.kind is not Kind.LABEL or len(text) > _ONE_SENTENCE or name in question.lower:
        return False
    words = str(read_label(tidied(text)).key)
    before, found, after = f" {words} ".partition(f" {name} ")
    if not found or NEGATION.search(words) or _OPEN_TO_DOUBT.search(text.lower()):
        return False
    new = stems(before + after) - question.words
    is_rival = any(word.lower()[:4] in new for word in re.findall(r"\b[A-Z]\w+", text))
    return len(new) <= _MOST_OTHER_WORDS and not is_rival and bool(stems(words) & question.words)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, re.sub(r"\\[nrt]", "", text).casefold()))


def _new_numbers(text: str, question: Question) -> list[Value]:
    numbers = dict.fromkeys(_NUMBER.findall(plain(f"{text[:HEAD]} {text[HEAD:][-HEAD:]}")))
    new = [one for one in numbers if one.replace(",", "") not in question.numbers]
    return list(filter(None, map(read_quantity, new[-_MOST_NUMBERS:])))


def _is_in_range(value: Value, bounds: re.Match[str], question: Question) -> bool | None:
    """Grade against "81-83 years". Without a unit, that might be a score or a span of years."""
    low, high = (read_quantity(bound + (bounds[3] or "")) for bound in bounds.group(1, 2))
    if not (value.amount and low and low.amount and high and high.amount):
        return None
    unit = low.amount.unit
    if value.amount.unit not in (None, unit):
        return None
    if low.amount.size <= value.amount.size <= high.amount.size:
        is_list = " and " in bounds[0] and not bounds[0].startswith("between")
        return True if unit and not is_list else None
    is_outside = all(are_equal(value, bound, question) is False for bound in (low, high))
    return False if is_outside else None
