"""Tells whether two final answers are equal, are different, or cannot be shown to be either."""

import re

from diversity.finals.amounts import compare_amounts
from diversity.finals.labels import read_label, surely_differ
from diversity.finals.question import Question
from diversity.finals.units import is_money
from diversity.finals.value import Amount, Kind, Value

_DIGITS = re.compile(r"\d+")
# A letter after a number may be a unit or a scale, and a time of day may be a ratio.
_MAY_BE_AMOUNT = re.compile(r"\d [^\W\d]|^[\d.,]+[^\W\d]$|:")
_LIST_OF_NUMBERS = re.compile(r"[-\d./ ]+(?:[,;][-\d./ ]+)+")
# Multiplying by a variable, or squaring, gives an equation of the same curve.
_NOT_POLYNOMIAL = re.compile(r"/\(?\d*[A-Za-z]|√\(?\d*[A-Za-z]|[a-z]{3}|ln|\^\(?[-a-z]|\|")


def are_equal(
    a: Value, b: Value, question: Question, *, b_is_expected: bool = False
) -> bool | None:
    """Return True or False where that is shown, and None otherwise."""
    if a.literal and b.literal:
        return a.literal == b.literal
    if a.amount and b.amount:
        if a.amount.sense and b.amount.sense and a.amount.sense != b.amount.sense:
            return False
        if _is_unknown_unit(a.amount, b.amount) or _is_unknown_unit(b.amount, a.amount):
            return None
    if a.key == b.key or a.key in b.also or b.key in a.also:
        return None if a.parts and _may_be_out_of_order(a, b, question) else True
    if a.amount and b.amount and not (a.is_as_written or b.is_as_written):
        return compare_amounts(a.amount, b.amount, question.scale, b_is_expected=b_is_expected)
    if a.kind is b.kind is Kind.MATHS:
        return _compare_maths(a, b, question)
    if a.kind is b.kind is Kind.LABEL:
        return False if surely_differ(a, b, question.lower, question.asks_for_order) else None
    return False if a.kind is b.kind or _kinds_differ(a, b, question) else None


def _is_unknown_unit(a: Amount, b: Amount) -> bool:
    return bool(a.noun and b.unit and not is_money(b.unit))


def _may_be_out_of_order(a: Value, b: Value, question: Question) -> bool:
    """`1, 2` is `2, 1` if these are all the solutions, but not if they answer two questions."""
    are_bare = all(_LIST_OF_NUMBERS.fullmatch(one.shown) for one in (a, b))
    is_reordered = [part.key for part in a.parts] != [part.key for part in b.parts]
    return are_bare and is_reordered and not question.asks_for_all


def _compare_maths(a: Value, b: Value, question: Question) -> bool | None:
    if a.is_as_written or b.is_as_written:
        if a.amount and b.amount:
            return None if abs(a.amount.size - b.amount.size) <= abs(a.amount.size) / 1e3 else False
        return False if _DIGITS.sub("0", a.shown) == _DIGITS.sub("0", b.shown) else None
    if a.equation and b.equation:
        is_plain = not _NOT_POLYNOMIAL.search(f"{a.shown} {b.shown}")
        is_plain = is_plain and (a.symbols == b.symbols or (a.symbols | b.symbols) <= set("xyz"))
        return a.equation == b.equation or (False if is_plain else None)
    for whole, other in (a, b), (b, a):
        if whole.key == whole.equation:
            return _compare_right_side(whole, other, question)
    if a.parts and b.parts:
        return None if _may_pair_off(a.parts, b.parts, question) else False
    if a.symbols and b.symbols:
        # Other letters may name the same things, and √(x^2) is x wherever x is positive.
        agree_if_positive = str(a.key).split(";")[:2] == str(b.key).split(";")[:2]
        return None if agree_if_positive or (a.symbols ^ b.symbols) - {"∞"} else False
    if a.parts or b.parts:
        # `3i+4j` may be the vector (3, 4), and `9.8 ± 0.1` a measurement of 9.8.
        return None if (a.symbols | b.symbols) - {"∞"} or "±" in a.shown + b.shown else False
    is_open = any("log" in one.symbols or _MAY_BE_AMOUNT.search(one.shown) for one in (a, b))
    return None if is_open and (a.amount or b.amount) else False


def _compare_right_side(equation: Value, other: Value, question: Question) -> bool | None:
    """`a+b=16` is a way to say 16 only where a+b was asked for."""
    if question.asks_for_equation and other.amount:
        return False
    equal = are_equal(equation.parts[0], other, question)
    if equal and question.mentions(equation.shown.partition("=")[0]):
        return True
    return False if equal is False and other.amount else None


def _may_pair_off(a: tuple[Value, ...], b: tuple[Value, ...], question: Question) -> bool:
    """Whether two collections may differ only in how their items are rounded or written."""
    if len(a) != len(b) or {part.key for part in a} == {part.key for part in b}:
        return False
    return all(any(are_equal(x, y, question) is not False for y in b) for x in a)


def _kinds_differ(a: Value, b: Value, question: Question) -> bool:
    kinds = {a.kind, b.kind}
    if Kind.OPTION in kinds:
        # Without the list of options, nobody can tell what B stands for.
        is_unread = Kind.LABEL in kinds or a.is_as_written or b.is_as_written
        return bool(question.options) and not is_unread
    if kinds == {Kind.LABEL, Kind.MATHS}:
        return _unrelated(*((a, b) if a.kind is Kind.LABEL else (b, a)))
    return True


def _unrelated(label: Value, maths: Value) -> bool:
    """Whether a label has nothing to do with a number or formula: not "Apollo 11" and 11."""
    if read_label(maths.shown).key == label.key:
        return False
    digits = set(_DIGITS.findall(label.shown))
    return not digits or not digits >= set(_DIGITS.findall(maths.shown))
