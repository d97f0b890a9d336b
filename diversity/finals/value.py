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


class Value(NamedTuple):
    kind: Kind
    shown: str
    key: Hashable
    """Values with one key are equal."""
    also: tuple[Hashable, ...] = ()
    """The keys of barer ways to write it: `50%` may be given as `50` or as `0.5`."""
    size: float | None = None
    """Roughly how large it is, if it is one number."""
    unit: Unit | None = None
    slack: float = 0.0
    """The share by which a decimal may be off, if it was rounded."""
    is_endless: bool = False
    """Whether it has to be rounded to be written as a decimal."""
