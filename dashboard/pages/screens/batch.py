"""One batch: its verdict, its answers by idea, and all that was sent."""

import json
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from dashboard.alerts.queries import alerts_of
from dashboard.batches import canonical, explanations, labels
from dashboard.batches.identity import hash64
from dashboard.batches.models import Batch
from dashboard.comparers import scoring
from dashboard.pages import batch_navigation
from dashboard.pages.access import batch_or_404, member_page
from dashboard.pages.answer_display.answers import Reading, context_table, dollars, tokens
from dashboard.pages.answer_display.groups import groups_of
from dashboard.pages.answer_display.passages import final_answer
from dashboard.pages.charts import figures
from dashboard.pages.rendering import REVISION_HEADER, ActivityLinks, render_page, revision
from dashboard.pages.screens.batch_actions import grades_json, reading_of
from dashboard.projects.models import Project
from dashboard.stats import listing
from dashboard.stats.filters import Filters
from dashboard.stats.kernels import KERNELS, read_kernel

SCORE_TOLERANCE = 0.01
# A larger batch's pairs would be most of its page, so they are drawn on request.
CHARTED_ANSWERS = 32
LISTED_ITEMS = 300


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
        reading = reading_of(request, batch)
        context |= _finding(request, project, reading)
        if seen[2:] != now[2:]:
            context |= _answers(reading) | _similarity(request, reading)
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


def _finding(request: HttpRequest, project: Project, reading: Reading) -> dict[str, Any]:
    batch, content, links = reading.batch, reading.content, ActivityLinks(request, project)
    original, rerun = listing.rerun_links(project, batch)
    tags = [f"{key}:{labels.tag_text(value)}" for key, value in batch.tags.items()]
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
        "is_owner": project.is_managed_by(request.user),
        "expected": _expected(reading),
        "grades": grades_json(batch),
        "right": grades.count(True),
        "graded": len(grades) - grades.count(None),
        "tokens": tokens(_total(batch, "input_tokens"), _total(batch, "output_tokens")),
        "cost": dollars(_total(batch, "cost")),
        "run_url": links(Filters(run=batch.run)),
        "step_url": links(Filters(run=batch.run, step=batch.step)),
        "tags": [(tag, links(Filters(tag=(tag,)))) for tag in tags],
        "alerts": alerts_of(batch),
        "original": original,
        "rerun": rerun,
    }


def _scores_disagree(batch: Batch) -> bool:
    ours = batch.computed_vendi_score
    if not ours or batch.wording_similarity is None:
        return False
    return abs(ours - batch.vendi_score) > SCORE_TOLERANCE * batch.vendi_score


def _expected(reading: Reading) -> list[str]:
    content = reading.content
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


def _similarity(request: HttpRequest, reading: Reading) -> dict[str, Any]:
    batch, is_asked = reading.batch, "by" in request.GET
    wants_meaning = not is_asked or read_kernel(request.GET) == "meaning"
    by = "meaning" if wants_meaning and batch.meaning_pairs else "wording"
    pairs = batch.meaning_pairs if by == "meaning" else batch.wording_pairs
    if not pairs:
        return {}
    names = [batch.students[position] for position in batch.usable_positions]
    # The pairs explain nothing where the ideas do not come from them, or all texts are copies.
    explains = not reading.is_exact and batch.wording_similarity != 1
    if not is_asked and (len(names) > CHARTED_ANSWERS or not explains):
        return {"by": by}
    return {
        "by": by,
        "kernels": KERNELS if batch.meaning_pairs else {},
        "heatmap": figures.heatmap(names, scoring.unpack(pairs).tolist()),
    }


def _surroundings(request: HttpRequest, project: Project, reading: Reading) -> dict[str, Any]:
    """Return what no poll changes."""
    batch, content, links = reading.batch, reading.content, ActivityLinks(request, project)
    of_task = Filters(task_id=batch.task_id)
    has_others = batch.task_id is not None and listing.page(project, of_task, 1).next is not None
    return {
        "way": batch_navigation.way_from(request, project, batch),
        "domain_url": links(Filters(domain=batch.domain.name)),
        "task_url": links(of_task) if has_others else "",
        "context_blocks": context_table(reading.answers),
        "other_fields": list(content.extra.items())[:50] if content else [],
    }


ROUTES = [
    path("batches/<slug:uid>/", batch_page, name="batch"),
    path("batches/<slug:uid>/record.json", full_record, name="batch-record"),
]
