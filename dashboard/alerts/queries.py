"""What pages, the API and metrics read about alerts."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import NamedTuple

from django.db.models import F, Q

from dashboard.alerts.models import Alert, AlertBatch, Channel, Ledger, Rule
from dashboard.batches.models import Batch
from dashboard.batches.page_cursor import Cursor
from dashboard.projects.models import Project

STATES = ("open", "resolved")
_ON_EVERY_PAGE = 3


class Page(NamedTuple):
    alerts: list[Alert]
    next: Cursor | None


class Status(NamedTuple):
    """What stands at the top of every page."""

    alerts: list[Alert]
    more: int
    failing_channels: list[Channel]
    are_all_channels_paused: bool


def open_alert_count(project: Project) -> int:
    return project.alerts.open().count()


def failed_delivery_count(project: Project) -> int:
    """Return how many messages were ever refused or never arrived. It never falls."""
    counts = Ledger.objects.filter(project=project).values_list("failed_deliveries", flat=True)
    return counts.first() or 0


def status(project: Project) -> Status:
    unhandled_first = F("acknowledged_at").desc(nulls_first=True)
    ordered = project.alerts.open().with_mutes().order_by(unhandled_first, "-opened_at", "-pk")
    alerts = list(ordered[:_ON_EVERY_PAGE])
    more = open_alert_count(project) - len(alerts) if len(alerts) == _ON_EVERY_PAGE else 0
    channels = list(project.channels.order_by("pk"))
    failing = [each for each in channels if each.is_failing and not each.is_paused]
    return Status(alerts, more, failing, bool(channels) and all(c.is_paused for c in channels))


def goes_nowhere(rule: Rule) -> bool:
    """Whether the rule names only channels that have been removed."""
    return bool(rule.channel_ids) and not Channel.objects.filter(pk__in=rule.channel_ids).exists()


def warnings_about(rule: Rule) -> list[str]:
    """Say why a rule that is switched on may never be heard of."""
    found = []
    if goes_nowhere(rule):
        found.append("Its only channel was removed, so its alerts go nowhere.")
    elif rule.channel_ids and not Channel.objects.filter(pk__in=rule.channel_ids, is_paused=False):
        found.append("Its channels are paused, so its alerts go nowhere.")
    return found + [text for text in [unknown_domain(rule.project, rule.domain)] if text]


def unknown_domain(project: Project, domain: str) -> str:
    """Say so if no batch has had this domain, and suggest one that is spelt alike."""
    if not domain or project.domains.filter(name=domain).exists():
        return ""
    names = {name.casefold(): name for name in project.domains.values_list("name", flat=True)}
    alike = get_close_matches(domain.casefold(), names, 1)
    hint = f" Did you mean “{names[alike[0]]}”?" if alike else ""
    return f"No batch has had the domain “{domain}”, so the rule sees none.{hint}"


def page(
    project: Project,
    limit: int,
    after: Cursor | None = None,
    state: str | None = None,
    domain: str | None = None,
) -> Page:
    """Return up to `limit` alerts, newest first."""
    alerts = project.alerts.with_mutes()
    if state:
        alerts = alerts.filter(resolved_at__isnull=state == "open")
    if domain:
        alerts = alerts.filter(domain=domain)
    if after:
        alerts = alerts.filter(opened_at__lte=after.timestamp)
        alerts = alerts.filter(Q(opened_at__lt=after.timestamp) | Q(pk__lt=after.pk))
    found = list(alerts.order_by("-opened_at", "-pk")[: limit + 1])
    last = found[limit - 1] if len(found) > limit else None
    return Page(found[:limit], Cursor(last.opened_at, last.pk) if last else None)


def batches_of(alert: Alert, limit: int, before: int | None = None) -> list[Batch]:
    """Return the alert's batches that still exist, the last to arrive first."""
    members = alert.members.filter(batch__lt=before) if before else alert.members.all()
    rows = members.select_related("batch__domain").order_by("-batch_id")[:limit]
    return [row.batch for row in rows]


def batch_ids(alert: Alert) -> Iterator[int]:
    """Yield the ids of all the alert's batches, oldest first, in constant memory."""
    ids = alert.members.order_by("batch_id").values_list("batch", flat=True)
    last = 0
    while found := list(ids.filter(batch__gt=last)[:2_000]):
        yield from found
        last = found[-1]


def alerts_of(batch: Batch) -> list[Alert]:
    rows = AlertBatch.objects.filter(batch=batch).select_related("alert").order_by("alert_id")
    return [row.alert for row in rows]
