"""What a comparer is given, and what it gives back."""

import math
import struct
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple, Self

from diversity.comparers import linkage
from diversity.differences.near_copies import Pair, tell_apart
from diversity.differences.swaps import short_texts_apart
from diversity.formats.media import PLACEHOLDER
from diversity.vendi import pairwise_similarity

# A batch has converged once one idea holds this share of the responses that have an idea.
CONVERGED_SHARE = 0.9
NEAR_COPY = 0.8
# Pairs are kept as float32, which may put an exact tie this far under a threshold.
STORED_ERROR = 1e-6

# Where a piece of a text starts and ends.
Span = tuple[int, int]


class Overrule(NamedTuple):
    """What an owner has chosen for a domain. Blank leaves the choice to the comparers."""

    comparer: str = ""
    # What final answers follow.
    marker: str = ""
    # The dotted paths of the JSON fields that count.
    fields: tuple[str, ...] = ()


AUTOMATIC = Overrule()


class Similarities(NamedTuple):
    """The pairs above the diagonal, row by row, as little-endian float32, and their mean."""

    pairs: bytes
    mean: float

    @classmethod
    def of_wording(cls, texts: Sequence[str]) -> Self:
        row_of = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        matrix = pairwise_similarity(row_of)
        values = [matrix[a][b] for a, b in combinations(map(row_of.__getitem__, texts), 2)]
        return cls.of_values(values)

    @classmethod
    def of_values(cls, values: Sequence[float]) -> Self:
        mean = sum(values) / len(values) if values else 1.0
        return cls(struct.pack(f"<{len(values)}f", *values), mean)

    def values(self) -> tuple[float, ...]:
        return struct.unpack(f"<{len(self.pairs) // 4}f", self.pairs)


def size_of(pairs: int) -> int:
    """Return the number of answers that make this many pairs."""
    return (1 + math.isqrt(1 + 8 * pairs)) // 2


@dataclass
class Answers:
    """The usable responses of a batch, with their reasoning set aside."""

    prompt: str
    # Empty once the dashboard's retention has dropped them.
    texts: Sequence[str]
    # The dashboard has these already. Without them they are worked out if a comparer asks.
    known_wording: Similarities | None = None
    overrule: Overrule = AUTOMATIC
    # The final answers that the sender extracted, if it did for any response.
    given: Sequence[str | None] | None = None
    # The sender's grades, if it gave any.
    grades: Sequence[bool | None] = ()
    # None until the dashboard's worker has scored them.
    meaning: Similarities | None = None
    meaning_threshold: float = 1.0
    # The pairs of `meaning` with a judge's rulings in them, if it gave any.
    judged: bytes | None = None

    @property
    def has_named_finals(self) -> bool:
        """Whether the sender or an owner has said where the final answers are."""
        if self.given and 2 * self.given.count(None) < len(self.given):
            return True
        marker = self.overrule.marker
        return bool(marker) and any(marker in text for text in self.texts)

    @cached_property
    def wording(self) -> Similarities:
        return self.known_wording or Similarities.of_wording(self.texts)

    @cached_property
    def told_apart(self) -> set[Pair]:
        """The pairs that differ however alike they look: by a negation, an image, a grade."""
        reached = NEAR_COPY - STORED_ERROR
        texts, positions = self.texts, range(len(self.texts))
        pairs = zip(combinations(positions, 2), self.wording.values(), strict=False)
        near = [(a, b) for (a, b), value in pairs if value >= reached and texts[a] != texts[b]]
        apart = tell_apart(texts, near) if near else set()
        media = [PLACEHOLDER.findall(text) if "[" in text else [] for text in texts]
        if any(media):
            apart |= {(a, b) for a, b in combinations(positions, 2) if media[a] != media[b]}
        return apart | short_texts_apart(texts) | self._graded_apart()

    @property
    def are_copies(self) -> bool:
        """Whether all the texts are the same."""
        return len(set(map(str.strip, self.texts))) == 1

    def _graded_apart(self) -> set[Pair]:
        if not (True in self.grades and False in self.grades):
            return set()
        right = [at for at, grade in enumerate(self.grades) if grade]
        wrong = [at for at, grade in enumerate(self.grades) if grade is False]
        said = list(map(verbatim, self.texts)) or range(len(self.grades))
        return {(min(a, b), max(a, b)) for a in right for b in wrong if said[a] != said[b]}


@dataclass(frozen=True)
class Ideas:
    """Which responses give the same answer."""

    compared_by: str
    """`answer`, `structure`, `code` or `wording`."""
    idea_of: tuple[int | None, ...]
    """Each response's idea, or None if it is not usable or is unread. Idea 0 is the largest."""
    finals: tuple[str | None, ...]
    """Each response's final answer as a reader is shown it, or None."""
    read_by: tuple[str | None, ...] = field(default=(), compare=False)
    """The name of the rule that read each response, or None if it is unread."""
    spans: tuple[Span | None, ...] = field(default=(), compare=False)
    """Where the answer stands in each text that was compared, or None."""
    is_in_doubt: bool = field(default=False, compare=False)
    """Whether two of the ideas could not be shown to differ."""
    unread: tuple[int, ...] = field(default=(), compare=False)
    """The positions of the usable responses that have no idea."""
    sure: bool = field(default=False, compare=False)
    """Whether the count rests on every usable response read exactly, or on identical texts."""

    @classmethod
    def from_keys(
        cls,
        compared_by: str,
        keys: Iterable[Hashable | None],
        finals: Iterable[str | None] | None = None,
        **other_fields: Any,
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
        return cls(compared_by, tuple(idea_of), shown, **other_fields)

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


class Comparison(NamedTuple):
    # For each answer, the number of its idea. Idea 0 is the largest, and None is unread.
    idea_of: Sequence[int | None]
    # Whether some answers are shown to differ, which is more than not being found alike.
    shows_difference: bool
    # Each answer in a few words, where the comparer has read one.
    finals: Sequence[str | None] = ()
    # From an exact comparer: the name of the rule that read each answer, or None if it is unread.
    read_by: Sequence[str | None] = ()
    # From an exact comparer: what it took from each of `Answers.texts`, where it can point to that.
    spans: Sequence[Span | None] = ()
    # Whether an exact comparer could not show two of its ideas to be different.
    is_in_doubt: bool = False
    # `chain.compare` sets this. False means that the ideas are an estimate.
    is_sure: bool = False

    @classmethod
    def of_ideas(cls, ideas: Ideas | None) -> Self | None:
        if ideas is None:
            return None
        reading = ideas.finals, ideas.read_by, ideas.spans, ideas.is_in_doubt
        return cls(ideas.idea_of, ideas.count > 1, *reading)

    @classmethod
    def of_similarities(
        cls, similarities: Similarities, threshold: float, apart: Collection[Pair] = ()
    ) -> Self:
        """Group answers that are alike enough. The pairs in `apart` count as not alike at all."""
        values = similarities.values()
        reached = threshold - STORED_ERROR
        size = size_of(len(values))
        if max(values, default=0) < reached and not apart:
            return cls(list(range(size)), False)
        if min(values) >= reached and not apart:
            return cls([0] * size, False)
        matrix = linkage.square(values, size)
        for first, second in apart:
            # So far below zero that no likeness of other pairs can join the two.
            matrix[first][second] = matrix[second][first] = -len(values)
        groups = linkage.group(matrix, reached)
        idea_of = {row: idea for idea, rows in enumerate(groups) for row in rows}
        return cls([idea_of[row] for row in range(size)], bool(apart))

    @property
    def agrees(self) -> bool:
        return largest_share(self.idea_of) >= CONVERGED_SHARE


def largest_share(idea_of: Sequence[int | None]) -> float:
    """Return the share that the largest idea holds of the answers that have one."""
    return idea_of.count(0) / (len(idea_of) - idea_of.count(None))


class Comparer(NamedTuple):
    # Stored as `compared_by`, and shown as in "2 ideas, by final answer".
    name: str
    title: str
    # Returns None where the comparer does not apply.
    compare: Callable[[Answers], Comparison | None]
    # Whether it finds answers equal or not, rather than more or less alike.
    is_exact: bool = True
    # Whether it goes by the meaning of whole responses, which suits only prose.
    needs_prose: bool = False


def fewest_to_read(responses: int, force: bool) -> int:
    """Return how many responses a comparer must read to apply: half, and two where there are."""
    return 1 if force or responses < 2 else max(2, (responses + 1) // 2)


def verbatim(text: str) -> Hashable:
    """Return the key of an unread response, which is one idea only with its own copies."""
    return "verbatim", *filter(None, map(str.rstrip, text.strip().splitlines()))
