"""Says when a rule is to learn what is usual from a domain's stored batches, and from which."""

from dataclasses import dataclass
from functools import cached_property

from dashboard.alerts.conditions.base import Condition, Observation
from dashboard.alerts.decision import WORTH_LEARNING, State
from dashboard.alerts.new_batches import NewBatches


@dataclass
class Lessons:
    condition: Condition
    state: State
    news: NewBatches
    # Those of the news that the rule is about to see for itself.
    coming: list[Observation]

    @cached_property
    def unlearnt(self) -> int:
        """How many batches have passed the rule by, this step's among them."""
        news = self.news
        counted = sum(self.condition.value(each) is not None for each in news.new)
        unseen = counted + len(news.rejudged) + len(news.history) - len(self._seen)
        return min(self.state.unlearnt + unseen, WORTH_LEARNING)

    @property
    def are_due(self) -> bool:
        enough = 1 if self._perhaps_first else WORTH_LEARNING
        return bool(self.coming) and not self.state.is_firing and self.unlearnt >= enough

    @property
    def batches(self) -> list[Observation]:
        left_out = self._seen | self._later | {mark.batch for mark in self.state.evidence.marks}
        if self.condition.without_learning:
            left_out |= self._perhaps_first  # They are for the search for missed episodes.
        return [each for each in self.news.stored if each.batch not in left_out]

    @property
    def left_for_later(self) -> int:
        return min(len(self._later), WORTH_LEARNING)

    @cached_property
    def _seen(self) -> set[int]:
        return {each.batch for each in self.coming if each.batch > self.state.spent}

    @cached_property
    def _perhaps_first(self) -> set[int]:
        """The bad batches that are coming, in a domain that is not known to have had any."""
        if self.condition.is_usual(self.state.evidence):
            return set()
        return {each.batch for each in self.coming if self.condition.value(each)}

    @cached_property
    def _later(self) -> set[int]:
        """History that arrived after a first bad batch must not hide it, however soon it came."""
        bad = [each.batch for each in self.news.new if each.batch in self._perhaps_first]
        first = min(bad, default=0)
        return {each.batch for each in self.news.history if 0 < first < each.batch}
