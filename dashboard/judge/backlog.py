"""Settles the batches that the meaning job has handed on. Their verdicts wait for this."""

from contextlib import suppress
from functools import cache

from django.conf import settings

from dashboard.batches import rework, verdicts
from dashboard.batches.models import Batch
from dashboard.comparers import judge, scoring
from dashboard.judge.rulings import Judge, NoRuling
from dashboard.judge.source import Source
from dashboard.projects.models import Project
from dashboard.work import queue
from dashboard.work.models import Job


def judge_next() -> bool:
    """The worker's step: each project's newest waiting batch."""
    projects = queue.projects_with(Job.JUDGE)
    for project in projects:
        with suppress(Project.DoesNotExist):
            judge_one(project)
    return bool(projects)


def judge_one(project: Project) -> bool:
    with queue.claim(Job.JUDGE, project, order="-due_at") as claim:
        done = list(rework.begin(project, claim.subjects))
        for each in done:
            # Judging an old batch again is no news to alert anyone of.
            was_judged = each.batch.compared_by in ("meaning", "judge")
            each.is_quiet = was_judged or each.batch.pk in claim.quiet()
            _settle(each)
        with project.writing():
            overtaken = rework.commit(project, done)
            claim.finish(set(claim.subjects) - overtaken)
            # One that now reads differently has lost its meaning score, and needs a new one.
            rework.hand_on(Job.MEANING, project, [e for e in done if e.batch.pk not in overtaken])
    return bool(claim)


def _settle(each: rework.Rework) -> None:
    batch = each.batch
    if batch.meaning_state != Batch.Meaning.PENDING or batch.meaning_pairs is None:
        return
    settled = _ruled_on(each, scoring.unpack(batch.meaning_pairs))
    batch.judged_pairs = None if settled is None else scoring.score_all([settled])[0].pairs
    batch.meaning_state = Batch.Meaning.SCORED
    each.settle()


def _ruled_on(each: rework.Rework, similarities: scoring.Matrix) -> scoring.Matrix | None:
    """None leaves the whole batch to meaning. The judge may have been switched off meanwhile."""
    if settings.JUDGE_SOURCE is None or each.content is None:
        return None
    ours, project, prompt = _judge(settings.JUDGE_SOURCE), each.batch.project, each.content.prompt
    answers = list(each.responses.answers.values())

    def is_same(a: int, b: int) -> bool:
        return ours.is_same(project, prompt, answers[a], answers[b])

    try:
        return judge.settle(similarities, verdicts.threshold_of(each.batch), is_same)
    except NoRuling:
        return None


@cache
def _judge(chosen: Source) -> Judge:
    return Judge(chosen)
