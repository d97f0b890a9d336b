"""Reads dates and times of day. `03/05/2021` and `3:30` each have two readings."""

import re
from itertools import product

from diversity.finals.value import Kind, Value

MONTH = (
    r"(?:Jan|Febr?)(?:uary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|(?:Sept?|Nov|Dec)(?:ember)?|Oct(?:ober)?"
)
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_SPELLED = re.compile(
    rf"(?:[io]n )?(?:{_DAY} (?:of )?)?({MONTH})\.?(?: {_DAY})? ?,? ([12]\d{{3}})", re.IGNORECASE
)
_YEAR_FIRST = re.compile(r"([12]\d{3})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)日?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2([12]\d{3})")
_CLOCK = re.compile(
    r"(\d\d?)(?:(?::|\.(?=\d\d ?[ap]))(\d\d))?(?::(\d\d))?(?: ?([ap])\.?m\.?)?", re.IGNORECASE
)
YEAR = re.compile(r"\b[12]\d{3}\b")


def read_moment(text: str) -> Value | None:
    """Return the date or the time of day that the whole of a text is."""
    return _date(text) or _clock(text)


def _date(text: str) -> Value | None:
    readings: list[tuple[int, ...]] = []
    if date := _SPELLED.fullmatch(text):
        month, day = _MONTHS.index(date[2][:3].lower()) // 4 + 1, date[1] or date[3]
        readings = [(int(date[4]), month, int(day)) if day else (int(date[4]), month)]
    elif date := _YEAR_FIRST.fullmatch(text):
        readings = [tuple(map(int, date.groups()))]
    elif date := _YEAR_LAST.fullmatch(text):
        first, second, year = map(int, date.group(1, 3, 4))
        readings = [(year, second, first)]
        if date[2] != ".":  # With dots, the day always comes first.
            readings.append((year, first, second))
    possible = tuple(dict.fromkeys(one for one in readings if one[1] <= 12))
    return Value(Kind.DATE, text, ("date", *possible), readings=possible) if possible else None


def _clock(text: str) -> Value | None:
    time = _CLOCK.fullmatch(text)
    if not time or not (time[2] or time[4]):
        return None
    hour, *rest = (int(part or 0) for part in time.group(1, 2, 3))
    if not time[4]:
        readings = (hour % 24, *rest), (hour + 12, *rest)
        return Value(Kind.MATHS, text, ("time", hour, *rest), readings=readings)
    of_day = (hour % 12 + 12 * (time[4] in "pP"), *rest)
    also = ("time", hour, *rest), ("time", *of_day)
    return Value(Kind.MATHS, text, ("o'clock", *of_day), also, readings=(of_day,))


def compare_moments(a: Value, b: Value, *, b_is_expected: bool) -> bool | None:
    """Compare two that are not written alike. A date is right if it only adds to `expected`."""
    ours, theirs = _readings(a), _readings(b)
    if not ours or not theirs:
        return None
    # A year, or a month, is the start of the dates in it.
    agreeing = [(x, y) for x, y in product(ours, theirs) if x[: len(y)] == y[: len(x)]]
    if not agreeing:
        return False
    is_finer = all(len(x) > len(y) for x, y in agreeing) and len(agreeing) == len(ours)
    return True if b_is_expected and is_finer else None


def _readings(value: Value) -> tuple[tuple[int, ...], ...]:
    return ((int(value.shown),),) if YEAR.fullmatch(value.shown) else value.readings
