"""Holds a response against the expected answer. It is right or wrong only where that is shown."""

import math
import re
from functools import lru_cache

from diversity.common.negation import NEGATION
from diversity.finals.equality import are_equal
from diversity.finals.labels import read_label
from diversity.finals.literals import as_literal
from diversity.finals.moments import YEAR
from diversity.finals.notation import plain
from diversity.finals.numbers import DIGITS
from diversity.finals.phrases import read_whole, tidied
from diversity.finals.quantities import read_quantity
from diversity.finals.question import Question, stems
from diversity.finals.readers import read_final
from diversity.finals.readers.base import HEAD, Final, Rule
from diversity.finals.units import SHARE, is_money
from diversity.finals.value import Kind, Value

_RANGE = re.compile(rf"(?:between |from )?({DIGITS}) ?(?:-|to|and) ?({DIGITS})( ?[^\d\s].*)?")
_NUMBER = re.compile(rf"(?:{DIGITS})(?: ?%| [a-z]+illion)?")
_WORD = re.compile(r"(?<![\w ])-\d+|[\w+#]+")
_OPEN_TO_DOUBT = re.compile(
    r"\b(?:or|and|but|if|than|may(?! \d)|might|unlike|after|before|while|whereas|(?:al)?though"
    r"|near|once|former(?:ly)?|often|mistaken(?:ly)?)\b|[?;]|\w\w\. "
)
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
    found = _grade_final(text, final, right, question) if final else None
    if found is not None or right.literal or (final and final.is_marked and final.value.amount):
        return found
    if final and final.is_marked:
        return _spells(final.written, right) or None
    last_line = text.rstrip()[-HEAD:].rpartition("\n")[2]
    return _spells(last_line, right) or _only_adds(right, text, question) or None


def _grade_final(text: str, final: Final, right: Value, question: Question) -> bool | None:
    value = final.value
    if right.literal and final.is_marked:
        if as_literal(final.written) == right.literal:
            return True
        if not value.literal:
            # Without quotes, nobody can tell whether spaces and case were meant.
            return False if _letters(final.written) != _letters(right.literal) else None
    may_be_range = right.kind is not Kind.DATE and (right.is_as_written or not right.amount)
    if value.amount and may_be_range and (bounds := _RANGE.fullmatch(right.shown)):
        return _is_in_range(value, bounds, question)
    equal = are_equal(value, right, question, b_is_expected=True)
    if equal is not False:
        return equal
    others = list(value.parts) if right.amount and "=" in value.shown else []
    if final.rule is Rule.CONCLUSION and right.amount:
        if _has_measure(right) and not _has_measure(value):
            return None  # The sentence may go on with a unit that we do not know.
        unsigned = read_quantity(right.shown.replace("-", "", 1)) if right.amount.size < 0 else None
        if unsigned and are_equal(value, unsigned, question, b_is_expected=True) is not False:
            return None  # Words such as "loss" or "lower" may stand for the sign.
        # We may have taken the wrong number. One of several digits is not reached by chance.
        is_telling = len(re.sub(r"\D", "", right.shown).strip("0")) >= _TELLING_DIGITS
        others += [*value.parts, *_new_numbers(text if is_telling else final.written, question)]
    is_there = any(are_equal(one, right, question, b_is_expected=True) for one in others)
    return None if is_there else False


def _spells(text: str, right: Value) -> bool:
    """Whether a text has the expected words and no others, whatever stands between them."""
    if right.kind is not Kind.LABEL:
        return False
    ours, theirs = (_WORD.findall(one) for one in (tidied(text), right.shown))
    is_same = ours in (theirs, [word.lower() for word in theirs]) and len(theirs) > 1
    return is_same or read_label(tidied(text)).key == right.key


def _only_adds(right: Value, text: str, question: Question) -> bool:
    """Whether one plain sentence adds the expected words, and little else, to the question."""
    name = right.shown if right.kind is not Kind.LABEL else str(right.key)
    is_term = right.kind in (Kind.LABEL, Kind.DATE) or YEAR.fullmatch(name)
    if not is_term or len(text) > _ONE_SENTENCE or name.lower() in question.lower:
        return False
    words = r"\W{1,3}".join(map(re.escape, _WORD.findall(name)))
    found = re.search(rf"(?<![\w-]){words}(?![\w'-])", text, re.IGNORECASE)
    if not found or NEGATION.search(text.lower()) or _OPEN_TO_DOUBT.search(text.lower()):
        return False
    before, after = text[: found.start()], text[found.end() :]
    others = stems(f"{before} {after}".lower())
    if right.kind is not Kind.LABEL:
        has_rival = bool(set(YEAR.findall(before + after)) - question.numbers)
    else:
        # A guinea pig is no pig, and any other name may be the one that is meant.
        beside = re.findall(r"[\w-]+(?= $)", before) + re.findall(r"^ (\w+)\W*$", after)
        names = re.findall(r"\b[A-Z]\w+", before + " " + after)
        is_named = stems(" ".join(beside + names).lower()) - question.words
        has_rival = bool(is_named) or len(others - question.words) > _MOST_OTHER_WORDS
    return not has_rival and bool(others & question.words)


def _has_measure(value: Value) -> bool:
    unit = value.amount and value.amount.unit
    return bool(unit and unit != SHARE and not is_money(unit))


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
