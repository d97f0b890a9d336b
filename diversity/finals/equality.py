"""Tells whether two final answers are equal, are different, or cannot be shown to be either."""

import math
import re
from collections.abc import Iterator

from diversity.finals.labels import surely_differ
from diversity.finals.moments import compare_moments
from diversity.finals.question import Question
from diversity.finals.units import SHARE, is_money, may_measure_the_same, sizes_like
from diversity.finals.value import Amount, Kind, Value

_BETWEEN = re.compile(r"[.,;:()\[\]{}]|(?<=\d)-|\b0+(?=\d)")
_SIGNED = re.compile(r"\d+|[^\w\s]")
# A letter after a number may be a unit or a scale, and a time of day may be a ratio.
_MAY_BE_AMOUNT = re.compile(r"\d [^\W\d]|^[\d.,]+[^\W\d]{1,2}$|:|[A-Za-z][(_]")
_CENTURY = re.compile(r"(?<=\d{4}-)(?:19|20)(?=\d\d$)")
_IN_BRACKETS = re.compile(r"\([\d,.]+\)")
_PROPORTION = re.compile(r"\d{1,9}(?: ?: ?\d{1,9})+")
_LIST_OF_NUMBERS = re.compile(r"[-\d./ ]+(?:[,;][-\d./ ]+)+")
# Multiplying by a variable, or squaring, gives an equation of the same curve.
_NOT_POLYNOMIAL = re.compile(r"/\(?\d*[A-Za-z]|√\(?\d*[A-Za-z]|[a-z]{3}|ln|\^\(?[-a-z]|\|")
# An n may be only a whole number, and C any constant. Two ± may be chosen together or apart.
_HAS_OTHER_FORMS = re.compile(r"\(-1\) ?\^|[kn] ?π|π ?[kn]|\+ ?C$|±[^,]*±|\([^()]*±[^()]*±")
_MEASUREMENT = re.compile(r"\d ?± ?[\d.]+(?:$|[ %)])")
_DIGITS_OR_COMPARISON = re.compile(r"\d+|[<>≤≥]")
_VERSION = re.compile(r"\d+\.\d+")

_NEAR_MISS = 0.03
_FEWEST_STEPS = 100  # Three digits.
# Where a count of 3 is expected, 3.4 comes from a wrong sum and not from more precision.
_MOST_LOST_TO_A_WHOLE = 0.05
_ICE_IN_KELVIN = 273
_THOUSANDS = [1000.0**power for power in (-4, -3, -2, -1, 1, 2, 3, 4)]


def are_equal(
    a: Value, b: Value, question: Question, *, b_is_expected: bool = False
) -> bool | None:
    """Return True or False where that is shown, and None otherwise."""
    if a.literal and b.literal:
        return a.literal == b.literal
    if a.amount and b.amount:
        if "version" in question.sought and all(_VERSION.fullmatch(one.shown) for one in (a, b)):
            return a.shown == b.shown
        if a.equation and b.equation and question.asks_for_equation and a.key == b.key:
            return a.equation == b.equation or None  # The line x=3 is not y=3.
        if a.amount.sense and b.amount.sense and a.amount.sense != b.amount.sense:
            return False
        if _is_unknown_unit(a.amount, b.amount) or _is_unknown_unit(b.amount, a.amount):
            return None
    if a.key == b.key or a.key in b.also or b.key in a.also:
        return None if a.parts and _may_be_out_of_order(a, b, question) else True
    if _are_in_proportion(a, b):
        return None
    if Kind.DATE in (a.kind, b.kind) or (a.readings and b.readings):
        return compare_moments(a, b, b_is_expected=b_is_expected)
    if _may_be_loss(a, b) or _may_be_loss(b, a):
        return None
    if a.amount and b.amount and not (a.is_as_written or b.is_as_written):
        return _compare_amounts(a.amount, b.amount, question.scale, b_is_expected=b_is_expected)
    if a.kind is b.kind is Kind.MATHS:
        equal = _compare_maths(a, b, question)
        is_open = any(_HAS_OTHER_FORMS.search(one.shown) for one in (a, b))
        return None if equal is False and (is_open or _may_be_respelled(a, b)) else equal
    if a.kind is b.kind is Kind.LABEL:
        return False if surely_differ(a, b, question.lower, question.asks_for_order) else None
    return False if a.kind is b.kind or _is_other_than_an_option(a, b, question) else None


def _is_unknown_unit(a: Amount, b: Amount) -> bool:
    if a.noun and b.noun:
        # They may be two units, or two titles such as "12 Monkeys" and "12 Angry Men".
        are_titles = a.noun[0].isupper() and b.noun[0].isupper()
        return (a.size != b.size or are_titles) and a.noun[:3] != b.noun[:3]
    return bool(a.noun and b.unit and not is_money(b.unit))


def _are_in_proportion(a: Value, b: Value) -> bool:
    """`12:15` and `16:20` are two times of day, but one ratio."""
    if not (_PROPORTION.fullmatch(a.shown) and _PROPORTION.fullmatch(b.shown)):
        return False
    ours, theirs = ([int(part) for part in one.shown.split(":")] for one in (a, b))
    return any(ours[1:]) and [x * theirs[0] for x in ours] == [y * ours[0] for y in theirs]


def _may_be_loss(a: Value, b: Value) -> bool:
    """Accountants write -1234 as (1,234)."""
    return bool(b.amount and b.amount.size < 0 and _IN_BRACKETS.fullmatch(a.shown))


def _may_be_respelled(a: Value, b: Value) -> bool:
    """Whether only the marks between the same numbers differ, as in `3-1` and `3:1`."""
    if a.symbols or b.symbols or (len(a.parts) == len(b.parts) == 2 and a.parts[0].amount):
        return False  # The brackets of an interval count.
    ours, theirs = (_SIGNED.findall(_BETWEEN.sub(" ", one.shown)) for one in (a, b))
    return ours == theirs or ("".join(ours) == "".join(theirs) and not (a.parts and b.parts))


def _may_be_out_of_order(a: Value, b: Value, question: Question) -> bool:
    """`1, 2` is `2, 1` if these are all the solutions, but not if they answer two questions."""
    are_bare = all(_LIST_OF_NUMBERS.fullmatch(one.shown) for one in (a, b))
    is_reordered = [part.key for part in a.parts] != [part.key for part in b.parts]
    return are_bare and is_reordered and not question.asks_for_all


def _compare_maths(a: Value, b: Value, question: Question) -> bool | None:
    if a.is_as_written or b.is_as_written:
        if a.amount and b.amount:
            return None if abs(a.amount.size - b.amount.size) <= abs(a.amount.size) / 1e3 else False
        # The years 2019-2020 may be shortened to 2019-20.
        ours, theirs = (_CENTURY.sub("", one.shown) for one in (a, b))
        is_alike = _DIGITS_OR_COMPARISON.sub("0", ours) == _DIGITS_OR_COMPARISON.sub("0", theirs)
        return False if is_alike and ours != theirs else None
    if a.equation and b.equation:
        is_plain = not _NOT_POLYNOMIAL.search(f"{a.shown} {b.shown}")
        is_plain = is_plain and (a.symbols == b.symbols or (a.symbols | b.symbols) <= set("xyz"))
        if is_plain or a.equation == b.equation:
            return a.equation == b.equation
    for whole, other in (a, b), (b, a):
        if whole.key == whole.equation:
            return None if other.equation else _compare_right_side(whole, other, question)
    if a.parts and b.parts:
        return _compare_collections(a, b, question)
    if a.symbols and b.symbols:
        # Other letters may name the same things, and √(x^2) is x wherever x is positive.
        agree_if_positive = str(a.key).split(";")[:2] == str(b.key).split(";")[:2]
        has_other_letters = (a.symbols ^ b.symbols) - {"∞"}
        return None if agree_if_positive or has_other_letters else False
    if a.parts or b.parts:
        if {part.key for part in a.parts + b.parts} <= {a.key, b.key}:
            return None  # A double root may be named once or twice.
        # `3i+4j` may be the vector (3, 4), and `9.8 ± 0.1` a measurement of 9.8.
        is_measurement = any(_MEASUREMENT.search(one.shown) for one in (a, b))
        return None if (a.symbols | b.symbols) - {"∞"} or is_measurement else False
    may_be_amount = any(_MAY_BE_AMOUNT.search(one.shown) for one in (a, b))
    may_be_constant = (a.symbols | b.symbols) & {"log", "j"}
    return None if may_be_constant or (may_be_amount and (a.amount or b.amount)) else False


def _compare_right_side(equation: Value, other: Value, question: Question) -> bool | None:
    """`a+b=16` is a way to say 16 only where a+b was asked for."""
    if question.asks_for_equation and other.amount:
        return False
    equal = are_equal(equation.parts[0], other, question)
    if equal and question.mentions(equation.shown.partition("=")[0]):
        return True
    return False if equal is False and other.amount else None


def _compare_collections(a: Value, b: Value, question: Question) -> bool | None:
    ours, theirs = ([part.key for part in one.parts] for one in (a, b))
    are_sets = [isinstance(one.key, frozenset) for one in (a, b)]
    if ours == theirs and any(are_sets) and "[" not in a.shown + b.shown:
        return None  # Braces are often put for round brackets.
    if set(ours) == set(theirs):
        # A solution may have been named twice, but in a sequence each place counts.
        is_repeated = len(ours) != len(theirs) and all(part.parts for part in a.parts)
        return None if is_repeated or "x_1" in a.shown + b.shown else False
    if len(ours) != len(theirs):
        # The same numbers may be given by a condition, or one by one.
        return None if any(are_sets) and re.search("[kmn] ?[<≤]", a.shown + b.shown) else False
    matches = []
    for part in a.parts:
        matches.append([are_equal(part, other, question) for other in b.parts])
        if all(match is False for match in matches[-1]):
            return False
    is_paired = all(row.count(True) == 1 for row in [*matches, *zip(*matches, strict=True)])
    return (is_paired and all(are_sets) and not _may_be_out_of_order(a, b, question)) or None


def _is_other_than_an_option(a: Value, b: Value, question: Question) -> bool:
    """Values of two kinds differ only if one is a listed option and the other a plain number.

    Any word may be a number, a date or a reply in terms that we do not know.
    """
    option, other = (a, b) if a.kind is Kind.OPTION else (b, a)
    if option.kind is not Kind.OPTION or not other.amount or other.is_as_written:
        return False
    # Beside options that are words, a number may be the place of one.
    return option.shown in question.option_values


def _compare_amounts(a: Amount, b: Amount, scale: int, *, b_is_expected: bool) -> bool | None:
    """Compare amounts that are not exactly equal. `scale` is the one that the prompt names."""
    if a.unit and b.unit and a.unit.dimension != b.unit.dimension:
        return None if may_measure_the_same(a.unit, b.unit) else False
    readings = list(_in_terms_of(a, b, scale))
    for one in readings:
        if one is not a and math.isclose(one.size, b.size, rel_tol=1e-12):
            return True
        if _rounds_to(one, b, b_is_expected) or _rounds_to(b, one, False):
            return True
    if any(_is_near(one, b) for one in readings):
        return None
    others = (_times(one, factor) for one in readings for factor in _other_factors(a, b))
    return None if any(_is_alike(one, b) for one in others) else False


def _times(amount: Amount, factor: float) -> Amount:
    return amount._replace(size=amount.size * factor, step=amount.step * abs(factor))


def _in_terms_of(a: Amount, b: Amount, scale: int) -> Iterator[Amount]:
    """Yield what the first amount surely may stand for, in the unit and scale of the second."""
    if a.unit and b.unit and a.unit != b.unit:
        converted = _times(a, float(a.unit.size / b.unit.size))
        shift = float((a.unit.zero - b.unit.zero) / b.unit.size)
        yield converted._replace(size=converted.size + shift)
        return
    yield a
    if {a.sense, b.sense} == {"decrease", ""} and (b if a.sense else a).size < 0:
        yield _times(a, -1)
    if a.unit != b.unit and SHARE in (a.unit, b.unit):
        yield _times(a, 0.01 if a.unit else 100)
    if scale > 1:
        yield from (_times(a, scale), _times(a, 1 / scale))


def _other_factors(a: Amount, b: Amount) -> Iterator[float]:
    """Yield the factors that a unit, a scale or a sign that was left unsaid could account for."""
    unit = a.unit or b.unit
    if unit and not (a.unit and b.unit):
        yield from (size if b.unit else 1 / size for size in sizes_like(unit))
    if a.unit and b.unit and a.unit.zero != b.unit.zero:
        yield a.size / (a.size + float(a.unit.zero - b.unit.zero) or 1)  # A rise of 5 K or 5 °C.
    elif unit and unit.dimension == "temperature" and a.size:
        yield from (1 + shift / a.size for shift in (_ICE_IN_KELVIN, -_ICE_IN_KELVIN))
    if not (a.unit and b.unit and a.unit != b.unit):
        if any(one.is_measured or one.step < 1 or _has_three_digits(one) for one in (a, b)):
            yield from _THOUSANDS
        if not unit and (a.is_measured or b.is_measured or not a.step or not b.step):
            yield from (0.01, 100, math.degrees(1), math.radians(1))
        # A prompt may ask for the answer "in units of 10^-19 J".
        yield from (10.0**power for one in (a, b) for power in _far_powers(one))
    may_lack_sign = unit and not unit.zero and (a.is_measured or b.is_measured or a.unit != b.unit)
    if a.sense or b.sense or may_lack_sign:
        yield -1


def _has_three_digits(amount: Amount) -> bool:
    return len(f"{abs(amount.size):.0f}".strip("0")) >= 3


def _far_powers(amount: Amount) -> list[int]:
    power = math.floor(math.log10(abs(amount.size) or 1))
    return [power, -power] if amount.is_measured and abs(power) > 3 else []


def _is_within_a_step(fine: Amount, coarse: Amount) -> bool:
    is_coarser = fine.step < coarse.step * 0.99
    return is_coarser and abs(fine.size - coarse.size) <= coarse.step * (0.5 + 1e-9)


def _rounds_to(fine: Amount, coarse: Amount, is_expected: bool) -> bool:
    if not _is_within_a_step(fine._replace(step=0) if is_expected else fine, coarse):
        return False
    if coarse.is_measured:
        return is_expected or abs(coarse.size) >= _FEWEST_STEPS * coarse.step * (1 - 1e-9)
    is_close = math.isclose(fine.size, coarse.size, rel_tol=_MOST_LOST_TO_A_WHOLE)
    is_measure = coarse.unit and not is_money(coarse.unit)
    return is_expected and fine.is_measured and bool(is_close or is_measure)


def _is_alike(a: Amount, b: Amount) -> bool:
    is_rounded = (a.is_measured or b.is_measured) and a.size * b.size > 0
    if is_rounded and (_is_within_a_step(a, b) or _is_within_a_step(b, a)):
        return True
    return math.isclose(a.size, b.size, rel_tol=_NEAR_MISS if is_rounded else 1e-3)


def _is_near(a: Amount, b: Amount) -> bool:
    """Whole numbers and fractions are exact, unless they have units or are as round as 4,200."""
    if a.is_measured or b.is_measured:
        return _is_alike(a, b)
    if SHARE in (a.unit, b.unit) and (_is_within_a_step(a, b) or _is_within_a_step(b, a)):
        return True
    is_round = any(one.size % 100 == 0 and one.size % 1000 and one.size > 1000 for one in (a, b))
    may_be_rounded = is_round or bool(a.unit and b.unit)
    return may_be_rounded and math.isclose(a.size, b.size, rel_tol=_NEAR_MISS)
