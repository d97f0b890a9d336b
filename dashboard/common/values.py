"""Reads one value as people and programs write it, where it has one possible reading.

Each reader raises ValueError with the cause; the caller adds the field's name.
"""

import json
import math
import re

from dashboard.common.limits import LABEL_CHARACTERS

# What the "surrogateescape" handler makes of a byte that is not UTF-8.
BAD_BYTE = re.compile("[\udc80-\udcff]")

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,. '’\xa0\u202f])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
# A spreadsheet saves true and false in its user's language.
_TRUE = {"true", "yes", "y", "t", "1", "1.0", "wahr", "vrai", "verdadero", "vero", "waar"}
_FALSE = {"false", "no", "n", "f", "0", "0.0", "falsch", "faux", "falso", "onwaar"}


def storable(text: str) -> str:
    """Replace NUL and lone surrogates, which databases and encoders refuse."""
    return text if is_storable(text) else _UNSTORABLE.sub("\ufffd", text)


def is_storable(text: str) -> bool:
    try:
        return "\x00" not in text and (text.isascii() or bool(text.encode()))
    except UnicodeEncodeError:  # Encoding finds a lone surrogate sooner than a pattern does.
        return False


def is_absent(value: object) -> bool:
    return value is None or (isinstance(value, str) and (not value or value.isspace()))


def shown(value: object) -> str:
    """Return a short form of a value for an error message."""
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    text = json.dumps(value, ensure_ascii=False)
    return storable(text if len(text) <= 40 else f"{text[:40]}…")


def read_label(value: object) -> str:
    if not isinstance(value, str):
        is_finite = not isinstance(value, float) or math.isfinite(value)
        if isinstance(value, bool | dict | list) or value is None or not is_finite:
            raise ValueError(f"{shown(value)} is not a name")
    label = str(value).strip()
    if len(label) > LABEL_CHARACTERS:
        raise ValueError(f"{len(label):,} characters is past the limit of {LABEL_CHARACTERS}")
    return label


def read_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < math.inf:
        return str(value)
    raise ValueError(f"{shown(value)} is not text")


def read_boolean(value: object) -> bool:
    word = str(value).strip().lower() if isinstance(value, str | int | float) else ""
    if word in _TRUE or word in _FALSE:
        return word in _TRUE
    raise ValueError(f"{shown(value)} is neither true nor false")


def read_number(value: object, low: float, high: float, what: str = "a number") -> float:
    """Read a number from `low` to `high`. The range settles what "1,234" means, if it can."""
    if isinstance(value, str):
        readings = _readings(value.strip().replace("\u2212", "-"))
    else:
        readings = [value] if isinstance(value, int | float) and not isinstance(value, bool) else []
    possible = [float(number) for number in readings if low <= number <= high]
    if len(possible) == 1:
        return possible[0]
    if possible:
        raise ValueError(f"{shown(value)} could be {possible[0]:g} or {possible[1]:g}")
    if any(abs(number) < math.inf for number in readings):
        raise ValueError(f"{shown(value)} is not {what} from {low:g} to {high:g}")
    raise ValueError(f"{shown(value)} is not {what}")


def read_integer(value: object, low: int, high: int) -> int:
    if isinstance(value, str) and re.fullmatch(r"\s*[+-]?\d{1,40}\s*", value, re.ASCII):
        value = int(value)
    if isinstance(value, int) and not isinstance(value, bool) and low <= value <= high:
        return value
    number = read_number(value, low, high, "a whole number")
    if not number.is_integer():
        raise ValueError(f"{shown(value)} is not a whole number")
    return int(number)


def _readings(text: str) -> list[float]:
    if len(text) > LABEL_CHARACTERS:
        return []
    if _NUMBER.fullmatch(text):
        return [float(text)]
    readings = []
    decimal_comma = text.replace(",", ".", 1)
    if _NUMBER.fullmatch(decimal_comma):
        readings.append(float(decimal_comma))
    if grouped := _GROUPED.fullmatch(text):
        readings.append(float(text.replace(grouped[1], "").replace(",", ".")))
    return readings
