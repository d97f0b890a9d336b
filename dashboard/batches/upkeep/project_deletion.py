"""Deletes a whole project: hidden at once, then removed by the worker in small steps."""

import secrets
from collections.abc import Iterator
from typing import Any

from django.db import models
from django.db.models import QuerySet

from dashboard.batches import store
from dashboard.batches.models import Batch, Domain, Label, Pruned
from dashboard.batches.total_models import Rollup, StepTotals
from dashboard.batches.upkeep import scrubbing, steps
from dashboard.projects.models import Project
from dashboard.work.models import Due

ROWS_A_STEP = 500
# A row with a binary column may be a part of an upload, and megabytes long.
BINARY_ROWS_A_STEP = 4
# What `store.delete` needs, or writes to, as long as the project has batches.
_AFTER_BATCHES: tuple[type[models.Model], ...] = (Due, Label, Pruned, Rollup, StepTotals, Domain)


def delete_project(project: Project) -> None:
    """Shut everyone out and free the project's short name. The worker does the rest."""
    with project.writing():
        project.tokens.all().delete()
        project.memberships.all().delete()
        slug = f"deleted-{secrets.token_hex(8)}"
        Project.objects.filter(pk=project.pk).update(is_deleted=True, slug=slug)
        scrubbing.request(project)


def advance(batches_a_step: int) -> bool:
    """Do one step, and return whether there was one to do. What is left is the only state."""
    project = Project.objects.filter(is_deleted=True).first()
    if project is None:
        return False
    try:
        with project.writing():
            return _delete_some(project, batches_a_step) or _finish(project)
    except Project.DoesNotExist:  # Another worker got there first.
        return True


def _delete_some(project: Project, batches_a_step: int) -> bool:
    # Other apps go first, so that no rule raises an alert about a project that is half gone.
    others = [
        rows for rows in _dependants(Project, "", project) if rows.model not in _AFTER_BATCHES
    ]
    if any(map(_delete_slice, others)):
        return True
    oldest = project.batches.order_by("timestamp", "id").values_list("pk", flat=True)
    if ids := steps.first(oldest[:batches_a_step]):
        store.delete(project, ids, keep_totals=True)
        return True
    return any(_delete_slice(m._base_manager.filter(project=project)) for m in _AFTER_BATCHES)


def _finish(project: Project) -> bool:
    # The row carries the request for a scrub, so it has to outlast that.
    if not Project.objects.filter(pk=project.pk, scrub=Project.Scrub.DONE).exists():
        return False
    project.delete()
    return True


def _dependants(
    parent: type[models.Model], path: str, project: Project, seen: tuple[object, ...] = (Batch,)
) -> Iterator[QuerySet[Any]]:
    """Yield the project's rows in each table that hangs from `parent`, children first."""
    for relation in parent._meta.get_fields(include_hidden=True):
        if not isinstance(relation, models.ManyToOneRel) or relation.related_model in seen:
            continue
        if relation.on_delete is not models.SET_NULL:
            model: Any = relation.related_model
            lookup = f"{relation.field.name}__{path}" if path else relation.field.name
            yield from _dependants(model, lookup, project, (*seen, model))
            yield model._base_manager.filter(**{lookup: project})


def _delete_slice(rows: QuerySet[Any]) -> bool:
    is_binary = any(isinstance(field, models.BinaryField) for field in rows.model._meta.fields)
    limit = BINARY_ROWS_A_STEP if is_binary else ROWS_A_STEP
    keys = list(rows.order_by("pk").values_list("pk", flat=True)[:limit])
    if keys:
        rows.filter(pk__lte=keys[-1]).delete()
    return bool(keys)
