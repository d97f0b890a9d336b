"""Holds verdicts and ideas against labels that say which responses give the same answer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

from dashboard.batches.models import AGREED, Batch, Verdict
from diversity.comparers.base import CONVERGED_SHARE

# A text, or else whether the response is right. Two wrong ones may or may not be the same.
Label = str | bool | None


@dataclass
class Share:
    count: int = 0
    total: int = 0

    def add(self, is_counted: bool) -> None:
        self.count += is_counted
        self.total += 1

    @property
    def rate(self) -> float | None:
        return self.count / self.total if self.total else None


@dataclass
class Accuracy:
    batches: int = 0
    compared_by: Counter[str] = field(default_factory=Counter)
    disagreeing_flagged: Share = field(default_factory=Share)
    unanimous_caught: Share = field(default_factory=Share)
    different_pairs_joined: Share = field(default_factory=Share)
    same_pairs_joined: Share = field(default_factory=Share)

    def add(self, batch: Batch, labels: Sequence[Label]) -> None:
        """Count a compared batch. `labels` go by position, with None where a label is not known."""
        self.batches += 1
        if batch.verdict == Verdict.UNMEASURED or batch.compared_by is None:
            return
        self.compared_by[batch.compared_by] += 1
        usable = [labels[position] for position in batch.usable_positions]
        if len(set(usable)) == 1 and _shows_sameness(usable[0], batch):
            self.unanimous_caught.add(batch.verdict in AGREED)
        elif _disagrees(usable):
            self.disagreeing_flagged.add(batch.verdict in AGREED)
        known = [at for at in batch.usable_positions if labels[at] is not None]
        for first, second in combinations(known, 2):
            idea = batch.idea_of[first]
            is_joined = idea is not None and idea == batch.idea_of[second]
            if labels[first] != labels[second]:
                self.different_pairs_joined.add(is_joined)
            elif _shows_sameness(labels[first], batch):
                self.same_pairs_joined.add(is_joined)

    @property
    def balanced_accuracy(self) -> float | None:
        """Over pairs: the mean of the same ones joined and the different ones kept apart."""
        same, different = self.same_pairs_joined.rate, self.different_pairs_joined.rate
        return None if same is None or different is None else (same + 1 - different) / 2


def _shows_sameness(label: Label, batch: Batch) -> bool:
    """Whether two responses with this label are the same. Two right programs need not be."""
    return isinstance(label, str) or (label is True and batch.compared_by != "code")


def _disagrees(labels: Sequence[Label]) -> bool:
    """Whether no answer could hold enough of the batch, whatever the unlabelled responses say."""
    counts = Counter(labels)
    unknown = counts.pop(None, 0)
    return max(counts.values(), default=0) + unknown < CONVERGED_SHARE * len(labels)
