"""Runs the rules over the batches that are due. Each step is one transaction."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import datetime

from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

from dashboard.alerts import actions, new_batches, outbox, rules
from dashboard.alerts.alert_writer import AlertWriter
from dashboard.alerts.conditions.base import Observation
from dashboard.alerts.models import Alert, AlertBatch, Ledger, Rule, Watch
from dashboard.alerts.observations import observe
from dashboard.batches import queueing, store
from dashboard.batches.models import Batch
from dashboard.common.db import write_transaction
from dashboard.projects.models import Project
from dashboard.work import queue
from dashboard.work.models import Job

STEP = 5_000
PRUNING_STEP = 1_000


def evaluate_next() -> bool:
    """The worker's job: one step for each project with work. Returns whether more is waiting."""
    is_behind = False
    for project in {*queue.projects_with(Job.ALERTS), *_projects_with_a_timer_run_out()}:
        with suppress(Project.DoesNotExist):
            is_behind |= _step(project, None)
    return is_behind


def evaluate(project: Project, now: datetime | None = None) -> None:
    """Do all of the project's work as of `now`. Batches that arrived after it stay due."""
    while _step(project, now):
        pass


def note_repeats(project: Project, batch_ids: Collection[int]) -> None:
    """Have the rules see batches again now that they have fingerprints, if a rule reads those."""
    if project.rules.filter(kind="repeat", is_enabled=True).exists():
        batches = Batch.objects.filter(pk__in=batch_ids).only("is_quiet")
        store.queue_alerts(project, list(batches))


def _projects_with_a_timer_run_out() -> list[Project]:
    now = timezone.now()
    woken = Watch.objects.filter(wake_at__lte=now).values_list("rule__project")
    to_review = Alert.objects.filter(review_at__lte=now).values_list("project")
    ids = {pk for (pk,) in woken.union(to_review, all=True)}
    return list(Project.objects.filter(pk__in=ids, is_deleted=False)) if ids else []


def _step(project: Project, as_of: datetime | None) -> bool:
    with project.writing():
        now = as_of or timezone.now()
        ledger = Ledger.objects.get(project=project)
        taken, is_behind = _take_due(project, as_of)
        _follow_moves([o.batch for _, o in taken if o.batch <= ledger.newest_batch], now)
        # New verdicts come first in the queue, and must not move the clock past the batches behind.
        arrivals = (o.at for _, o in taken if o.batch > ledger.newest_batch)
        rejudged_at = next(arrivals, now.timestamp())
        newest = max(ledger.newest_batch, taken[-1][1].batch if taken else 0)
        by_domain = new_batches.by_domain(project, taken, ledger.newest_batch, newest)
        if newest > ledger.newest_batch:
            ledger.newest_batch = newest
            ledger.save(update_fields=["newest_batch"])
        enabled = project.rules.filter(is_enabled=True).in_bulk()
        writer = AlertWriter(project, now)
        # While batches wait, time must not pass them by: that would look like silence.
        until = None if is_behind else now
        for watch in _watches(enabled, list(by_domain), until):
            writer.advance(watch, by_domain[watch.domain], rejudged_at, until)
        outbox.reconcile(project, now, opened=writer.write())
    return is_behind


def _take_due(
    project: Project, as_of: datetime | None
) -> tuple[list[tuple[int, Observation]], bool]:
    """Take the oldest batches off the queue. Returns them, and whether more may be waiting."""
    due = queue.waiting(Job.ALERTS, project)
    _, ids = queueing.take(Job.ALERTS, project, due, STEP)
    if not ids:
        return [], False
    found = list(observe(Batch.objects.filter(pk__in=ids).order_by("pk")))
    too_new = (o.batch for _, o in found if as_of and o.at > as_of.timestamp())
    end = next(too_new, ids[-1] + 1)
    queueing.finish(due, end - 1)
    return [row for row in found if row[1].batch < end], len(ids) == STEP and end > ids[-1]


def _follow_moves(rejudged: list[int], now: datetime) -> None:
    """A late span can change a batch's domain, where no batch may ever come to end the alert."""
    members = AlertBatch.objects.filter(batch__in=rejudged, alert__resolved_at=None)
    for member in members.exclude(alert__domain=F("batch__domain__name")) if rejudged else []:
        alert = member.alert
        member.delete()
        alert.batch_count -= 1
        alert.save(update_fields=["batch_count"])
        if not alert.batch_count:
            actions.close(alert, "Its batches turned out to belong to another domain", now)


def _watches(
    enabled: dict[int, Rule], domains: list[str], until: datetime | None
) -> Iterator[Watch]:
    """Yield the watches with a batch to see or a time to keep, starting those not yet known."""
    wanted = Q(domain__in=domains) | (Q(wake_at__lte=until) if until else Q())
    known = set()
    for watch in list(Watch.objects.filter(wanted, rule__in=list(enabled)).order_by("pk")):
        watch.rule = enabled[watch.rule_id]
        known.add((watch.rule_id, watch.domain))
        yield watch
    for domain in domains:
        for rule in rules.in_force(enabled.values(), domain):
            if (rule.pk, domain) not in known:
                yield Watch.objects.create(rule=rule, domain=domain)


def prune_next() -> bool:
    """Drop alerts' links to pruned batches, but not their counts. Returns whether more may wait."""
    old = AlertBatch.objects.filter(alert__opened_at__lt=F("alert__project__pruned_before"))
    gone = old.exclude(Exists(Batch.objects.filter(pk=OuterRef("batch_id"))))
    if ids := list(gone.values_list("batch_id", flat=True)[:PRUNING_STEP]):
        with write_transaction():
            AlertBatch.objects.filter(batch_id__in=ids).delete()
    return bool(ids)
