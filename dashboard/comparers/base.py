"""What a comparer is given, and what it gives back."""

import struct
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, compress
from typing import NamedTuple, Self

from dashboard.comparers import linkage, scoring
from diversity.comparers.near_copies import Pair, tell_apart
from diversity.finals.grouping import CONVERGED_SHARE
from diversity.formats.media import PLACEHOLDER
from diversity.ideas import Ideas

NEAR_COPY = 0.8


class Overrule(NamedTuple):
    """What an owner has chosen for a domain. Blank leaves the choice to the comparers."""

    comparer: str = ""
    # What final answers follow.
    marker: str = ""
    # The dotted paths of the JSON fields that count.
    fields: tuple[str, ...] = ()


AUTOMATIC = Overrule()


class Similarities(NamedTuple):
    """The pairs as `scoring.Scores` packs them, and their mean."""

    pairs: bytes
    mean: float

    def values(self) -> tuple[float, ...]:
        return struct.unpack(f"<{len(self.pairs) // 4}f", self.pairs)


@dataclass
class Answers:
    """The usable responses of a batch, two or more, with their reasoning set aside."""

    prompt: str
    # Empty once retention has dropped them.
    texts: Sequence[str]
    wording: Similarities
    overrule: Overrule = AUTOMATIC
    # The final answers that the sender extracted, if it did for any response.
    given: Sequence[str | None] | None = None
    # None until the worker has scored them.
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
    def told_apart(self) -> set[Pair]:
        """The pairs that differ however alike they look: by a negation, a number, an image."""
        positions, reached = range(len(self.texts)), NEAR_COPY - scoring.STORED_ERROR
        are_near = [value >= reached for value in self.wording.values()]
        apart = tell_apart(self.texts, compress(combinations(positions, 2), are_near))
        media = [PLACEHOLDER.findall(text) if "[" in text else [] for text in self.texts]
        if any(media):
            apart |= {(a, b) for a, b in combinations(positions, 2) if media[a] != media[b]}
        return apart


class Comparison(NamedTuple):
    # For each answer, the number of its idea. Idea 0 is the largest.
    idea_of: Sequence[int | None]
    # How far the answers agree, from 0 to 1, and from where on they count as the same.
    agreement: float
    needed: float
    # Whether some answers are shown to differ, which is more than not being found alike.
    shows_difference: bool
    # Each answer in a few words, where the comparer has read one.
    finals: Sequence[str | None] = ()

    @classmethod
    def of_ideas(cls, ideas: Ideas | None) -> Self | None:
        if ideas is None:
            return None
        share = ideas.idea_of.count(0) / len(ideas.idea_of)
        return cls(ideas.idea_of, share, CONVERGED_SHARE, share < 1, ideas.finals)

    @classmethod
    def of_similarities(
        cls, similarities: Similarities, threshold: float, apart: Collection[Pair] = ()
    ) -> Self:
        """Group answers that are alike enough. The pairs in `apart` count as not alike at all."""
        values, mean = similarities.values(), similarities.mean
        reached = threshold - scoring.STORED_ERROR
        size = scoring.size_of(len(values))
        if max(values) < reached and not apart:
            return cls(range(size), mean, threshold, False)
        if min(values) >= reached and not apart:
            return cls([0] * size, max(mean, threshold), threshold, False)
        matrix = scoring.unpack(similarities.pairs)
        for first, second in apart:
            mean -= float(matrix[first, second]) / len(values)
            # So far below zero that no likeness of other pairs can join the two.
            matrix[first, second] = matrix[second, first] = -len(values)
        groups = linkage.group(matrix, reached)
        idea_of = {row: idea for idea, rows in enumerate(groups) for row in rows}
        return cls([idea_of[row] for row in range(size)], max(mean, 0), threshold, bool(apart))

    @property
    def agrees(self) -> bool:
        return self.agreement >= self.needed


class Comparer(NamedTuple):
    # Stored as `compared_by`, and shown as in "2 ideas, by final answer".
    name: str
    title: str
    # Returns None where the comparer does not apply.
    compare: Callable[[Answers], Comparison | None]
    # Whether it finds answers equal or not, rather than more or less alike.
    is_exact: bool = True
