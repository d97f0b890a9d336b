"""Compares two numbers that may be rounded, or be in other scales or units."""

import math
from collections.abc import Iterator

from diversity.finals.units import SHARE, is_money, may_measure_the_same, sizes_like
from diversity.finals.value import Amount

_NEAR_MISS = 0.03
_FEWEST_STEPS = 100  # Three digits.
# Where a count of 3 is expected, 3.4 comes from a wrong sum and not from more precision.
_MOST_LOST_TO_A_WHOLE = 0.05
_ICE_IN_KELVIN = 273
_THOUSANDS = [1000.0**power for power in (-4, -3, -2, -1, 1, 2, 3, 4)]


def compare_amounts(a: Amount, b: Amount, scale: int, *, b_is_expected: bool) -> bool | None:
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
