"""Brings stored batches up to date after a change of threshold or model, a step at a time."""

import time

from django.db.models import QuerySet

from dashboard.batches import store
from dashboard.batches.models import Batch, Content
from dashboard.batches.verdicts import judge
from dashboard.meaning.models import Sweep
from dashboard.projects.models import Project

STEP = 200


def start(project: Project, kind: Sweep.Kind) -> None:
    """Begin a sweep, or begin it again. The worker carries it on."""
    with project.writing():
        Sweep.objects.update_or_create(
            project=project, kind=kind, defaults={"reached_time": None, "reached_id": None}
        )


def advance(project: Project, seconds: float) -> bool:
    """Work on the project's sweeps for about this long, and return whether they are finished."""
    deadline = time.monotonic() + seconds
    while _step(project):
        if time.monotonic() >= deadline:
            return not Sweep.objects.filter(project=project).exists()
    return True


def advance_next() -> bool:
    """The worker's step. It runs with scoring off too, as stored scores still decide verdicts."""
    sweeps = Sweep.objects.select_related("project")
    return any([_step(sweep.project) for sweep in sweeps])  # noqa: C419


def _step(project: Project) -> bool:
    with project.writing():
        sweep = Sweep.objects.filter(project=project).order_by("kind").first()
        if sweep is None:
            return False
        project.refresh_from_db()
        batches = list(_remaining(project, sweep)[:STEP])
        if sweep.kind == Sweep.Kind.REJUDGE:
            stale = [batch.pk for batch in batches if judge(batch) != batch.verdict]
            store.revise(project, stale, lambda batch: None)
        else:
            with_texts = Content.objects.filter(pk__in=[batch.pk for batch in batches])
            store.revise(project, list(with_texts.values_list("pk", flat=True)), _queue)
        if len(batches) < STEP:
            sweep.delete()
        else:
            sweep.reached_time, sweep.reached_id = batches[-1].timestamp, batches[-1].pk
            sweep.save()
    return True


def _remaining(project: Project, sweep: Sweep) -> QuerySet[Batch]:
    batches = project.batches.select_related("domain").order_by("-timestamp", "-pk")
    if sweep.reached_time and sweep.reached_id:
        batches = batches.filter(timestamp__lte=sweep.reached_time).exclude(
            timestamp=sweep.reached_time, pk__gte=sweep.reached_id
        )
    return batches.defer("wording_pairs", "meaning_pairs", "students", "tags")


def _queue(batch: Batch) -> None:
    # The old score stays until the new one replaces it, so verdicts do not flap.
    if batch.meaning_state in (Batch.Meaning.SCORED, Batch.Meaning.FAILED):
        batch.meaning_state = Batch.Meaning.PENDING
