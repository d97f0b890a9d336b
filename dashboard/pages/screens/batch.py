"""One batch: its page, what that fetches when a fold is opened, and its marks and grades."""

import json
from functools import partial
from typing import Any

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from dashboard.alerts.queries import alerts_of
from dashboard.batches import canonical, explanations, labels, late_grades
from dashboard.batches.identity import hash64
from dashboard.batches.models import Batch, Content
from dashboard.common.errors import BadValue
from dashboard.common.limits import STUDENTS_A_BATCH
from dashboard.common.parameters import one, one_of
from dashboard.common.values import read_integer
from dashboard.comparers import scoring
from dashboard.meaning import thresholds
from dashboard.pages import batch_lists
from dashboard.pages.access import batch_or_404, member_page
from dashboard.pages.answer_display.answers import (
    VIEWS,
    Answer,
    Reading,
    context_table,
    dollars,
    groups_of,
    tokens,
)
from dashboard.pages.answer_display.passages import final_answer
from dashboard.pages.charts import figures
from dashboard.pages.rendering import REVISION_HEADER, render_page, revision
from dashboard.projects.models import Project
from dashboard.stats import listing
from dashboard.stats.filters import KERNELS, Filters, read_kernel

SCORE_TOLERANCE = 0.01
LISTED_ITEMS = 300
MARKS = {"same": True, "different": False}
GRADES = {"right": True, "wrong": False, "back": None}
_read_position = partial(read_integer, low=0, high=STUDENTS_A_BATCH)


@member_page
def batch_page(request: HttpRequest, project: Project, uid: str) -> HttpResponse:
    """A poll is told only what has changed, so a busy project does not format the texts anew."""
    batch = batch_or_404(project, uid)
    now = [revision(project), *_stamps(batch)]
    seen = request.headers.get(REVISION_HEADER, "").split("/")
    if seen == now:
        return HttpResponse(status=204)
    context: dict[str, Any] = {"is_live": True, "revision": "/".join(now)}
    if seen[1:] == now[1:]:
        response = render_page(request, project, "project.html", context)
    else:
        reading = _reading_of(request, batch)
        context |= _finding(project, reading)
        if seen[2:] != now[2:]:
            context |= _answers(reading) | _similarity(request, batch)
        if seen == [""]:
            context |= _surroundings(request, project, reading)
        response = render_page(request, project, "batch/page.html", context)
    response[REVISION_HEADER] = context["revision"]
    return response


@member_page
def full_record(request: HttpRequest, project: Project, uid: str) -> HttpResponse:
    record = canonical.run_record(batch_or_404(project, uid))
    text = json.dumps(record, ensure_ascii=False, indent=2)
    if request.htmx:  # type: ignore[attr-defined]
        return render(request, "batch/record.html", {"text": text})
    return HttpResponse(text, content_type="application/json; charset=utf-8")


def _stamps(batch: Batch) -> list[str]:
    """Name what the finding is told from, and what the answers are laid out from."""
    finding = [batch.verdict, batch.agreement, batch.agreement_needed, batch.facts]
    finding += [batch.meaning_state, batch.meaning_note, [a.state for a in alerts_of(batch)]]
    finding += [batch.late_grades, batch.sure]
    layout = [batch.digest, batch.compared_by, batch.idea_of, batch.meaning_similarity]
    layout += [batch.fact("reward"), batch.comparers_version, batch.domain.overrule]
    return [str(hash64(repr(each))) for each in (finding, layout)]


def _finding(project: Project, reading: Reading) -> dict[str, Any]:
    batch, content = reading.batch, reading.content
    original, rerun = listing.rerun_links(project, batch)
    grades = batch.fact("correct")
    return {
        "batch": batch,
        "reading": reading,
        "headline": explanations.headline(batch, content.finals if content else None),
        "reason": explanations.reason(batch),
        "doubt": explanations.doubt(batch),
        "remark": explanations.remark(batch),
        "scores_disagree": _scores_disagree(batch),
        "meaning_is_on": settings.MEANING_ENABLED,
        "expected": expected_texts(reading.content),
        "grades": _grades_json(batch),
        "right": grades.count(True),
        "graded": len(grades) - grades.count(None),
        "tokens": tokens(_total(batch, "input_tokens"), _total(batch, "output_tokens")),
        "cost": dollars(_total(batch, "cost")),
        "tags": [f"{key}:{labels.tag_text(value)}" for key, value in batch.tags.items()],
        "other_fields": list(content.extra.items())[:50] if content else [],
        "alerts": alerts_of(batch),
        "original": original,
        "rerun": rerun,
    }


def _scores_disagree(batch: Batch) -> bool:
    ours = batch.computed_vendi_score
    if not ours or batch.wording_similarity is None:
        return False
    return abs(ours - batch.vendi_score) > SCORE_TOLERANCE * batch.vendi_score


def expected_texts(content: Content | None) -> list[str]:
    right = (content.late_expected or content.task.expected or [])[:5] if content else []
    texts = (
        each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in right
    )
    return [final_answer(text) if len(text) <= 120 else f"{text[:120]}…" for text in texts]


def _total(batch: Batch, name: str) -> Any:
    """Sum a fact, unless a usable response lacks it: a part would pass for the whole."""
    values = batch.fact(name)
    known = [value for value in values if value is not None]
    is_whole = all(values[position] is not None for position in batch.usable_positions)
    return sum(known) if known and is_whole else None


def _answers(reading: Reading) -> dict[str, Any]:
    groups = groups_of(reading)
    students, content = reading.batch.students, reading.content
    items = (content and content.distinct_items) or []
    return {
        "has_answers": True,
        "items": [(text, [students[at] for at in by]) for text, by in items[:LISTED_ITEMS]],
        "groups": [group for group in groups if group.is_open],
        "more_ideas": sum(not group.is_open for group in groups),
    }


def _similarity(request: HttpRequest, batch: Batch) -> dict[str, Any]:
    """The pairs are method and not story, so they are charted only when `by` asks for them."""
    by = read_kernel(request.GET) if batch.meaning_pairs else "wording"
    pairs = batch.meaning_pairs if by == "meaning" else batch.wording_pairs
    if not pairs or "by" not in request.GET:
        return {}
    names = [batch.students[position] for position in batch.usable_positions]
    heatmap = figures.heatmap(names, scoring.unpack(pairs).tolist())
    return {"by": by, "kernels": KERNELS if batch.meaning_pairs else {}, "heatmap": heatmap}


def _surroundings(request: HttpRequest, project: Project, reading: Reading) -> dict[str, Any]:
    """Return what no poll changes."""
    batch = reading.batch
    of_task = Filters(task_id=batch.task_id)
    has_others = batch.task_id is not None and listing.page(project, of_task, 1).next is not None
    return {
        "way": batch_lists.way_from(request, project, batch),
        "has_others": has_others,
        "context_blocks": context_table(reading.answers),
    }


def _reading_of(request: HttpRequest, batch: Batch, is_whole: bool = False) -> Reading:
    return Reading(batch, one(request.GET, "view", one_of(list(VIEWS))) or "answers", is_whole)


@member_page
def one_answer(request: HttpRequest, project: Project, uid: str, position: int) -> HttpResponse:
    reading = _reading_of(request, batch_or_404(project, uid), "whole" in request.GET)
    context = {"reading": reading, "answer": _answer_or_404(reading, position)}
    return render(request, "batch/answer.html", context)


@member_page
def more_answers(request: HttpRequest, project: Project, uid: str) -> HttpResponse:
    """The ideas that the page had no room for, or the rest of the idea of the answer `beside`."""
    reading = _reading_of(request, batch_or_404(project, uid))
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
    reading = _reading_of(request, batch_or_404(project, uid), is_whole=True)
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
        "grades": _grades_json(graded),
        "offer": word if any(now[each.position] != GRADES[word] for each in alike) else "",
        "alike": len(alike),
    }
    return render(request, "batch/graded.html", context)


def _grades_json(batch: Batch) -> str:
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
