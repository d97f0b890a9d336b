"""What a batch's page fetches when a fold is opened, and the marks and grades that it takes."""

import json
from functools import partial

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from dashboard.batches import late_grades
from dashboard.batches.models import Batch
from dashboard.common.errors import BadValue
from dashboard.common.limits import STUDENTS_A_BATCH
from dashboard.common.parameters import one, one_of
from dashboard.common.values import read_integer
from dashboard.meaning import thresholds
from dashboard.pages.access import batch_or_404, member_page
from dashboard.pages.answer_display.answers import VIEWS, Answer, Reading
from dashboard.pages.answer_display.groups import groups_of
from dashboard.projects.models import Project

MARKS = {"same": True, "different": False}
GRADES = {"right": True, "wrong": False, "back": None}
_read_position = partial(read_integer, low=0, high=STUDENTS_A_BATCH)


def reading_of(request: HttpRequest, batch: Batch, is_whole: bool = False) -> Reading:
    return Reading(batch, one(request.GET, "view", one_of(list(VIEWS))) or "answers", is_whole)


@member_page
def one_answer(request: HttpRequest, project: Project, uid: str, position: int) -> HttpResponse:
    reading = reading_of(request, batch_or_404(project, uid), "whole" in request.GET)
    context = {"reading": reading, "answer": _answer_or_404(reading, position)}
    return render(request, "batch/answer.html", context)


@member_page
def more_answers(request: HttpRequest, project: Project, uid: str) -> HttpResponse:
    """The ideas that the page had no room for, or the rest of the idea of the answer `beside`."""
    reading = reading_of(request, batch_or_404(project, uid))
    groups, beside = groups_of(reading), one(request.GET, "beside", _read_position)
    if beside is None:
        closed = [group for group in groups if not group.is_open]
        return render(request, "batch/ideas.html", {"reading": reading, "groups": closed})
    answer = _answer_or_404(reading, beside)
    group = next(group for group in groups if answer in group.answers)
    context = {"reading": reading, "group": group, "answers": group.unlisted}
    return render(request, "batch/folded.html", context)


@member_page
def whole_text(request: HttpRequest, project: Project, uid: str) -> HttpResponse:
    """One text in full: the record's prompt or response, or with `phase` a student's text."""
    reading = reading_of(request, batch_or_404(project, uid), is_whole=True)
    position = one(request.GET, "phase", _read_position)
    if position is None:
        passages = {"prompt": reading.prompt, "response": reading.other_response}
    else:
        answer = _answer_or_404(reading, position)
        passages = {"response": answer.passage, **dict(answer.asides)}
    passage = passages.get(request.GET.get("part", ""))
    if passage is None:
        raise Http404
    return render(request, "batch/text.html", {"passage": passage})


@member_page
@require_POST
def grade(request: HttpRequest, project: Project, uid: str, position: int) -> HttpResponse:
    """Grade one answer by `grade`, or every answer of its idea by `idea`; "back" undoes it."""
    reading = Reading(batch_or_404(project, uid))
    answer = _answer_or_404(reading, position)
    of_idea, of_answer = (one(request.POST, n, one_of(list(GRADES))) for n in ("idea", "grade"))
    word = of_idea or of_answer
    if word is None:
        raise BadValue("grade", "grade must be right, wrong or back")
    is_exact = reading.is_exact and answer.idea is not None
    alike = [each for each in reading.answers if is_exact and each.idea == answer.idea] or [answer]
    covered = {each.position for each in alike} if of_idea else {position}
    correct = [GRADES[word] if each.position in covered else None for each in reading.answers]
    taken_back = covered if word == "back" else set()
    (outcome,) = late_grades.apply(
        project, [late_grades.LateGrade(uid, correct, taken_back=taken_back)]
    )
    if outcome.reason:
        raise BadValue("grade", outcome.reason)
    if not request.htmx:  # type: ignore[attr-defined]
        return redirect(reading.batch)
    graded = batch_or_404(project, uid)
    now = _late_grades(graded) if word == "back" else graded.fact("correct")
    context = {
        "grades": grades_json(graded),
        "offer": word if any(now[each.position] != GRADES[word] for each in alike) else "",
        "alike": len(alike),
    }
    return render(request, "batch/graded.html", context)


def grades_json(batch: Batch) -> str:
    """For static/reading.js: each answer's grade, and the late one that can be taken back."""
    return json.dumps({"correct": batch.fact("correct"), "late": _late_grades(batch)})


def _late_grades(batch: Batch) -> list[bool | None]:
    return (batch.late_grades or {}).get("correct") or [None] * len(batch.students)


@member_page
@require_POST
def mark(request: HttpRequest, project: Project, uid: str) -> HttpResponse:
    batch = batch_or_404(project, uid)
    if batch.wording_similarity is None:
        raise Http404
    batch.same_meaning = MARKS.get(one(request.POST, "mark", one_of(list(MARKS))) or "")
    thresholds.mark(batch, batch.same_meaning)
    if request.htmx:  # type: ignore[attr-defined]
        return render(request, "batch/mark.html", {"project": project, "batch": batch})
    return redirect(batch)


def _answer_or_404(reading: Reading, position: int) -> Answer:
    if position >= len(reading.answers):
        raise Http404
    return reading.answers[position]


ROUTES = [
    path("batches/<slug:uid>/answers/", more_answers, name="batch-answers"),
    path("batches/<slug:uid>/answers/<int:position>/", one_answer, name="batch-answer"),
    path("batches/<slug:uid>/answers/<int:position>/grade/", grade, name="batch-grade"),
    path("batches/<slug:uid>/text/", whole_text, name="batch-text"),
    path("batches/<slug:uid>/mark/", mark, name="batch-mark"),
]
