"""Reads one number or formula, with its unit."""

import re
from fractions import Fraction
from functools import lru_cache
from typing import Any

from diversity.finals.formulas import FUNCTIONS, spelled, work_out
from diversity.finals.moments import MONTH, read_moment
from diversity.finals.numbers import DIGITS, IN_WORDS, SCALES, Number, read_number
from diversity.finals.units import CURRENCY, Unit, read_unit
from diversity.finals.value import Amount, Kind, Value

_PRICE = re.compile(rf"(-?) ?({CURRENCY}) ?(.+)")
_SHORT_SCALE = re.compile(r"(?<=\d) ?(k|m[mn]?|bn?)\b", re.IGNORECASE)
# Where the words after a number begin. One letter that touches it is a variable, as in 6t.
_WORDS_BEGIN = re.compile(
    rf"(?<=[\d)π])(?: ?(?=[%‰°$€£¥¢₹₽]|(?![α-ωΔΩħ])[^\W\x00-\x7f]|μ ?[A-Za-z]|[kM]?Ω)"
    rf"| ?(?!(?:{FUNCTIONS}|pi)(?![a-z]))(?=[A-Za-z]{{2}})| (?=[A-Za-z](?:$|[/^ *]))"
    r"|(?<=\d[\d.]\d|[^\d]\d\d)(?=[mgh]$)|(?<=^\d\d)(?=[mgh]$))"
)
# Neither the sign in "cos 60°" nor the m in "1/2 m v^2" is a unit.
_IS_FORMULA = re.compile(r"(?:sin|cos|tan|cot).*°$|\d [a-z] [b-fi-knp-rt-z](?:$|\^)")
_SPELLED_NUMBER = re.compile(rf"((?:{IN_WORDS}[ -]?)+) (.+)", re.IGNORECASE)
_SCALE = re.compile(rf"({'|'.join(sorted(SCALES, key=len, reverse=True))})(?![a-zа-я]) ?", re.I)
_NOUNS = re.compile(r"(?:st|nd|rd|th)\b|of\b|[A-Za-z]{3}|[^\x00-\x7f]")
_NOT_NOUNS = re.compile(
    rf"[\d=+<>:]|\b(?:{MONTH}|or|not|is|are|was|plus|minus|equals)\b"
    r"|[A-Z][a-z]+ [A-Z]|(?:\S+ ){6}"
)
# These words say as much as the number does.
_SENSE = re.compile(
    r"\b(?:(?:north|south)(?:east|west)?|east|west|(?:counter|anti)?clockwise|increase|decrease"
    r"|profit|loss|factorial|squared|cubed)\b"
)
_TWO_UNITS = re.compile(r"(\d+ ?[^\W\d]+),? (?:and )?(\d+ ?[^\W\d]+)")
_OUT_OF = re.compile(r"(\d{1,9}) (?:in|out of) ([1-9]\d{0,8})")
_DECIMAL = re.compile(r"[-+]?([\d,]*)(?:\.(\d+))?($|[eE]| ?[*x])")
_POWER = re.compile(r"\^\(?-?\d\)?")
_NO_SUM = re.compile(r"\d+([-/.])\d+\1\d+|[\d.]+-[\d.]+")  # A date, a range or a score.
_ARITHMETIC = re.compile(r"[-+*/:\d\s.()]+")
_OPERATION = re.compile(r"[\d)] ?[-+*:]|/.*/")
_TUPLE = re.compile(r"[(\[{][^,]*,.*[)\]}]")
_GROUPED = re.compile(DIGITS)
_LOOKS_LIKE_FORMULA = re.compile(rf"[-+*/^√π∞\d!|⌊⌈]|^(?:{FUNCTIONS}|pi)\b|^.$")
_LARGEST = 10**200


# Students often give the same answer, and small numbers recur from batch to batch.
@lru_cache(maxsize=128)
def read_quantity(text: str, *, allow_nouns: bool = True) -> Value | None:
    """Return the value of a text in plain notation, if the whole of it is one quantity."""
    number = read_number(text)
    if number is not None:
        return _number(text, number)
    if share := _OUT_OF.fullmatch(text):
        return _number("", Fraction(int(share[1]), int(share[2])))._replace(
            shown=text, also=(int(share[1]),)
        )
    return read_moment(text) or _with_words(text, allow_nouns) or _formula(text) or _two_units(text)


def _number(text: str, number: Number) -> Value:
    if number and not 1 / _LARGEST < max(number, -number) < _LARGEST:
        return Value(Kind.MATHS, text, number)
    decimal = _DECIMAL.match(text)
    digits = int("0" + decimal[1].replace(",", "") + (decimal[2] or "")) if decimal else 0
    step = abs(float(number)) / digits if digits else number.denominator == 1
    is_measured = bool(decimal and (decimal[3] or number.denominator > 1))
    return Value(Kind.MATHS, text, number, (), Amount(float(number), float(step), is_measured))


def _formula(text: str) -> Value | None:
    if not _LOOKS_LIKE_FORMULA.search(text) or _TUPLE.fullmatch(text):
        return None
    is_arithmetic = _ARITHMETIC.fullmatch(text)
    is_sum = is_arithmetic and _OPERATION.search(text)
    if is_arithmetic and not is_sum and "(" not in text:
        return None
    value = _worked_out(text.replace(":", "/") if is_sum else text)
    if is_sum:
        # A sum is not its result: in many puzzles the sum itself is the answer.
        amount = value.amount if value and not _NO_SUM.fullmatch(text) else None
        return Value(Kind.MATHS, text, text.replace(" ", ""), (), amount, is_as_written=True)
    return value


def _worked_out(text: str) -> Value | None:
    worked = work_out(_GROUPED.sub(lambda number: number[0].replace(",", ""), text))
    if worked is None:
        return None
    first = worked.values[0]
    if isinstance(first, Fraction) and not worked.symbols:
        return _number("", first)._replace(shown=text)
    key = ";".join(map(spelled, worked.values))
    amount = Amount(float(first.real)) if key.endswith(" 0") and not worked.symbols else None
    return Value(Kind.MATHS, text, key, (), amount, symbols=worked.symbols)


def _with_words(text: str, allow_nouns: bool) -> Value | None:
    price = _PRICE.fullmatch(_SHORT_SCALE.sub(_in_full, text))
    head, words = _split(price[1] + price[3] if price else text)
    if not price and (not words or _IS_FORMULA.search(text)):
        return None
    number = read_number(head)
    value = _formula(head) if number is None else _number(head, number)
    if value is None:
        return None
    scale = _SCALE.match(words)
    if scale and number is not None:
        factor, step = SCALES.get(scale[1].lower(), 1), value.amount.step if value.amount else 0
        value = _number("", number * factor)
        value = _noting(value, step=step * factor, is_measured=factor >= 1000)
        head, words = f"{head} {scale[1]}", words[scale.end() :]
    units = read_unit(price[2].strip(". ")) if price else read_unit(words)
    if _NOT_NOUNS.search(_POWER.sub("", words)):
        return None
    if words and not units and not (allow_nouns and _NOUNS.match(words) and _is_constant(value)):
        return None
    sense = _SENSE.search(words) if not units or "squared" not in words else None
    if sense:
        value = _noting(value, sense=sense[0])
    if not units:
        noun = "" if sense else words
        return _noting(value, noun=noun)._replace(shown=text if sense else head)
    if price and not sense:
        value = _noting(value, noun=words.removeprefix("per ").lstrip("/"))
        return _in_units(value, units, f"{price[1]}{price[2]}{head.removeprefix(price[1])}")
    return _in_units(value, units, text) if _is_constant(value) or len(words) > 1 else None


def _in_full(scale: re.Match[str]) -> str:
    return " " + {"k": "thousand", "m": "million", "b": "billion"}[scale[1][0].lower()]


def _noting(value: Value, **facts: Any) -> Value:
    return value._replace(amount=value.amount._replace(**facts)) if value.amount else value


def _is_constant(value: Value) -> bool:
    return value.amount is not None or not any(map(str.isalpha, value.shown))


def _split(text: str) -> tuple[str, str]:
    begin = _WORDS_BEGIN.search(text)
    if begin:
        return text[: begin.start()], text[begin.end() :]
    spelled_out = _SPELLED_NUMBER.fullmatch(text)
    return (spelled_out[1], spelled_out[2]) if spelled_out else (text, "")


def _in_units(value: Value, units: tuple[Unit, ...], shown: str) -> Value:
    face, value = value.key, _noting(value, unit=units[0])
    if not isinstance(face, int | Fraction):
        return value._replace(shown=shown, key=(units[0], face), also=(face,))
    key, *barer = ((unit.dimension, face * unit.size + unit.zero) for unit in units)
    as_fraction = [face * units[-1].size] if units[-1].dimension == "share" else []
    return value._replace(shown=shown, key=key, also=(face, *barer, *as_fraction))


def _two_units(text: str) -> Value | None:
    """Read "2 hours 30 minutes"."""
    both = _TWO_UNITS.fullmatch(text)
    if not both:
        return None
    (large, large_words), (small, small_words) = _split(both[1]), _split(both[2])
    units = [*read_unit(large_words), *read_unit(small_words)]
    if len(units) != 2 or units[0].dimension != units[1].dimension:
        return None
    amount = int(large) * units[0].size + int(small) * units[1].size
    also = tuple(amount / unit.size for unit in units)
    in_larger = Amount(float(also[0]), unit=units[0]) if amount < _LARGEST else None
    return Value(Kind.MATHS, text, (units[0].dimension, amount), also, in_larger)
