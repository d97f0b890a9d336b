"""The result of every comparer. It stands apart from `diversity.ideas`, which imports them all."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Ideas:
    """Which responses give the same answer."""

    compared_by: str
    """`answer`, `structure`, `code` or `wording`."""
    idea_of: tuple[int | None, ...]
    """Each response's idea, or None if it is not usable. Idea 0 is the largest."""
    finals: tuple[str | None, ...]
    """Each response's final answer as a reader is shown it, or None."""

    @classmethod
    def from_keys(
        cls,
        compared_by: str,
        keys: Iterable[Hashable | None],
        finals: Iterable[str | None] | None = None,
    ) -> Self:
        """Make one idea of the responses with equal keys. A key of None is not usable."""
        keys = list(keys)
        positions: dict[Hashable, list[int]] = {}
        for position, key in enumerate(keys):
            if key is not None:
                positions.setdefault(key, []).append(position)
        idea_of: list[int | None] = [None] * len(keys)
        # The sort is stable, so ideas of one size stay in the order of their first appearance.
        for idea, group in enumerate(sorted(positions.values(), key=len, reverse=True)):
            for position in group:
                idea_of[position] = idea
        shown = (None,) * len(keys) if finals is None else tuple(finals)
        if len(shown) != len(keys):
            raise ValueError(f"there are {len(keys)} keys but {len(shown)} finals")
        return cls(compared_by, tuple(idea_of), shown)

    @property
    def count(self) -> int:
        """The number of ideas."""
        return len(set(self.idea_of) - {None})

    @property
    def groups(self) -> tuple[tuple[int, ...], ...]:
        """The positions of each idea's responses, the largest idea first."""
        groups: list[list[int]] = [[] for _ in range(self.count)]
        for position, idea in enumerate(self.idea_of):
            if idea is not None:
                groups[idea].append(position)
        return tuple(map(tuple, groups))


def fewest_to_read(responses: int, force: bool) -> int:
    """Return how many responses a comparer must read to apply: half, and two where there are."""
    return 1 if force or responses < 2 else max(2, (responses + 1) // 2)


def verbatim(text: str) -> Hashable:
    """Return the key of an unread response, which is one idea only with its own copies."""
    return "verbatim", *filter(None, map(str.rstrip, text.strip().splitlines()))
