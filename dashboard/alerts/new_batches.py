"""Sorts a step's batches into what is news to the rules, and what is only history."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from dashboard.alerts.conditions.base import REMEMBERED, Observation
from dashboard.alerts.conditions.rising import LESSONS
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
