"""The path of every record: parse it, look whether it is a duplicate, score it, store it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import timedelta

from django.utils import timezone

from dashboard.batches import search
from dashboard.batches.identity import identify
from dashboard.batches.outcomes import Outcome, Status, predict
from dashboard.batches.records import LIVE, OnConflict, Origin, RunRecord
from dashboard.common.db import chunked_by_size
from dashboard.common.errors import BadValue
from dashboard.ingest import group_commit, shapes
from dashboard.ingest.items import Item
from dashboard.projects.models import Project

# Students and tags, which each become a row. Past this, one transaction would keep other
# writers waiting, and hold every matrix in memory.
LABELS_A_TRANSACTION = 100_000


def ingest(project: Project, items: Sequence[Item], origin: Origin = LIVE) -> list[Outcome]:
    """Store the items' records, and return an outcome for each item."""
    now = timezone.now()
    outcomes: list[Outcome] = []
    read = (_read(item, origin) for item in items)
    for entries in chunked_by_size(read, _labels, LABELS_A_TRANSACTION):
        # Records without a time are a microsecond apart, which keeps the order they were sent in.
        arrivals = [
            identify(entry, now + timedelta(microseconds=n))
            for n, entry in enumerate(entries, len(outcomes))
            if isinstance(entry, RunRecord)
        ]
        stored = iter(group_commit.save(project, arrivals))
        outcomes += [entry if isinstance(entry, Outcome) else next(stored) for entry in entries]
    # An import keeps the index up by itself, on another core.
    if len(items) > group_commit.SMALL_RECORDS and not origin.import_id:
        search.keep_up(project, len(items))
    return outcomes


def dry_run(project: Project, items: Sequence[Item]) -> list[Outcome]:
    """Return the outcomes that `ingest` would give for a few items, and store nothing."""
    now, entries = timezone.now(), [_read(item, LIVE) for item in items]
    arrivals = [identify(entry, now) for entry in entries if isinstance(entry, RunRecord)]
    outcomes = (outcome for outcome, _ in predict(project, arrivals))
    return [entry if isinstance(entry, Outcome) else next(outcomes) for entry in entries]


def tally(outcomes: Iterable[Outcome]) -> dict[str, int]:
    """Return the four counts that the API and `import` report."""
    counts = Counter(outcome.status for outcome in outcomes)
    return {
        "created": counts[Status.CREATED],
        "duplicates": counts[Status.DUPLICATE],
        "skipped": counts[Status.SKIPPED],
        "rejected": counts[Status.REJECTED],
    }


def _labels(entry: RunRecord | Outcome) -> int:
    return len(entry.students or ()) + len(entry.tags) if isinstance(entry, RunRecord) else 0


def _read(item: Item, origin: Origin) -> RunRecord | Outcome:
    if item.error:
        return Outcome.rejected(item.error)
    try:
        record = shapes.read(item.value)
    except BadValue as error:
        return Outcome.rejected(error)
    if record is None:
        return Outcome(Status.SKIPPED, reason="not a fan-out: it has neither responses nor a score")
    record.place, record.uid, record.origin = item.place, item.uid, origin
    if item.uid or item.replaces:
        record.on_conflict = OnConflict.REPLACE if item.replaces else OnConflict.IGNORE
    return record
