"""When a rule would have fired, by the same decision that the worker runs."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from dashboard.alerts.conditions.base import Condition, Observation
from dashboard.alerts.decision import Change, State, replay
from dashboard.alerts.observations import observe
from dashboard.alerts.watches import moment
from dashboard.batches.models import Batch
from dashboard.projects.models import Project

LENGTH = timedelta(days=30)
# So that a preview costs the same in a project of any size.
MOST_BATCHES = 100_000


@dataclass
class Episode:
    domain: str
    cause: str
    opened_at: datetime
    resolved_at: datetime | None = None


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
    by_domain: dict[int, list[Observation]] = defaultdict(list)
    for order, (pk, seen) in enumerate(found, 1):
        by_domain[pk].append(seen._replace(batch=order, awaits_meaning=False))
    names = dict(project.domains.values_list("pk", "name"))
    episodes = [
        episode
        for pk, observations in by_domain.items()
        for episode in _episodes(condition, names[pk], observations, now)
    ]
    episodes.sort(key=lambda episode: episode.opened_at, reverse=True)
    is_cut = len(found) == MOST_BATCHES
    since = moment(found[0][1].at) if is_cut else now - LENGTH
    return Preview(since, now, len(found), is_cut, episodes)


def _episodes(
    condition: Condition, domain: str, observations: list[Observation], now: datetime
) -> Iterator[Episode]:
    events = [(observation.at, observation) for observation in observations]
    for state, change, _ in replay(condition, State(), [*events, (now.timestamp(), None)]):
        if change is Change.OPEN:
            cause = condition.cause(state.evidence, state.clock)
            episode = Episode(domain, cause, moment(state.clock))
            yield episode
        elif change is Change.RESOLVE:
            episode.resolved_at = moment(state.clock)
