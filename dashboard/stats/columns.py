"""A column whose values repeat, so that what follows from a value is worked out once."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from dashboard.stats.estimates import Integers, Mask

T = TypeVar("T")
U = TypeVar("U")
H = TypeVar("H", bound=Hashable)


@dataclass(frozen=True)
class Categorical(Generic[T]):
    """Rows share their values, so none may be changed."""

    values: list[T]
    # For each row, the place of its value.
    codes: Integers

    def __iter__(self) -> Iterator[T]:
        return map(self.values.__getitem__, self.codes.tolist())

    def map(self, function: Callable[[T], U]) -> "Categorical[U]":
        return Categorical(list(map(function, self.values)), self.codes)

    def merged(self: "Categorical[H]") -> "Categorical[H]":
        """Give one code to values that `map` has made equal."""
        distinct = categorical(self.values)
        return Categorical(distinct.values, distinct.codes[self.codes])

    def take(self, rows: Integers | Mask) -> "Categorical[T]":
        kept, codes = np.unique(self.codes[rows], return_inverse=True)
        return Categorical([self.values[at] for at in kept.tolist()], codes)

    def beside(self, other: "Categorical[U]") -> "Categorical[tuple[T, U]]":
        width = max(len(other.values), 1)
        pairs, codes = np.unique(self.codes * width + other.codes, return_inverse=True)
        values = [(self.values[at // width], other.values[at % width]) for at in pairs.tolist()]
        return Categorical(values, codes)

    def array(self, dtype: DTypeLike) -> NDArray[Any]:
        return np.array(self.values, dtype)[self.codes]

    def flat(self: "Categorical[Any]", dtype: DTypeLike) -> tuple[NDArray[Any], Integers]:
        """Join the rows' lists. Returns their items, and how many each row has."""
        items = np.array([*chain.from_iterable(self.values)], dtype)
        lengths = np.fromiter(map(len, self.values), np.intp)
        sizes, ends = lengths[self.codes], np.cumsum(lengths)[self.codes]
        return items[np.repeat(ends - np.cumsum(sizes), sizes) + np.arange(sizes.sum())], sizes


def categorical(column: Iterable[H]) -> Categorical[H]:
    """Number the values in the order in which they first come."""
    rows = list(column)
    numbers = {value: number for number, value in enumerate(dict.fromkeys(rows))}
    return Categorical(list(numbers), np.fromiter(map(numbers.__getitem__, rows), np.intp))
