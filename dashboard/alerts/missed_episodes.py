"""Finds the episodes that a rule missed, because their scores or grades came after they ended."""

from collections.abc import Callable, Collection, Sequence

from django.db.models import F, Q

from dashboard.alerts.conditions.base import REMEMBERED, Condition, Observation
from dashboard.alerts.decision import Episode, episodes, warmed_up
from dashboard.alerts.observations import observe
from dashboard.batches.models import LATE_AFTER, Batch

# These bound the time for which a step holds the project.
MOST_REPLAYS = 10
BATCHES_A_REPLAY = 400
MOST_IN_A_WINDOW = 2_000

# Given batch ids, returns those of which people have been told.
Reported = Callable[[Collection[int]], set[int]]


def missed(
    condition: Condition, late: Sequence[Observation], newest: int, reported: Reported
) -> list[Episode]:
    """Replay the stretches around the batches that have turned bad, up to the batch `newest`."""
    bad = {observation.batch for observation in late if condition.value(observation)}
    unexplained = bad - reported(bad)
    found: list[Episode] = []
    for _ in range(MOST_REPLAYS):
        if not unexplained:
            break
        start = min(unexplained)
        before, after = _around(condition, start, newest)
        known = reported([each.batch for each in before + after if condition.value(each)])
        before, after = ([o for o in part if o.batch not in known] for part in (before, after))
        replayed = episodes(condition, warmed_up(condition, before), [(o.at, o) for o in after])
        found += [each for each in replayed if each.batches & unexplained]
        unexplained -= {start, *(observation.batch for observation in after)}
    return found


def _around(
    condition: Condition, pk: int, newest: int
) -> tuple[list[Observation], list[Observation]]:
    """Return what the rule knew before this batch, and the batches from it on."""
    domain, moment = Batch.objects.values_list("domain", "timestamp").get(pk=pk)
    batches = Batch.objects.filter(domain=domain, pk__lte=newest).exclude(is_quiet=True)
    batches = batches.filter(Q(received_at__lte=F("timestamp") + LATE_AFTER) | Q(pk=pk))
    earlier = batches.filter(timestamp__lte=moment, pk__lt=pk).order_by("-timestamp", "-pk")
    later = batches.filter(timestamp__gte=moment, pk__gte=pk).order_by("timestamp", "pk")
    if condition.window_length:
        earlier = earlier.filter(timestamp__gt=moment - condition.window_length)
        # A part of the window could have quite another share than the whole.
        if earlier[MOST_IN_A_WINDOW:].exists():
            return [], []
    else:
        earlier = earlier[:REMEMBERED]
    before, after = (
        sorted(seen._replace(awaits_meaning=False) for _, seen in observe(part))
        for part in (earlier, later[:BATCHES_A_REPLAY])
    )
    return before, after
