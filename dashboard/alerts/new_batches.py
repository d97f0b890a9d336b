"""Sorts a step's batches into what is news to the rules, and what they only learn from."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from dashboard.alerts.conditions.base import REMEMBERED, Condition, Observation
from dashboard.alerts.conditions.rising import LESSONS
from dashboard.alerts.decision import WORTH_LEARNING, State
from dashboard.alerts.observations import observe
from dashboard.batches.models import HISTORY_AFTER, LATE_AFTER, Batch
from dashboard.projects.models import Project


@dataclass
class NewBatches:
    """One domain's batches in a step."""

    domain_id: int = 0
    # The id of the last batch that the rules have seen, in this step or before.
    newest: int = 0
    new: list[Observation] = field(default_factory=list)
    # Earlier batches with another verdict or grade.
    rejudged: list[Observation] = field(default_factory=list)
    # They came too late to open, join or resolve an alert, but they show what is usual.
    history: list[Observation] = field(default_factory=list)

    @cached_property
    def stored(self) -> list[Observation]:
        """The domain's latest batches by their own times, oldest first."""
        batches = Batch.objects.filter(domain=self.domain_id, pk__lte=self.newest)
        latest = batches.order_by("-timestamp", "-pk")[: LESSONS + REMEMBERED]
        return [observation for _, observation in observe(latest)][::-1]


def by_domain(
    project: Project, taken: Iterable[tuple[int, Observation]], seen_before: int, newest: int
) -> dict[str, NewBatches]:
    """Return the news under each domain's name. Batches up to `seen_before` are not new."""
    grouped = defaultdict(list)
    for domain_id, observation in taken:
        grouped[domain_id].append(observation)
    found: dict[str, NewBatches] = defaultdict(NewBatches)
    names = dict(project.domains.filter(pk__in=grouped).values_list("pk", "name"))
    for domain_id, observations in grouped.items():
        news = found[names[domain_id]] = NewBatches(domain_id, newest)
        history = _history_among(observations, domain_id)
        for each in observations:
            if each.batch in history:
                news.history.append(each)
            else:
                (news.new if each.batch > seen_before else news.rejudged).append(each)
    return found


def _history_among(observations: list[Observation], domain_id: int) -> set[int]:
    """A late batch is news if it is under a day old and its domain has nothing newer.

    The rest of its own backlog does not count as newer, unless that has caught up with the present.
    """
    late = [each for each in observations if each.is_late]
    recent = [each for each in late if each.delay <= HISTORY_AFTER.total_seconds()]
    history = {each.batch for each in late}
    if not recent:
        return history
    batches = Batch.objects.filter(domain=domain_id).order_by("-timestamp")
    own_time, arrival = batches.values_list("timestamp", "received_at")[0]
    if arrival - own_time > LATE_AFTER:
        batches = batches.filter(pk__lt=recent[0].batch)
    known = batches.values_list("timestamp", flat=True).first()
    newest = known.timestamp() if known else -math.inf
    for each in recent:
        # Rounded, since batches of one moment must not pass for older than each other.
        if (sent_at := each.at - each.delay) >= newest - 0.001:
            history.remove(each.batch)
            newest = sent_at
    return history


@dataclass
class Lessons:
    """When a rule is to learn what is usual from a domain's stored batches, and from which."""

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
