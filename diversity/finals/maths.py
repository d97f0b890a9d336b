"""Reads mathematics of any shape: quantities, equations, intervals, tuples, sets and lists."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import takewhile

from diversity.finals.formulas import FUNCTIONS, spelled, work_out
from diversity.finals.numbers import DIGITS, read_number
from diversity.finals.quantities import read_quantity
from diversity.finals.value import Kind, Value

_SEPARATOR = re.compile(
    rf"(?P<number>{DIGITS})|(?P<open>[(\[{{])|(?P<close>[)\]}}])"
    r"|(?P<between>,? (?:and|or|und|oder|et|ou|и|или|U) |[,;∪和或])"
)
_STRUCTURE = re.compile(r"[,;∪和或=≈<>≤≥±∈{]| (?:and|or|und|oder|et|ou|и|или) ")
_EQUALS = re.compile(r"(?<![<>!])[=≈∈]")
_NAME = re.compile(r"[^\W\d][\w']*(?:_\(\w+\))?(?: [^\W\d]+){0,4}(?: ?\([\w, ]+\))?|\([a-z, ]+\)")
_WORD = re.compile(rf"(?<![A-Za-z])(?!{FUNCTIONS})[A-Za-z]{{4}}|\. ")
# A short word before a number, as in "or 4", would otherwise be read as a product of variables.
_WORD_THEN_NUMBER = re.compile(rf"(?:[Ia] )?(?!{FUNCTIONS}|pi |mod )[A-Za-z]{{2,3}} \d")
_SET_BUILDER = re.compile(r"\{ ?[a-z] ?[|:]([^{}]+)\}")
_COMPARISON = re.compile(r"([<>≤≥])")
_FLIPPED = str.maketrans("<>≤≥", "><≥≤")
_DECIMAL_COMMA = re.compile(r"-?\d+,\d\d?")
_NOTHING = re.compile(
    r"∅|\{ ?\}|(?:there (?:is|are) )?no (?:real )?(?:solution|root)s?|(?:the )?empty set|无解",
    re.IGNORECASE,
)
_DEEPEST = 3
_MOST_ITEMS = 64


def read_maths(text: str, *, ordered: bool = False, allow_nouns: bool = True) -> Value | None:
    """Return the value of a text in plain notation, if the whole of it is mathematics.

    A list without brackets is a set of solutions, unless it is `ordered`.
    """
    if _NOTHING.fullmatch(text):
        return Value(Kind.MATHS, text, _unordered([]))
    if not _STRUCTURE.search(text):
        value = read_quantity(text, allow_nouns=allow_nouns)
        return None if value and not _has_unit(value) and _WORD_THEN_NUMBER.match(text) else value
    if builder := _SET_BUILDER.fullmatch(text):
        text = builder[1].strip()
    return read_quantity(text, allow_nouns=allow_nouns) or _list(text, ordered, 0)


def _list(text: str, ordered: bool, depth: int) -> Value | None:
    items = _items(text)
    if len(items) == 1 and "±" not in text:
        return _item(text, depth)
    if " and " in text and _COMPARISON.search(text):
        return None  # Both may have to hold, which is no union of intervals.
    parts = _parts(items if ordered else _both_signs(items), depth)
    if not parts:
        return None
    if " or " in text and "±" not in text and _are_one_value(items, depth):
        return _item(items[0], depth)
    keys = _keys(parts)
    in_order = ("(", *keys, ")")
    names = [_EQUALS.split(item)[0].strip() for item in items if _EQUALS.search(item)]
    if len(keys) == len(set(names)) > 1:
        by_name = [key for _, key in sorted(zip(names, keys, strict=False), key=lambda p: p[0])]
        return Value(Kind.MATHS, text, ("(", *by_name, ")"), (_unordered(keys),), parts=parts)
    as_decimal = read_number(text.replace(",", ".")) if _DECIMAL_COMMA.fullmatch(text) else None
    also = (in_order if as_decimal is None else as_decimal,)
    return Value(Kind.MATHS, text, in_order if ordered else _unordered(keys), also, parts=parts)


def _are_one_value(items: list[str], depth: int) -> bool:
    """Whether a list only says one thing in several ways: "50% or 1/2"."""
    first, *others = (_item(item, depth + 1) for item in items)
    keys = {first.key, *first.also} if first else set()
    return all(other and keys & {other.key, *other.also} for other in others)


def _items(text: str, *, in_brackets: bool = False) -> list[str]:
    """Split at the separators that stand outside all brackets."""
    if in_brackets and ", " not in text:
        text = text.replace(",", ", ")  # (1,100) is a pair.
    items, start, depth = [], 0, 0
    for mark in _SEPARATOR.finditer(text):
        depth += (mark.lastgroup == "open") - (mark.lastgroup == "close")
        if depth < 0:
            return []
        if mark.lastgroup == "between" and not depth:
            items.append(text[start : mark.start()].strip())
            start = mark.end()
    return [*items, text[start:].strip()]


def _both_signs(items: list[str]) -> list[str]:
    return [item.replace("±", sign) for item in items for sign in ("+-" if "±" in item else "+")]


def _parts(items: list[str], depth: int) -> tuple[Value, ...]:
    if len(items) > _MOST_ITEMS or depth > _DEEPEST:
        return ()
    parts = tuple(takewhile(bool, (_item(item, depth + 1) for item in items)))
    return tuple(filter(None, parts)) if len(parts) == len(items) else ()


def _keys(parts: Iterable[Value]) -> list[Hashable]:
    # Only the last of "3, 4 and 5 cm" has the unit, so none counts. Nouns tell items apart.
    return [part.also[0] if _has_unit(part) else part.key for part in parts]


def _has_unit(value: Value) -> bool:
    return bool(value.amount and value.amount.unit)


def _unordered(keys: Iterable[Hashable]) -> Hashable:
    return frozenset(Counter(keys).items())


def _item(text: str, depth: int) -> Value | None:
    *lefts, right = (side.strip() for side in _EQUALS.split(text))
    if any(_WORD.search(left) and not _NAME.fullmatch(left) for left in lefts):
        return None
    if lefts:
        return _equation(text, lefts[-1], right, depth)
    if _COMPARISON.search(text):
        return _inequality(text)
    return read_quantity(text, allow_nouns=not depth) or _bracketed(text, depth)


def _equation(text: str, left: str, right: str, depth: int) -> Value | None:
    value = _item(right, depth)
    is_named = _NAME.fullmatch(left) and not re.fullmatch("[xyz]{2}", left)
    if value is None or text.count("=") != 1 or (is_named and not value.symbols):
        return value
    difference = work_out(f"{left}-({right})")
    if not difference or not difference.symbols or not difference.values[0]:
        return value
    first, *others = difference.values
    key = ("=", *(spelled(other / first) for other in others))
    if is_named:
        return value._replace(equation=key)
    return Value(Kind.MATHS, text, key, parts=(value,), symbols=difference.symbols, equation=key)


def _bracketed(text: str, depth: int) -> Value | None:
    if len(text) < 2 or text[0] not in "([{" or text[-1] not in ")]}":
        return None
    items = _items(text[1:-1], in_brackets=True)
    parts = _parts(_both_signs(items) if text[0] == "{" else items, depth)
    keys = _keys(parts)
    if not keys:
        return None
    if text[0] == "{":
        also = tuple(keys) if len(keys) == 1 else ()
        return Value(Kind.MATHS, text, _unordered(keys), also, parts=parts)
    # Only a pair can be an interval, whose brackets count.
    opener, closer = (text[0], text[-1]) if len(keys) == 2 else "()"
    return Value(Kind.MATHS, text, (opener, *keys, closer), parts=parts)


def _inequality(text: str) -> Value | None:
    """Read `1 < x ≤ 2` as the interval `(1, 2]`."""
    parts = [part.strip() for part in _COMPARISON.split(text)]
    if parts[1] in ">≥":
        parts = [part.translate(_FLIPPED) for part in reversed(parts)]
    if len(parts) == 3:
        is_upper_bound = len(parts[0]) == 1 and parts[0].isalpha()
        parts = ["-∞", "<", *parts] if is_upper_bound else [*parts, "<", "∞"]
    if len(parts) != 5 or len(parts[2]) != 1 or not parts[2].isalpha() or {">", "≥"} & {*parts}:
        return None
    low, high = (read_quantity(bound, allow_nouns=False) for bound in parts[::4])
    if not low or not high:
        return None
    key = ("(" if parts[1] == "<" else "[", low.key, high.key, ")" if parts[3] == "<" else "]")
    return Value(Kind.MATHS, text, key, parts=(low, high))
