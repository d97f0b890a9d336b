"""Reads a number, in digits or in words."""

import re
from fractions import Fraction

Number = int | Fraction

DIGITS = (
    r"(?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}|[1-9]\d{0,2}(?:[ ']\d{3})+)(?!\d)"
    r"(?:\.\d+)?|\d+(?:\.\d+)?|\.\d+"
)
"""A pattern for a number without a sign, with its thousands grouped in any usual way."""

_LITERAL = re.compile(
    rf"([-+]?) ?(?:({DIGITS})(?:[eE]([-+]?\d{{1,2}})| ?[*x] ?10\^\(?([-+]?\d{{1,2}})\)?)?"
    r"|(?:(\d+) (?:and )?)?(\d+) ?/ ?(0*[1-9]\d*))"
)
_REPEATING = re.compile(r"(-?)(\d*)\.(\d*) ?(?:overline|bar)\{?(\d+)\}?")
_SEPARATORS = str.maketrans("", "", ", '")
_MOST_DIGITS = 120

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
ENGLISH = {word: n for n, word in enumerate(_SMALL.split())} | {
    word: 10 * n for n, word in enumerate(_TENS.split(), 2)
}
_PARTS = "half third quarter fifth sixth seventh eighth ninth tenth"
_DENOMINATORS = {word: n for n, word in enumerate(_PARTS.split(), 2)} | {"fourth": 4}
SCALES = {
    word: scale
    for scale, words in {
        12: "dozen",
        100: "hundred",
        1000: "thousand тысяч тыс",
        10**4: "万 萬 만",
        10**5: "lakh lakhs लाख",
        10**6: "million millions millones millón millionen milhões миллионов млн",
        10**7: "crore crores करोड़",
        10**8: "亿 億 억",
        10**9: "billion milliards milliarden млрд",
        10**12: "trillion",
    }.items()
    for word in words.split()
}
"""The words that multiply the number before them."""

IN_WORDS = rf"(?:{'|'.join(sorted(ENGLISH, key=len, reverse=True))})\b"
"""A pattern for one English number word."""

_HAN_DIGITS = {sign: n for n, sign in enumerate("零一二三四五六七八九")} | {"两": 2, "〇": 0}
_HAN_STEPS = {"十": 10, "百": 100, "千": 1000}
_HAN = re.compile("[一二三四五六七八九两十百千零][一二三四五六七八九两十百千零〇万萬亿億]*")


def read_number(text: str) -> Number | None:
    """Return the number that the whole of a text in plain notation stands for."""
    if len(text) > _MOST_DIGITS:
        return None
    if text.isdecimal():
        return int(text)
    literal = _LITERAL.fullmatch(text)
    if literal:
        return _from_digits(literal)
    repeating = _REPEATING.fullmatch(text)
    if repeating:
        sign, whole, once, again = repeating.groups()
        tail = Fraction(int(again), (10 ** len(again) - 1) * 10 ** len(once))
        return (Fraction(f"0{whole}.{once}0") + tail) * (-1 if sign else 1)
    word = text.lower()
    return _from_english(word.replace("-", " ").split()) if word[:1] < "一" else _from_han(word)


def _from_digits(literal: re.Match[str]) -> Number:
    sign, digits, exponent, power_of_ten, whole, top, bottom = literal.groups()
    number: Number
    if digits is None:
        number = int(whole or 0) + Fraction(int(top), int(bottom))
    else:
        digits = digits.translate(_SEPARATORS)
        number = Fraction(digits) if "." in digits else int(digits)
        if exponent or power_of_ten:
            number *= Fraction(10) ** int(exponent or power_of_ten)
    return -number if sign == "-" else number


def _from_english(words: list[str]) -> Number | None:
    if not words:
        return None
    if words[0] in ("minus", "negative"):
        rest = read_number(" ".join(words[1:]))
        return None if rest is None else -rest
    parts = _DENOMINATORS.get(words[-1].removesuffix("s"))
    if parts:
        # "Third" alone is a place, and so is "twenty third".
        count = 1 if words[:-1] == ["a"] or words == ["half"] else _whole_number(words[:-1])
        return Fraction(count, parts) if count and count < parts else None
    return _whole_number(words)


def _whole_number(words: list[str]) -> int | None:
    if len(words) > 1 and words[0] == "a" and words[1] in SCALES:
        words = ["one", *words[1:]]
    total, group, room = 0, 0, 100
    for word in words:
        if word in ENGLISH and ENGLISH[word] < room:
            group += ENGLISH[word]
            room = 10 if ENGLISH[word] >= 20 else 0
        elif word in SCALES and group:
            group, room = group * SCALES[word], 100
            if SCALES[word] >= 1000:
                total, group = total + group, 0
        elif word != "and" or room < 100 or not total + group:
            return None
    return total + group if words else None


def _from_han(text: str) -> Number | None:
    bottom, is_fraction, top = text.partition("分之")
    if is_fraction:
        over, under = read_number(top), read_number(bottom)
        return Fraction(over) / under if over is not None and under else None
    if text[0] in "负負":
        rest = read_number(text[1:])
        return None if rest is None else -rest
    if not _HAN.fullmatch(text):
        return None
    total = group = digit = 0
    for sign in text:
        if sign in _HAN_STEPS:
            group, digit = group + (digit or 1) * _HAN_STEPS[sign], 0
        elif sign in SCALES:
            total, group, digit = total + (group + digit) * SCALES[sign], 0, 0
        else:
            digit = 10 * digit + _HAN_DIGITS[sign]
    return total + group + digit


_DECIMAL_COMMA_LANGUAGE = re.compile(
    r"\b(?:ist|und|antwort|est|réponse|donc|respuesta|es|por|resposta|é|risposta|è|het|antwoord"
    r"|adalah|jawaban|cevap|là|jest)\b|[а-я]{3}",
    re.IGNORECASE,
)
_SEPARATED = re.compile(r"[.,]\d")
_CONTINENTAL = re.compile(
    r"(?<![\d.,(\[])(?:([1-9]\d{0,2}(?:\.\d{3})+)(?:,(\d+))?|(0|\d+(?=,(?!\d{3}\b))),(\d+))"
    r"(?![.,]?\d)"
)


def with_decimal_points(text: str, context: str) -> str:
    """Rewrite `1.234,5` as `1234.5`, if the context is in a language that writes numbers so."""
    if not _SEPARATED.search(text) or not _CONTINENTAL.search(text):
        return text
    if not _DECIMAL_COMMA_LANGUAGE.search(context):
        return text
    return _CONTINENTAL.sub(
        lambda number: ".".join(part.replace(".", "") for part in number.groups() if part), text
    )
