"""Reads mathematics of any shape: quantities, equations, intervals, tuples, sets and lists."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import takewhile

from diversity.finals.formulas import FUNCTIONS, spelled, work_out
from diversity.finals.numbers import DIGITS
from diversity.finals.quantities import read_quantity
from diversity.finals.regions import simplest
from diversity.finals.value import Kind, Value

_SEPARATOR = re.compile(
    rf"(?P<number>{DIGITS})|(?P<open>[(\[{{])|(?P<close>[)\]}}])"
    r"|(?P<between>,? (?:and|or|und|oder|et|ou|и|или|U) |[,;∪和或]|(?<=\))or(?=\())"
)
_STRUCTURE = re.compile(r"[,;∪和或=≈≠<>≤≥±∓∈{]| (?:and|or|und|oder|et|ou|и|или) ")
_OPERATION = re.compile(r"[∪∩∖≠]|R ?-")
_JOINER = re.compile("or|and|[或且]")
_EQUALS = re.compile(r"(?<![<>!])[=≈∈]")
_NAME = re.compile(
    r"[^\W\d][\w']*(?:_\(\w+\))?(?: [^\W\d]+){0,4}(?: ?\([\w, ]+\))?|\([a-z, ]+\)"
    r"|[A-Z][\w()]*(?: ?[:/] ?\(?[A-Z][\w()]*)+|\|[A-Z]{2}\|"  # Lengths, and their ratios.
)
_WORD = re.compile(rf"(?<![A-Za-z])(?!{FUNCTIONS})[A-Za-z]{{4}}|\. ")
# A short word before a number, as in "or 4", would otherwise be read as a product of variables.
_WORD_THEN_NUMBER = re.compile(rf"(?:[Ia] )?(?!{FUNCTIONS}|pi |mod )[A-Za-z]{{2,3}} \d")
_SET_BUILDER = re.compile(r"\{ ?[a-z] ?(?:∈ ?R ?)?[|:]([^{}]+)\}")
_VARIABLE = re.compile(r"[^\W\d](?:_\w+|\([^()]+\))?")
_COMPARISON = re.compile(r"([<>≤≥])")
_FLIPPED = str.maketrans("<>≤≥", "><≥≤")
_SIGNS = [str.maketrans("±∓", signs) for signs in ("+-", "-+")]
_DECIMAL_COMMA = re.compile(r"-?(?:0,\d+|\d+,\d\d?)(?: ?[^\d,]+)?")
_NOTHING = re.compile(
    r"∅|\{ ?\}|(?:there (?:is|are) )?no (?:real )?(?:solution|root)s?|(?:the )?empty set|无解",
    re.IGNORECASE,
)
_EVERYTHING = re.compile(r"(?:all|any) real(?: number)?s?|全体实数", re.IGNORECASE)
_DEEPEST = 3
_MOST_ITEMS = 64


def read_maths(text: str, *, ordered: bool = False, allow_nouns: bool = True) -> Value | None:
    """Return the value of a text in plain notation, if the whole of it is mathematics.

    A list without brackets is a set of solutions, unless it is `ordered`.
    """
    if _NOTHING.fullmatch(text):
        return Value(Kind.MATHS, text, _unordered([]))
    text = "(-∞, ∞)" if _EVERYTHING.fullmatch(text) else text
    if not _STRUCTURE.search(text):
        value = read_quantity(text, allow_nouns=allow_nouns)
        return None if value and not _has_unit(value) and _WORD_THEN_NUMBER.match(text) else value
    if builder := _SET_BUILDER.fullmatch(text):
        text = builder[1].strip()
    is_combined = _OPERATION.search(text) or (_COMPARISON.search(text) and _JOINER.search(text))
    if is_combined and (region := simplest(text, lambda piece: _item(piece, 1))):
        return (value := _list(region, False, 0)) and value._replace(shown=text)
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
    names = [name for item in items if _NAME.fullmatch(name := _EQUALS.split(item)[0].strip())]
    width = len(set(names)) if len(_EQUALS.findall(text)) == len(names) == len(parts) else 0
    keys = _keys(parts)
    if 1 < width < len(parts) and names == names[:width] * (len(names) // width):
        # "x=1, y=2 or x=3, y=4" are two solutions.
        rows = (sorted(items[at : at + width]) for at in range(0, len(items), width))
        tuples = (f"({', '.join(_EQUALS.split(item)[-1] for item in row)})" for row in rows)
        return (value := _list(", ".join(tuples), ordered, depth)) and value._replace(shown=text)
    in_order = ("(", *keys, ")")
    if len(keys) == width > 1:
        by_name = [key for _, key in sorted(zip(names, keys, strict=False), key=lambda p: p[0])]
        return Value(Kind.MATHS, text, ("(", *by_name, ")"), (_unordered(keys),), parts=parts)
    decimal = read_quantity(text.replace(",", ".")) if _DECIMAL_COMMA.fullmatch(text) else None
    also = (in_order, decimal.key, *decimal.also) if decimal and decimal.amount else (in_order,)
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
    return [item.translate(signs) for item in items for signs in _SIGNS[: 1 + ("±" in item)]]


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
    if lefts and "≈" in text and (exact := read_quantity(lefts[-1])) and exact.amount:
        return (value := _item(right, depth)) and value._replace(also=(*value.also, exact.key))
    if lefts:
        return _equation(text, lefts[-1], right, depth)
    if _COMPARISON.search(text):
        return _inequality(text)
    return read_quantity(text, allow_nouns=not depth) or _bracketed(text, depth)


def _equation(text: str, left: str, right: str, depth: int) -> Value | None:
    value = _item(right, depth)
    is_named = _NAME.fullmatch(left) and not re.fullmatch("[xyz]{2}", left)
    key, symbols = _relation(left, "=", right) if text.count("=") == 1 else (None, frozenset())
    if value is None or not key:
        return value
    if is_named:
        return value._replace(equation=key)
    return Value(Kind.MATHS, text, key, parts=(value,), symbols=symbols, equation=key)


def _relation(left: str, sign: str, right: str) -> tuple[Hashable, frozenset[str]]:
    """Return what the rearrangements of an equation or an inequality share, and its variables."""
    difference = work_out(f"{left}-({right})")
    if not difference or not difference.symbols or not difference.values[0]:
        return None, frozenset()
    first, *others = difference.values
    sign = sign.translate(_FLIPPED) if first.real < 0 else sign
    return (sign, *(spelled(other / first) for other in others)), difference.symbols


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
    is_line = [part.shown.lstrip("+") for part in parts] == ["-∞", "∞"]
    also = (reals.key,) if is_line and (reals := read_quantity("R")) else ()
    return Value(Kind.MATHS, text, (opener, *keys, closer), also, parts=parts)


def _inequality(text: str) -> Value | None:
    """Read `1 < x ≤ 2` as the interval `(1, 2]`."""
    parts = [part.strip() for part in _COMPARISON.split(text)]
    if parts[1] in ">≥":
        parts = [part.translate(_FLIPPED) for part in reversed(parts)]
    if {">", "≥"} & {*parts}:
        return None
    key = _relation(*parts)[0] if len(parts) == 3 else None
    names = [part for part in parts[::2] if _VARIABLE.fullmatch(part)]
    if len(names) > 2 and len(parts) < 2 * len(names) and parts[2] not in "xyz":
        labels = tuple(Value(Kind.LABEL, name, name) for name in names)
        return Value(Kind.MATHS, text, tuple(parts), parts=labels, symbols=frozenset(names))
    if len(parts) == 3:
        parts = ["-∞", "<", *parts] if parts[0] in names else [*parts, "<", "∞"]
    is_interval = len(parts) == 5 and parts[2] in names
    written = f"{'[('[parts[1] == '<']}{parts[0]}, {parts[-1]}{'])'[parts[-2] == '<']}"
    if is_interval and (interval := _bracketed(written, 0)):
        return interval._replace(shown=text, also=(key,) if key else ())
    return Value(Kind.MATHS, text, key, is_as_written=True) if key else None
