"""Which batches a job has still to see: those from its cursor on, and some that changed since.

A project has one writer at a time, so its batches are committed in order of id. One row of the
queue can therefore stand for a range of them. The cursor is the range that has no end. Storing
batches opens it if there is none, and a worker cuts its share off the front.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta

from django.db.models import Case, QuerySet, When
from django.utils import timezone

from dashboard.batches.models import Batch
from dashboard.common.db import insert_rows, sql_time
from dashboard.projects.models import Project
from dashboard.work import queue
from dashboard.work.models import Due, Job

NO_END = 2**63 - 1
# Indexing would slow a burst of ingest by a third, so it waits for the end, within these limits.
BURST_BATCHES = 3_500
BURST_LENGTH = timedelta(seconds=10)
BURST_PAUSE = timedelta(seconds=1.5)


def add_new(project: Project, new: Mapping[Job, Sequence[int]]) -> None:
    """Queue batches that this transaction has inserted. An open cursor has them already."""
    now = sql_time(timezone.now())
    rows = [(job.value, project.pk, min(ids), NO_END, now) for job, ids in new.items() if ids]
    columns = ("job", "project_id", "subject", "through", "due_at")
    insert_rows(Due._meta.db_table, columns, rows, "ON CONFLICT DO NOTHING")


def add_again(job: Job, project: Project, ids: Collection[int], *, quiet: bool = False) -> None:
    """Queue changed batches, unless the job has yet to reach them. The caller holds the project."""
    if ids:
        passed = set(ids) - _within(_ranges(job, project), ids)
        queue.add(job, project, passed, quiet=quiet)


def add_by_time(job: Job, project: Project, batches: Iterable[Batch], *, quiet: bool) -> None:
    """For a job without a cursor. Each is due at its own time, so that the newest can go first."""
    times = {batch.pk: min(batch.timestamp, batch.received_at) for batch in batches}
    queue.add_at(job, project, times, quiet=quiet)


def add_all(job: Job, project: Project) -> None:
    """Put the cursor back to the start, in place of whatever waits."""
    queue.waiting(job, project).delete()
    add_new(project, {job: [0]})


def withdraw(job: Job, project: Project, ids: Collection[int]) -> set[int]:
    """Call this before batches' texts go or change. Returns those that the job had not done.

    A worker that has read them loses its claim, so it stores nothing that is out of date.
    """
    ranges = [row for row in _ranges(job, project) if _within([row], ids)]
    rows = queue.waiting(job, project)
    if claimed := [row.through for row in ranges if row.claim is not None]:
        rows.filter(through__in=claimed).update(claim=None, leased_until=None)
    single = rows.filter(subject__in=ids, through=None)
    waiting = _within(ranges, ids).union(single.values_list("subject", flat=True))
    single.delete()
    return waiting


def waiting_ids(job: Job, project: Project, most: int) -> list[int]:
    """Return the oldest of the batches that wait, whether or not a worker has them."""
    ids: list[int] = []
    rows = queue.waiting(job, project).order_by("subject").values_list("subject", "through")
    for first, last in rows[:most]:
        if last is None:
            ids.append(first)
        elif room := max(most - len(ids), 0):
            ids += _batches(job, project, first, last).values_list("pk", flat=True)[:room]
    return ids[:most]


def count(job: Job, project: Project, most: int | None = None) -> int:
    """Return how many batches wait. With `most`, counting stops at about that many."""
    ranges = (_batches(job, project, row.subject, row.last) for row in _ranges(job, project))
    single = queue.waiting(job, project).filter(through=None)
    return single[:most].count() + sum(batches[:most].count() for batches in ranges)


def is_in_a_burst(project: Project, jobs: Iterable[Job]) -> bool:
    """Whether batches are still arriving, and those that wait are few and recent enough to."""
    ids = sorted({pk for job in jobs for pk in waiting_ids(job, project, BURST_BATCHES + 1)})
    if not 0 < len(ids) <= BURST_BATCHES:
        return False
    ends = Batch.objects.filter(pk__in=[ids[0], ids[-1]])
    ages = [timezone.now() - arrival for arrival in ends.values_list("received_at", flat=True)]
    return bool(ages) and min(ages) < BURST_PAUSE and max(ages) < BURST_LENGTH


def take(job: Job, project: Project, free: QuerySet[Due], most: int) -> tuple[list[int], list[int]]:
    """Return the subjects of the first of these rows, and the ids of their `most` batches.

    A range that has more is split in two. The caller holds the project.
    """
    subjects: list[int] = []
    ids: list[int] = []
    for first, last in free.order_by("subject").values_list("subject", "through")[:most]:
        own = [first] if last is None else _cut(job, project, first, last, most - len(ids))
        if own:
            subjects.append(first)
            ids += own
        if len(ids) == most:
            break
    return subjects, ids


def finish(rows: QuerySet[Due], last: int) -> None:
    """Take the batches up to this id out of these rows."""
    begun = rows.filter(subject__lte=last)
    begun.exclude(through__gt=last).delete()
    begun.update(subject=last + 1)


class BatchClaim(queue.Claim):
    """A worker's share of the batches. It must finish them in order of id."""

    def __init__(self, job: Job, project: Project, subjects: list[int], ids: list[int]) -> None:
        super().__init__(job, project, subjects)
        self.ids = ids

    @contextmanager
    def finishing(self, ids: Sequence[int]) -> Iterator[set[int]]:
        """Yield those of the next batches that are still ours, for their results to be stored.

        Use it in a transaction. It locks only their rows, so on PostgreSQL ingest goes on. If one
        is missing, leave the rest of the claim for another step.
        """
        begun = self.held().filter(subject__lte=ids[-1])
        rows = list(begun.select_for_update(skip_locked=True))
        ranges = [row for row in rows if row.through is not None]
        yield _within(ranges, ids) | {row.subject for row in rows if row.through is None}
        finish(begun.filter(subject__in=[row.subject for row in rows]), ids[-1])
        self.subjects.append(ids[-1] + 1)  # Where a range that is half done now starts.


@contextmanager
def claim(job: Job, project: Project, most: int) -> Iterator[BatchClaim]:
    """Take the oldest waiting batches under a lease. What the block does not finish goes back."""
    with Project.locked(project.pk):
        free = queue.ready(job).filter(project=project)
        ours = BatchClaim(job, project, *take(job, project, free, most))
        ours.lease()
    with ours.kept():
        yield ours


def _cut(job: Job, project: Project, first: int, last: int, most: int) -> list[int]:
    """End a range at its first batches, and return them. Any others get a row of their own."""
    found = list(_batches(job, project, first, last).values_list("pk", flat=True)[: most + 1])
    ids, row = found[:most], queue.waiting(job, project).filter(subject=first)
    if not ids:
        row.delete()
        return []
    row.update(through=ids[-1])
    for pk, arrival in Batch.objects.filter(pk__in=found[most:]).values_list("pk", "received_at"):
        due_at = min(arrival, timezone.now())
        Due.objects.create(job=job, project=project, subject=pk, through=last, due_at=due_at)
    return ids


def _batches(job: Job, project: Project, first: int, last: int) -> QuerySet[Batch]:
    # The CASE keeps a planner off the project's own indexes, none of which is in order of id.
    own = Batch.objects.filter(Case(When(project=project, then=True), default=False))
    batches = own.filter(pk__range=(first, last)).order_by("pk")
    return batches.exclude(is_quiet=True) if job == Job.ALERTS else batches


def _ranges(job: Job, project: Project) -> list[Due]:
    return list(queue.waiting(job, project).filter(through__isnull=False))


def _within(ranges: Collection[Due], ids: Iterable[int]) -> set[int]:
    return {pk for pk in ids if any(row.subject <= pk <= row.last for row in ranges)}
