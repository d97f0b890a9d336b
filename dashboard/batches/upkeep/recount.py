"""Compares the rollups with a recount of the batches, and repairs them."""

import math
from collections.abc import Iterator

from django.db.models import Q, QuerySet

from dashboard.batches import rollups, step_totals
from dashboard.batches.models import Batch
from dashboard.batches.total_models import Rollup, StepTotals
from dashboard.common.db import chunked, insert_rows
from dashboard.common.times import from_seconds, to_seconds
from dashboard.projects.models import Project

DAY = rollups.SPANS[-1]


def wrong_days(project: Project, *, repair: bool = False) -> Iterator[str]:
    """Yield each UTC day whose totals are wrong. Pruned days cannot be recounted, and are left."""
    for day in _days(project):
        # A check that passes needs no lock; one that fails may have raced with ingest.
        if _agrees(project, day):
            continue
        with project.writing() if repair else Project.locked(project.pk):
            project.refresh_from_db()
            if project.is_pruned(from_seconds(day)) or _agrees(project, day):
                continue
            if repair:
                _rewrite(project, day)
        yield f"{from_seconds(day):%Y-%m-%d}"


def has_wrong_steps(project: Project, *, repair: bool = False) -> bool:
    """Whether the totals of runs are wrong. Once batches are pruned, they cannot be recounted."""
    if project.pruned_before or _steps_agree(project):
        return False
    with project.writing() if repair else Project.locked(project.pk):
        is_wrong = not _steps_agree(project)
        if is_wrong and repair:
            StepTotals.objects.filter(project=project).delete()
            _recount_steps(project).write(project.pk)
    return is_wrong


def _steps_agree(project: Project) -> bool:
    rows = StepTotals.objects.filter(project=project).values_list(
        "run", "step", *step_totals.COLUMNS
    )
    stored, counted = {row[:2]: row[2:] for row in rows}, _recount_steps(project).rows
    return stored.keys() == counted.keys() and all(
        math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-6)
        for key in stored
        for one, other in zip(stored[key], counted[key], strict=True)
    )


def _recount_steps(project: Project) -> step_totals.Changes:
    in_runs = project.batches.filter(Q(run__isnull=False) | Q(step__isnull=False))
    changes = step_totals.Changes()
    changes.note(_each(in_runs, *step_totals.BATCH_FIELDS))
    return changes


def _each(batches: QuerySet[Batch], *fields: str) -> Iterator[Batch]:
    """On PostgreSQL, `iterator()` would fetch every row at once: a pooler keeps no cursor open."""
    for part in chunked(sorted(batches.values_list("pk", flat=True)), 2_000):
        yield from Batch.objects.only("project_id", *fields).filter(pk__in=part).order_by("pk")


def _days(project: Project) -> list[int]:
    starts = Rollup.objects.filter(project=project).values_list("start", flat=True)
    days = {start - start % DAY for start in starts.iterator()}
    times = project.batches.order_by("timestamp").values_list("timestamp", flat=True)
    moment = times.first()
    while moment is not None:
        day = to_seconds(moment) // DAY * DAY
        days.add(day)
        moment = times.filter(timestamp__gte=from_seconds(day + DAY)).first()
    return sorted(day for day in days if not project.is_pruned(from_seconds(day)))


def _agrees(project: Project, day: int) -> bool:
    stored = Rollup.objects.filter(_within(project, day))
    rows = stored.values_list("scope", "span", "start", *rollups.COLUMNS)
    return {row[:3]: list(row[3:]) for row in rows if any(row[3:])} == _recount(project, day)


def _recount(project: Project, day: int) -> dict[rollups.Key, rollups.Counts]:
    batches = project.batches.filter(
        timestamp__gte=from_seconds(day), timestamp__lt=from_seconds(day + DAY)
    )
    changes = rollups.Changes()
    changes.add(_each(batches, *rollups.BATCH_FIELDS, *step_totals.BATCH_FIELDS))
    return dict(changes.rows())


def _rewrite(project: Project, day: int) -> None:
    Rollup.objects.filter(_within(project, day)).delete()
    rows = [(project.pk, *key, *row) for key, row in _recount(project, day).items()]
    insert_rows(Rollup._meta.db_table, rollups.KEY_COLUMNS + rollups.COLUMNS, rows)


def _within(project: Project, day: int) -> Q:
    scopes = [rollups.WHOLE_PROJECT, *project.domains.values_list("pk", flat=True)]
    during = Q(start__gte=day, start__lt=day + DAY)
    return Q(project=project, scope__in=scopes, span__in=rollups.SPANS) & during
