"""Reads the texts of new batches once, for both the search index and the repeats."""

from functools import partial

from dashboard.alerts import engine
from dashboard.batches import queueing, search, texts
from dashboard.projects.models import Project
from dashboard.repeats import fingerprints
from dashboard.work import queue
from dashboard.work.models import Job

JOBS = (Job.SEARCH, Job.REPEATS)
BATCHES_A_STEP = 2_000


def index_next() -> bool:
    """The worker's step. Returns whether more may be waiting."""
    projects = {project for job in JOBS for project in queue.projects_with(job)}
    calm = [each for each in projects if not queueing.is_in_a_burst(each, JOBS)]
    worked = [project for project in calm if step(project)]
    return any(map(_has_backlog, worked))


def catch_up(project: Project) -> None:
    """Do all of the project's batches that no worker is busy with."""
    while step(project):
        pass


def step(project: Project) -> bool:
    """Do the oldest waiting batches of each job, and return whether there were any.

    The jobs have a cursor each, because heavy senders help with the search index.
    """
    with (
        queueing.claim(Job.SEARCH, project, BATCHES_A_STEP) as for_search,
        queueing.claim(Job.REPEATS, project, BATCHES_A_STEP) as for_repeats,
    ):
        found = texts.first(for_search.ids)
        try:
            search.index(for_search, found)
        finally:  # A fault in one job must not stop the other.
            if for_repeats.ids != for_search.ids:
                found = texts.first(for_repeats.ids)
            fingerprints.take(project, for_repeats, found, partial(engine.note_repeats, project))
    return bool(for_search.ids or for_repeats.ids)


def _has_backlog(project: Project) -> bool:
    # A few batches wait for the next round, since each step first reads what repeats remember.
    few = BATCHES_A_STEP // 10
    return any(queueing.count(job, project, few) >= few for job in JOBS)
