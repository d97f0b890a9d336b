"""A final answer, read."""

from collections.abc import Hashable
from enum import IntEnum, auto
from typing import NamedTuple

from diversity.finals.units import Unit


class Kind(IntEnum):
    MATHS = auto()
    """A number, a quantity, a formula, or a collection of these."""
    OPTION = auto()
    YES_OR_NO = auto()
    LABEL = auto()
    DATE = auto()


class Amount(NamedTuple):
    """One real number, and what its spelling and the words after it tell."""

    size: float
    step: float = 0.0
    """What its last digit is worth. A fraction or a root has none."""
    is_measured: bool = False
    """It has decimals, a power of ten or a word such as "million", so it may have been rounded."""
    unit: Unit | None = None
    noun: str = ""
    """The words after it, if they are no unit that we know."""
    sense: str = ""
    """A word that says as much as the number does, such as "north" or "decrease"."""


class Value(NamedTuple):
    kind: Kind
    shown: str
    key: Hashable
    """Values with one key are equal."""
    also: tuple[Hashable, ...] = ()
    """The keys of barer ways to write it: `50%` may be given as `50` or as `0.5`."""
    amount: Amount | None = None
    parts: tuple["Value", ...] = ()
    """The items of a list, a tuple, an interval or a set."""
    symbols: frozenset[str] = frozenset()
    """The variables of a formula."""
    equation: Hashable = None
    """What all the rearrangements of an equation share."""
    is_as_written: bool = False
    """Its key is only its spelling, so another key does not show another value."""
    readings: tuple[tuple[int, ...], ...] = ()
    """What a date or a time of day may stand for, the largest unit first."""
    literal: str = ""
    """Its one spelling, if it is a quoted string or holds one."""
