"""Brings a set of real numbers into its simplest form: `x≥0 and x≠0` is `(0, ∞)`."""

import re
from bisect import bisect_right
from collections.abc import Callable
from math import inf

from diversity.finals.formulas import FUNCTIONS
from diversity.finals.value import Value

Edge = tuple[float, bool]
"""Where a set begins or ends: a number, and whether just after it rather than just before."""

# The operation that binds least comes first. Each tells from its sets whether a number is kept.
_OPERATIONS: dict[str, Callable[[list[bool]], bool]] = {
    r"(?<![a-z])or(?![a-z])|或": any,
    r" and |且|,(?= ?[a-z] ?≠)": all,
    r"∖|(?<=R) ?-": lambda inside: inside[0] and not any(inside[1:]),
    "∪": any,
    "∩": all,
}
_NAMING = re.compile(r"^[^=∈<>≤≥≠]+[=∈] ?(?=[(\[{R])")
_VARIABLE = re.compile(rf"or|and|{FUNCTIONS}|[eR]|([A-Za-z])")


def simplest(text: str, read: Callable[[str], Value | None]) -> str | None:
    """Return the intervals and points of a text in order, given what reads one of them."""
    shown: dict[float, str] = {}

    def size_of(end: Value | None) -> float:
        if not end or not (end.amount or end.symbols == {"∞"}) or end.key == end.equation:
            raise ValueError("it is no real number")
        size = float(f"{end.amount.size:.13g}") if end.amount else -inf if "-" in end.shown else inf
        shown[size] = end.shown
        return size

    def edges_of(text: str) -> list[Edge]:
        for separator, keeps in _OPERATIONS.items():
            if len(pieces := re.split(separator, text)) > 1:
                return _combined([edges_of(piece.strip()) for piece in pieces], keeps)
        if re.match(r"\w ?≠", text):
            return edges_of(f"R∖{{{text.partition('≠')[2]}}}")
        value = read("(-∞, ∞)" if text == "R" else text)
        sizes = [size_of(end) for end in (value and value.parts) or [value]]
        if not (value and value.parts and isinstance(value.key, tuple)):
            return _combined([[(size, False), (size, True)] for size in sizes], any)
        if len(sizes) != 2 or sizes[0] >= sizes[1] or value.key[0] not in ("(", "["):
            raise ValueError("it is no interval")
        return [(sizes[0], value.key[0] == "("), (sizes[1], value.key[-1] == "]")]

    text = _NAMING.sub("", text)
    try:
        edges = edges_of(text) if len(set(_VARIABLE.findall(text)) - {""}) < 2 else []
    except ValueError:
        return None
    spans = [
        f"{'[('[is_open]}{shown[low]}, {shown[high]}{')]'[is_closed]}" if low < high else shown[low]
        for (low, is_open), (high, is_closed) in zip(edges[::2], edges[1::2], strict=True)
    ]
    # Nothing is left of "x<1 and x>3", but people write that for a union.
    return "∪".join(spans) if len({size for size, _ in edges}) > len(spans) else None


def _combined(sets: list[list[Edge]], keeps: Callable[[list[bool]], bool]) -> list[Edge]:
    kept: list[Edge] = []
    for edge in sorted({edge for one in sets for edge in one}):
        if keeps([bisect_right(one, edge) % 2 == 1 for one in sets]) != len(kept) % 2:
            kept.append(edge)
    return kept
