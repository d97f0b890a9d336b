"""Tells whether two final answers are equal, and when that cannot be told."""

import math
import re

from diversity.finals.labels import read_label, surely_differ
from diversity.finals.question import Question
from diversity.finals.units import read_unit
from diversity.finals.value import Kind, Value

_DIGITS = re.compile(r"\d+")
[_PERCENT] = read_unit("%")


def are_equal(a: Value, b: Value, question: Question, *, marked: bool = True) -> bool | None:
    """Return True or False, or None when the two may be different words for one answer."""
    if a.key == b.key or a.key in b.also or b.key in a.also:
        return True
    if a.kind is b.kind is Kind.MATHS:
        return None if _may_be_converted(a, b) else _rounds(a, b) or _rounds(b, a)
    if a.kind is b.kind is Kind.LABEL:
        are_choices = question.names(str(a.key)) and question.names(str(b.key))
        return False if are_choices or surely_differ(a, b, marked=marked) else None
    return False if a.kind is b.kind or _kinds_differ(a, b, question) else None


def _rounds(decimal: Value, exact: Value) -> bool:
    if not decimal.slack or not exact.is_endless or decimal.size is None or exact.size is None:
        return False
    if decimal.unit and exact.unit and decimal.unit != exact.unit:
        return False
    percents = (decimal.unit == _PERCENT) - (exact.unit == _PERCENT)
    margin = abs(decimal.size) * decimal.slack
    return any(abs(decimal.size - exact.size * 100.0**n) < margin for n in {0, percents})


def _may_be_converted(a: Value, b: Value) -> bool:
    """Whether two amounts in different units are as close as 8 miles and 12.9 km."""
    if not a.unit or not b.unit or a.size is None or b.size is None:
        return False
    if a.unit.dimension != b.unit.dimension or a.unit == b.unit:
        return False
    return math.isclose(a.size * a.unit.size, b.size * b.unit.size, rel_tol=0.01)


def _kinds_differ(a: Value, b: Value, question: Question) -> bool:
    kinds = {a.kind, b.kind}
    if Kind.OPTION in kinds:
        # Without the list of options, nobody can tell what B stands for.
        return bool(question.options) and Kind.LABEL not in kinds
    if kinds == {Kind.LABEL, Kind.YES_OR_NO}:
        return False
    if Kind.LABEL in kinds:
        return _unrelated(*((a, b) if a.kind is Kind.LABEL else (b, a)))
    return True


def _unrelated(label: Value, maths: Value) -> bool:
    """Whether a label has nothing to do with a number or formula: not "Apollo 11" and 11."""
    if read_label(maths.shown).key == label.key:
        return False
    digits = set(_DIGITS.findall(label.shown))
    return not digits or not digits >= set(_DIGITS.findall(maths.shown))
