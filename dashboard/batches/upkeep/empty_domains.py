"""Forgets domains of which nothing is left, so that a mistaken import uses up no limit."""

from collections.abc import Iterable

from dashboard.batches.models import Domain, Verdict
from dashboard.batches.rollups import SPANS
from dashboard.batches.total_models import Rollup
from dashboard.projects.models import Project

_NOT_SETTINGS = ("id", "project", "name")


def forget_unused(project: Project, ids: Iterable[int]) -> None:
    """Delete each of these that has no batch, no total of pruned ones, and no setting."""
    settings = [field for field in Domain._meta.fields if field.name not in _NOT_SETTINGS]
    untouched = project.domains.filter(**{field.name: field.get_default() for field in settings})
    for pk in ids:
        with project.writing():
            domain = untouched.filter(pk=pk).first()
            totals = Rollup.objects.filter(project=project, scope=pk)
            counted = totals.filter(span__in=SPANS).exclude(**dict.fromkeys(Verdict.values, 0))
            if domain and not (domain.batches.exists() or counted.exists()):
                totals.delete()
                domain.delete()
