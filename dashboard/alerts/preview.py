"""When a rule would have fired, by the same decision that the worker runs."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from dashboard.alerts.conditions.base import Condition, Observation
from dashboard.alerts.decision import Episode, State, episodes
from dashboard.alerts.observations import observe
from dashboard.batches.models import Batch
from dashboard.common.times import from_seconds
from dashboard.projects.models import Project

LENGTH = timedelta(days=30)
# So that a preview costs the same in a project of any size.
MOST_BATCHES = 100_000


@dataclass(frozen=True)
class Preview:
    since: datetime
    until: datetime
    batches: int
    # The oldest batches were left out, so `since` is later than asked.
    is_cut: bool
    # Newest first.
    episodes: list[Episode]


def run(project: Project, condition: Condition, domain: str, now: datetime) -> Preview:
    """Replay batches at their own times, so that imported history shows what the rule would do."""
    batches = project.batches.all()
    if domain:
        batches = Batch.objects.filter(domain=project.domains.filter(name=domain).first())
    recent = batches.filter(timestamp__range=(now - LENGTH, now)).order_by("-timestamp", "-pk")
    found = list(observe(recent[:MOST_BATCHES], "timestamp"))[::-1]
    events: dict[int, list[tuple[float, Observation | None]]] = defaultdict(list)
    for order, (pk, seen) in enumerate(found, 1):
        events[pk].append((seen.at, seen._replace(batch=order, awaits_meaning=False)))
    names = dict(project.domains.values_list("pk", "name"))
    fired = [
        replace(episode, domain=names[pk])
        for pk, own in events.items()
        for episode in episodes(condition, State(), [*own, (now.timestamp(), None)])
    ]
    fired.sort(key=lambda each: each.opened_at, reverse=True)
    is_cut = len(found) == MOST_BATCHES
    since = from_seconds(found[0][1].at) if is_cut else now - LENGTH
    return Preview(since, now, len(found), is_cut, fired)
