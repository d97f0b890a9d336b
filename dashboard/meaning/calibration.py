"""How well similarities separate batches labelled "same" from those labelled "different"."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from diversity.comparers.base import Comparison, Similarities
from diversity.differences.near_copies import Pair

LOWEST_PERCENT = 5


def converges_up_to(similarities: Similarities, apart: Collection[Pair] = ()) -> float:
    """Return the highest threshold, in hundredths, at which these answers converge."""

    def is_diverse(percent: int) -> bool:
        return not Comparison.of_similarities(similarities, percent / 100, apart).agrees

    return bisect_left(range(1, 101), True, key=is_diverse) / 100


@dataclass(frozen=True)
class Catch:
    """What one threshold does to the labelled batches."""

    threshold: float
    caught: int
    same: int
    false_alarms: int
    different: int

    @property
    def recall(self) -> float | None:
        return self.caught / self.same if self.same else None

    @property
    def false_alarm_rate(self) -> float | None:
        return self.false_alarms / self.different if self.different else None


class Labelled:
    def __init__(self, scored: Iterable[tuple[float, bool]]) -> None:
        """Take each batch's similarity, and whether it is labelled "same"."""
        ordered = sorted(scored)
        self.same = [similarity for similarity, is_same in ordered if is_same]
        self.different = [similarity for similarity, is_same in ordered if not is_same]

    def __len__(self) -> int:
        return len(self.same) + len(self.different)

    def auc(self) -> float | None:
        """The chance that a "same" batch outscores a "different" one; a tie counts half."""
        if not self.same or not self.different:
            return None
        others = self.different
        wins = sum(bisect_left(others, value) + bisect_right(others, value) for value in self.same)
        return wins / (2 * len(self.same) * len(others))

    def at(self, threshold: float) -> Catch:
        same, different = len(self.same), len(self.different)
        return Catch(
            threshold=threshold,
            caught=same - bisect_left(self.same, threshold),
            same=same,
            false_alarms=different - bisect_left(self.different, threshold),
            different=different,
        )

    def best_threshold(self) -> float | None:
        """The hundredth with the most recall less false alarms; among equals, the middle one."""
        if not self.same or not self.different:
            return None
        outcomes = [self.at(percent / 100) for percent in range(LOWEST_PERCENT, 101)]
        gains = [o.caught * o.different - o.false_alarms * o.same for o in outcomes]
        top = max(gains)
        best = [o.threshold for o, gain in zip(outcomes, gains, strict=True) if gain == top]
        return best[len(best) // 2] if top > 0 else None
