"""Adds work, and hands it to one worker at a time.

Work that fits in one transaction needs only `waiting`, since the project's lock keeps other
workers off it. Work that computes or calls out runs inside `claim`.
"""

import secrets
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from dashboard.common.db import UNAVAILABLE, insert_rows, query, sql_time, write_transaction
from dashboard.projects.models import Project
from dashboard.work.models import Due, Job

WHOLE_PROJECT = 0
# A worker renews its leases while it lives, so this is how long a dead one's share waits.
LEASE = timedelta(seconds=20)
RENEWAL_SECONDS = 4


def add(
    job: Job, project: Project, subjects: Iterable[int] = (WHOLE_PROJECT,), *, quiet: bool = False
) -> None:
    """Make work due now. What is in the queue already keeps its time and its claim."""
    add_at(job, project, dict.fromkeys(subjects, timezone.now()), quiet=quiet)


def add_at(
    job: Job, project: Project, times: Mapping[int, datetime], *, quiet: bool = False
) -> None:
    name, spelt = job.value, {at: sql_time(at) for at in set(times.values())}
    rows = [(name, project.pk, subject, spelt[at], quiet) for subject, at in times.items()]
    columns = ("job", "project_id", "subject", "due_at", "is_quiet")
    insert_rows(Due._meta.db_table, columns, rows, "ON CONFLICT DO NOTHING")


def remove(job: Job, project: Project, subjects: Iterable[int]) -> None:
    waiting(job, project).filter(subject__in=subjects).delete()


def waiting(job: Job, project: Project) -> QuerySet[Due]:
    """All of a project's work of one kind, whether it is due, claimed or for later."""
    return Due.objects.filter(job=job, project=project)


def ready(job: Job) -> QuerySet[Due]:
    """The work that is due and that no live worker has."""
    now = timezone.now()
    return Due.objects.filter(job=job, due_at__lte=now).exclude(leased_until__gt=now)


def projects_with(job: Job) -> list[Project]:
    """The projects with work ready. A job gives each of them one step, so that they take turns."""
    ids = [pk for (pk,) in query(projects_sql(job), {"now": sql_time(timezone.now())})]
    return list(Project.objects.filter(pk__in=ids)) if ids else []


def projects_sql(job: Job) -> str:
    """Select the ids of the projects with work ready at the parameter `now`."""
    return f"""
        SELECT id FROM projects_project p WHERE NOT is_deleted AND EXISTS (
            SELECT 1 FROM work_due WHERE job = '{job.value}' AND project_id = p.id
            AND due_at <= %(now)s AND (leased_until IS NULL OR leased_until <= %(now)s))
    """


class Claim:
    """One worker's share of the queue. It is false when there was nothing to take."""

    def __init__(self, job: Job, project: Project, subjects: list[int]) -> None:
        self.job, self.project, self.subjects = job, project, subjects
        self.token = secrets.randbits(63)

    def __bool__(self) -> bool:
        return bool(self.subjects)

    @property
    def rows(self) -> QuerySet[Due]:
        return waiting(self.job, self.project).filter(subject__in=self.subjects)

    def held(self) -> QuerySet[Due]:
        """The rows that are still ours. Look inside the transaction that stores the results."""
        return self.rows.filter(claim=self.token)

    def quiet(self) -> set[int]:
        """The subjects whose results are to be kept from the alert rules."""
        return set(self.rows.filter(is_quiet=True).values_list("subject", flat=True))

    def finish(self, subjects: Iterable[int] | None = None) -> None:
        held = self.held()
        (held if subjects is None else held.filter(subject__in=subjects)).delete()

    def release(self, until: datetime | None = None) -> None:
        """Put what is unfinished back, to be taken at once or at a later time."""
        later = {"due_at": until} if until else {}
        self.held().update(claim=None, leased_until=None, **later)

    def lease(self) -> None:
        """Make the rows ours. The caller holds the project."""
        self.rows.update(claim=self.token, leased_until=timezone.now() + LEASE)

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Renew the lease while the block runs, and then put back what it has not finished."""
        is_over = threading.Event()
        threading.Thread(target=_renew, args=[self, is_over], name="lease", daemon=True).start()
        try:
            yield
        finally:
            is_over.set()
            # If the database is away, the lease runs out by itself.
            with suppress(*UNAVAILABLE):
                if self.held().exists():
                    with Project.locked(self.project.pk):
                        self.release()


@contextmanager
def claim(
    job: Job, project: Project, *, most: int = 1, subject: int | None = None, order: str = "due_at"
) -> Iterator[Claim]:
    """Take ready work under a lease. Whatever the block does not finish goes back."""
    free = ready(job).filter(project=project)
    if subject is not None:
        free = free.filter(subject=subject)
    with Project.locked(project.pk):
        subjects = free.order_by(order).values_list("subject", flat=True)[:most]
        ours = Claim(job, project, list(subjects))
        ours.lease()
    with ours.kept():
        yield ours


def _renew(ours: Claim, is_over: threading.Event) -> None:
    while not is_over.wait(RENEWAL_SECONDS):
        with suppress(*UNAVAILABLE), write_transaction():
            # Rows that a writer holds are left, since waiting for them could deadlock.
            free = ours.held().select_for_update(skip_locked=True).values_list("subject", flat=True)
            ours.held().filter(subject__in=list(free)).update(leased_until=timezone.now() + LEASE)
        connection.close()
