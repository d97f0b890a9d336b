"""Drops old texts and prunes old batches, a few at a time, so that ingest gets its turns."""

from datetime import datetime

from django.db.models import Q

from dashboard.batches import rollups, store
from dashboard.batches.models import Content
from dashboard.batches.total_models import Rollup
from dashboard.batches.upkeep import project_deletion, scrubbing, steps
from dashboard.common.times import to_seconds
from dashboard.projects.models import Project, horizon

BATCHES_A_STEP = 200


def configure(project: Project, texts_days: int | None, batches_days: int | None) -> None:
    """Set for how many days texts and batches are kept. None keeps them for good."""
    with project.writing():
        row = Project.objects.filter(pk=project.pk)
        if texts_days != project.keep_texts_days:
            # Under a longer limit, texts may arrive behind the sweep; so it starts again.
            row.update(keep_texts_days=texts_days, texts_swept_time=None, texts_swept_id=None)
        row.update(keep_batches_days=batches_days)
        if project.pruned_before and not _has_totals_before(project, project.pruned_before):
            # Nothing was pruned, so nothing can be counted twice.
            row.update(pruned_before=None)
    project.refresh_from_db()


def advance_next() -> bool:
    """The worker's step. Returns whether more may be waiting."""
    limited = Q(keep_texts_days__gt=0) | Q(keep_batches_days__gt=0) | Q(pruned_before__isnull=False)
    projects = Project.objects.filter(limited, is_deleted=False)
    worked = [_prune(project) or _drop_texts(project) for project in projects]
    worked.append(project_deletion.advance(BATCHES_A_STEP))
    # A scrub rewrites the whole search index, so it waits until the deleting is over.
    return any(worked) or scrubbing.advance()


def _prune(project: Project) -> bool:
    if (days := project.keep_batches_days) and not _has_reached(project, horizon(days)):
        _move_horizon(project)
    if not _prunable(project):
        return False
    with project.writing():
        project.refresh_from_db()
        store.delete(project, steps.first(_prunable(project)), keep_totals=True)
    return True


def _prunable(project: Project) -> list[int]:
    if project.pruned_before is None:
        return []
    # The order keeps PostgreSQL on the index while its statistics still count pruned rows.
    old = project.batches.filter(timestamp__lt=project.pruned_before).order_by("timestamp", "id")
    return list(old.values_list("pk", flat=True)[:BATCHES_A_STEP])


def _move_horizon(project: Project) -> None:
    """Shut out older records first, or one sent again would enter the trends twice."""
    with project.writing():
        project.refresh_from_db()
        if (days := project.keep_batches_days) and not _has_reached(project, horizon(days)):
            project.pruned_before = horizon(days)
            project.save(update_fields=["pruned_before"])


def _has_reached(project: Project, moment: datetime) -> bool:
    return project.pruned_before is not None and project.pruned_before >= moment


def _drop_texts(project: Project) -> bool:
    if not _unswept(project):
        return False
    with project.writing():
        project.refresh_from_db()
        if batches := _unswept(project):
            ids = steps.first(pk for _, pk in batches)
            contents = Content.objects.filter(pk__in=ids)
            store.drop_texts(project, list(contents.values_list("pk", flat=True)))
            project.texts_swept_time, project.texts_swept_id = batches[len(ids) - 1]
            project.save(update_fields=["texts_swept_time", "texts_swept_id"])
    return True


def _unswept(project: Project) -> list[tuple[datetime, int]]:
    """Return the sweep's next batches. None is missed: ingest stores no text behind it."""
    if project.keep_texts_days is None:
        return []
    batches = project.batches.order_by("timestamp", "id").values_list("timestamp", "pk")
    old = batches.filter(timestamp__lt=horizon(project.keep_texts_days))
    time, pk = project.texts_swept_time, project.texts_swept_id
    if time is None or pk is None:
        return list(old[:BATCHES_A_STEP])
    # Two seeks, because any number of batches may share one time.
    found = list(batches.filter(timestamp=time, pk__gt=pk)[:BATCHES_A_STEP])
    return found + list(old.filter(timestamp__gt=time)[: BATCHES_A_STEP - len(found)])


def _has_totals_before(project: Project, moment: datetime) -> bool:
    days = Rollup.objects.filter(
        project=project, scope=rollups.WHOLE_PROJECT, span=rollups.SPANS[-1]
    )
    return days.filter(start__lt=to_seconds(moment)).exists()
