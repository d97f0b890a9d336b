"""The path of every record: bring it to the canonical shape, score it, store it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from django.utils import timezone

from dashboard.batches import store
from dashboard.batches.drafts import Draft, draft
from dashboard.batches.store import Outcome, Status
from dashboard.common.errors import BadValue
from dashboard.ingest import shapes
from dashboard.ingest.items import Item
from dashboard.projects.models import Project


def ingest(project: Project, items: Sequence[Item]) -> list[Outcome]:
    """Store the items' records in one transaction, and return an outcome for each item."""
    now = timezone.now()
    # Records without a time are a microsecond apart, which keeps the order they were sent in.
    prepared = [_prepare(item, now + timedelta(microseconds=n)) for n, item in enumerate(items)]
    stored = iter(store.save(project, [entry for entry in prepared if isinstance(entry, Draft)]))
    return [next(stored) if isinstance(entry, Draft) else entry for entry in prepared]


def tally(outcomes: Iterable[Outcome]) -> dict[str, int]:
    """Return the four counts that the API and `import` report."""
    counts = Counter(outcome.status for outcome in outcomes)
    return {
        "created": counts[Status.CREATED],
        "duplicates": counts[Status.DUPLICATE],
        "skipped": counts[Status.SKIPPED],
        "rejected": counts[Status.REJECTED],
    }


def _prepare(item: Item, arrival: datetime) -> Draft | Outcome:
    if item.error:
        return Outcome.rejected(item.error)
    try:
        record = shapes.read(item.value)
    except BadValue as error:
        return Outcome.rejected(error)
    if record is None:
        return Outcome(Status.SKIPPED, reason="not a fan-out: it has neither responses nor a score")
    record.place = item.place
    return draft(record, arrival)
