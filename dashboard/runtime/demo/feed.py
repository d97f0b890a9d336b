"""Stores the story: its past at the start, and then a trickle."""

import math
from collections.abc import Iterable, Iterator
from itertools import groupby
from random import Random

from django.core.management import CommandError
from django.utils import timezone

from dashboard.alerts import engine, retries
from dashboard.batches import canonical, store
from dashboard.batches.drafts import draft_all
from dashboard.batches.identity import identify
from dashboard.common.db import write_transaction
from dashboard.common.times import from_seconds, to_seconds
from dashboard.projects.models import Project
from dashboard.runtime.demo import lookups, story, sums
from dashboard.runtime.worker import Task
from dashboard.stats import totals

SLUG = "demo"
# The past has at most one task in each slot of this many seconds.
SLOT = 900
GRADED_SHARE, LOOKUP_SHARE = 0.25, 0.2
TRICKLE = Task("demo", f"{__name__}.trickle", every=15)


def prepare() -> Project:
    """Create the sample project if need be, and fill it up to the present."""
    with write_transaction():
        defaults = {"name": "Demo", "is_sample": True}
        project, _ = Project.objects.get_or_create(slug=SLUG, defaults=defaults)
    if not project.is_sample:
        raise CommandError(
            f"The project {SLUG!r} holds your own data, so --demo will not add samples to it. "
            "Set DIVERSITY_DATA_DIR to another folder to see the demo."
        )
    _catch_up(project, to_seconds(timezone.now()))
    return project


def trickle() -> bool:
    """The worker's step: one more task, after any that a sleeping machine has missed."""
    if project := Project.objects.filter(slug=SLUG, is_sample=True).first():
        now = to_seconds(timezone.now())
        _store(project, [now], _catch_up(project, now))
    return False


def _catch_up(project: Project, now: int) -> int:
    """Fill the time since the newest batch, up to a month, and return when the story began."""
    earliest = (now - story.HISTORY) // SLOT * SLOT
    extent = totals.extent(project)
    first, last = map(to_seconds, extent) if extent else (earliest, earliest)
    start = first // SLOT * SLOT
    moments = _moments(start, max(last, earliest), now)
    for day, one_day in groupby(moments, lambda moment: moment // story.DAY):
        _store(project, one_day, start)
        engine.evaluate(project, from_seconds(min((day + 1) * story.DAY, now)))
    if extent is None:
        _import_training(project, now)
        _try_the_fix(project, now)
    return start


def _moments(start: int, since: int, until: int) -> Iterator[int]:
    """Yield when tasks ended: more of them by day, and always one in the story's first slot."""
    for slot in range(since // SLOT * SLOT, until, SLOT):
        chance = Random(f"slot {slot - start}")
        busyness = 0.65 - 0.3 * math.cos(2 * math.pi * (slot % story.DAY) / story.DAY)
        moment = slot + chance.randrange(10, SLOT)
        if since <= moment < until and (slot == start or chance.random() < busyness):
            yield moment


def _store(project: Project, moments: Iterable[int], start: int) -> None:
    # Each arrives at its own time, as if it had been sent then, so that the alert rules see it.
    arrivals = []
    for moment in moments:
        records = story.records_at(moment, start)
        if Random(f"graded {moment - start}").random() < GRADED_SHARE:
            records.append(sums.graded_record(moment, start))
        if Random(f"lookups {moment - start}").random() < LOOKUP_SHARE:
            records.append(lookups.record(moment, start))
        arrivals += [identify(record, from_seconds(moment)) for record in records]
    store.save(project, draft_all(project, arrivals))


def _import_training(project: Project, now: int) -> None:
    """The runs ended a while ago and arrive now, as from a file, so they open no alert."""
    records = sums.training_records(end=now - story.DAY // 4)
    store.save(project, draft_all(project, [identify(each, from_seconds(now)) for each in records]))


def _try_the_fix(project: Project, now: int) -> None:
    if alert := project.alerts.open().filter(domain=lookups.DOMAIN).first():
        originals = [canonical.record_of(batch) for batch in retries.tagged_batches(alert)]
        records = lookups.retry(alert.pk, originals, now - retries.MOST_TASKS)
        arrivals = [identify(each, from_seconds(now)) for each in records]
        store.save(project, draft_all(project, arrivals))
