"""Reads and writes moments and time zones."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from dateutil import parser

from dashboard.common.values import shown

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_EPOCH_TEXT = re.compile(r"-?\d+([.,]\d*)?(e\+?\d\d?)?", re.ASCII | re.IGNORECASE)
# The years 2000 to 2099, as a spreadsheet counts days.
_SPREADSHEET_DAYS = range(36_526, 73_051)
_BASIC_DATE = re.compile(r"20\d{6}")
_YEAR_FIRST = re.compile(r"\d{4}\D")
# The fallback parser reads "GMT+2" the POSIX way, as two hours behind.
_NAMED_OFFSET = re.compile(r"\b(?:UTC|GMT)(?=[+-]\d)", re.IGNORECASE)
# An unescaped "+" in a query string arrives as a space.
_LOST_PLUS = re.compile(r"(?<=T\d\d:\d\d)([:.\d]*) (\d\d:\d\d)$")


def read_time(value: object, zone: tzinfo = UTC) -> datetime:
    """Read a written or an epoch time as UTC. One that names no zone is in `zone`."""
    try:
        moment = _read(value)
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except ArithmeticError:
        raise _not_a_time(value) from None


def read_zone(name: str) -> ZoneInfo:
    if (known := _zone_names().get(name.strip().lower())) is None:
        raise ValueError(f"{shown(name)} is not a time zone such as Europe/Berlin")
    return ZoneInfo(known)


def iso(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")


def from_seconds(seconds: float) -> datetime:
    return EPOCH + timedelta(seconds=seconds)


def to_seconds(moment: datetime) -> int:
    """Return whole epoch seconds, rounded down."""
    return (moment - EPOCH) // timedelta(seconds=1)


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


def _read(value: object) -> datetime:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _from_epoch(Decimal(str(value)))
    if not isinstance(value, str) or len(value.strip()) > 80:
        raise _not_a_time(value)
    text = value.strip()
    if _EPOCH_TEXT.fullmatch(text) and not _BASIC_DATE.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        # A spreadsheet saves a long number as it shows it, such as 1.78264E+12.
        if "E+" in text and len(number.as_tuple().digits) < 10:
            raise ValueError(f"{shown(text)} has lost digits: write the time in full")
        return _from_epoch(number)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    return _from_words(_LOST_PLUS.sub(r"\1+\2", _NAMED_OFFSET.sub("", text)))


def _from_epoch(number: Decimal) -> datetime:
    # The units cannot be confused: 1e11 is the year 5138 in seconds and 1973 in milliseconds.
    while number.is_finite() and number >= 10**11:
        number /= 1000
    if not number.is_finite():
        raise OverflowError
    if int(number) in _SPREADSHEET_DAYS:
        raise ValueError(f"{number} looks like a spreadsheet's day number: format it as a date")
    return EPOCH + timedelta(microseconds=round(number * 1_000_000))


def _from_words(text: str) -> datetime:
    """Parse with each order of day and month, and two sets of defaults, so nothing is guessed."""
    orders = [False] if _YEAR_FIRST.match(text) else [False, True]
    readings = []
    for day_first in orders:
        first, second = (_parse(text, day_first, default) for default in (2004, 2008))
        if first != second:
            raise ValueError(f"{shown(text)} lacks a day, a month or a year")
        readings.append(first)
    if readings[0] != readings[-1] or not re.search(r"\d{4}", text):
        raise ValueError(f"{shown(text)} is ambiguous: write the date as YYYY-MM-DD")
    return readings[0]


def _parse(text: str, day_first: bool, default_year: int) -> datetime:
    default = datetime(default_year, default_year % 7, default_year % 7)  # noqa: DTZ001
    try:
        return parser.parse(text, default=default, dayfirst=day_first, tzinfos=_offset)
    except parser.ParserError:
        raise _not_a_time(text) from None


def _offset(name: str | None, seconds: int | None) -> tzinfo | None:
    if seconds is None and name:
        raise ValueError(f"the zone {shown(name)} is ambiguous: write an offset such as +02:00")
    return None if seconds is None else timezone(timedelta(seconds=seconds))


def _not_a_time(value: object) -> ValueError:
    return ValueError(f"{shown(value)} is not a time such as 2026-01-31T09:30:00Z")
