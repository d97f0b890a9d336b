"""The answers that recur across batches."""

import time
from datetime import datetime
from typing import Annotated

from django.http import HttpRequest

from dashboard.api.http import Route
from dashboard.api.openapi import filter_parameters
from dashboard.api.schema import Answer, about
from dashboard.batches import queueing
from dashboard.common.db import release_connection
from dashboard.common.errors import BadValue
from dashboard.projects import heartbeats
from dashboard.projects.models import Project
from dashboard.repeats import texts
from dashboard.stats import repeats
from dashboard.stats.filters import Filters
from dashboard.work import queue
from dashboard.work.models import Job

MOST_RESULTS = 200
# A reader waits for the worker to look at this many batches at most, and for no longer than this.
MOST_TO_WAIT_FOR = 5_000
PATIENCE_SECONDS = 5


class Repeat(Answer):
    id: Annotated[str, about("The value of the filter `repeat` that gives its batches.")]
    text: Annotated[str, about("The start of one of its responses, without reasoning.")]
    responses: int
    batches: int
    tasks: Annotated[int, about("A batch with no prompt and no `task_id` counts for none.")]
    same_task: Annotated[bool, about("It is only one task, answered the same way each time.")]
    students: Annotated[dict[str, int], about("How many of its responses each student gave.")]
    first_seen: datetime
    last_seen: datetime


class Opening(Answer):
    id: Annotated[str, about("The value of the filter `opening` that gives its batches.")]
    text: str
    responses: int
    batches: int
    tasks: int


class Phrase(Answer):
    text: str
    answers: Annotated[int, about("How many of the sampled answers have it.")]
    sampled: int


class Repeats(Answer):
    """What recurs among the latest batches that match, the most frequent first."""

    responses: Annotated[int, about("How many usable responses were looked at.")]
    batches: int
    pending: Annotated[int, about("Matching batches that are still to be looked at.")]
    counted_since: Annotated[
        datetime | None, about("Where too many batches match, only those from this time count.")
    ]
    repeats: Annotated[int, about(f"How many there are. `results` has the first {MOST_RESULTS}.")]
    results: list[Repeat]
    openings: list[Opening]
    phrases: list[Phrase]


def list_repeats(request: HttpRequest, project: Project) -> Repeats:
    """Answers that recur across batches, and the openings and phrases that many answers share."""
    filters = Filters.read(request.GET)
    if filters.sort:
        raise BadValue("sort", "sort: repeats always come with the most frequent first")
    _wait_for_the_worker(project)
    found = repeats.read(project, filters)
    answers = found.answers[:MOST_RESULTS]
    samples, students = repeats.samples(answers), repeats.students(answers)
    starts = repeats.samples(found.openings)
    phrases, sampled = repeats.common_phrases(found)
    return Repeats(
        responses=found.responses,
        batches=len(found.rows),
        pending=found.pending,
        counted_since=found.filters.since if found.is_cut else None,
        repeats=len(found.answers),
        results=[
            Repeat.of(each, text=samples[each.id], students=dict(students[each.id].most_common()))
            for each in answers
            if each.id in samples
        ],
        openings=[
            Opening.of(each, text=texts.opening_of(starts[each.id]))
            for each in found.openings
            if each.id in starts
        ],
        phrases=[Phrase.of(each, sampled=sampled) for each in phrases],
    )


def _wait_for_the_worker(project: Project) -> None:
    """So that a program which has just sent its records finds them counted."""
    ids = queueing.waiting_ids(Job.REPEATS, project, MOST_TO_WAIT_FOR + 1)
    if not 0 < len(ids) <= MOST_TO_WAIT_FOR or not heartbeats.is_running():
        return
    unfinished = queue.waiting(Job.REPEATS, project).filter(subject__lte=ids[-1])
    deadline = time.monotonic() + PATIENCE_SECONDS
    while unfinished.exists() and time.monotonic() < deadline:
        release_connection()
        time.sleep(0.1)


ROUTES = [Route("GET", "/api/v1/repeats", list_repeats, query=filter_parameters())]
