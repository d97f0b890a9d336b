"""The tasks on which students agree most often, or agree and are wrong."""

from dataclasses import dataclass, replace
from datetime import timedelta

from dashboard.batches.models import AGREED, Batch, Grade, Verdict, agreed_grade_of, task_id_of
from dashboard.common.db import chunked
from dashboard.projects.models import Project
from dashboard.stats import listing
from dashboard.stats.filters import Filters

# Only this many of the latest batches are read, so that every count is exact and quick.
LATEST_BATCHES = 20_000


@dataclass(slots=True)
class Task:
    id: str
    # Its latest batch, which has the start of the prompt.
    latest: int
    batches: int = 0
    measured: int = 0
    estimated: int = 0
    collapsed: int = 0
    agreed: int = 0
    agreed_right: int = 0
    agreed_wrong: int = 0


@dataclass(frozen=True)
class Tasks:
    tasks: list[Task]
    # What was counted: the filters, from a later time on if too many batches matched.
    filters: Filters
    is_cut: bool


def read(project: Project, filters: Filters) -> Tasks:
    places = listing.by_time(project, filters, LATEST_BATCHES + 1)
    is_cut = len(places) > LATEST_BATCHES
    if is_cut:
        since = min(places[-1].timestamp + timedelta(microseconds=1), places[0].timestamp)
        filters = replace(filters, since=since)
        places = [place for place in places if place.timestamp >= since]
    tasks: dict[str, Task] = {}
    for ids in chunked([place.pk for place in places], 5_000):
        batches = Batch.objects.filter(pk__in=ids)
        columns = ("pk", "sent_task_id", "prompt_hash", "verdict", "sure", "idea_grade", "grade")
        for pk, sent_id, prompt_hash, verdict, sure, *grades in batches.values_list(*columns):
            task_id = task_id_of(sent_id, prompt_hash)
            if task_id is not None:
                task = tasks.get(task_id) or tasks.setdefault(task_id, Task(task_id, pk))
                _count(task, verdict, agreed_grade_of(verdict, *grades), sure)
    return Tasks(list(tasks.values()), filters, is_cut)


def _count(task: Task, verdict: str, grade: str | None, sure: bool | None) -> None:
    task.batches += 1
    task.estimated += sure is False
    task.measured += verdict != Verdict.UNMEASURED
    if verdict in AGREED:
        task.agreed += 1
        task.collapsed += verdict == Verdict.COLLAPSED
        task.agreed_right += grade == Grade.ALL_RIGHT
        task.agreed_wrong += grade == Grade.ALL_WRONG
