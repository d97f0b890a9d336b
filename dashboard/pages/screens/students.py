"""Students: whom to ask and how often, and what stands out among them."""

import math
from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import reverse

from dashboard.common.parameters import one, one_of
from dashboard.pages import reports as files
from dashboard.pages.access import member_page
from dashboard.pages.batch_lists import evidence_url, render_evidence
from dashboard.pages.charts.figures import Figure, heatmap, literal
from dashboard.pages.charts.intervals import as_number, as_percent, cell
from dashboard.pages.ranges import read_range
from dashboard.pages.rendering import ActivityLinks, render_page
from dashboard.pages.screens import context_blocks, plans
from dashboard.projects.models import Project
from dashboard.stats.answers import Answers
from dashboard.stats.estimates import as_points
from dashboard.stats.filters import VIEWS, read_view
from dashboard.stats.findings import Evidence
from dashboard.stats.plans import advice
from dashboard.stats.sizing import curves
from dashboard.stats.students import findings, layout
from dashboard.stats.students import report as reports
from dashboard.stats.students.report import Pair, Report

LISTED_STUDENTS = 40
CHARTED_STUDENTS = 16
LISTED_PAIRS = 5
SIZED_SETS = 2
_OPTIONAL_COLUMNS = ("tokens", "cost", "fails", "undecided")
EVIDENCE_TITLES = {
    "outvoted": "Batches in which the majority did better than the selected answer",
    "asked": "Batches in which {0} was asked",
    "failed": "Batches in which {0} failed",
    "selected": "Batches in which {0} was selected",
    "contribution": "What {0} adds to its batches",
    "right": "Batches in which {0} was right",
    "alone_right": "Batches in which only {0} was right",
    "decisive": "Batches whose majority does better or worse without {0}",
    "agreed": "Batches in which {0} and {1} agree",
    "together": "Batches that {0} and {1} both answered",
    "wrong_together": "Batches in which {0} and {1} gave the same wrong answer",
}
EVIDENCE_ORDERS = {
    "outvoted": "the clearest first",
    "contribution": "those that it adds most to first",
    "decisive": "the largest change first",
    "together": "the most alike first",
}

# Called with a kind of evidence and the names of its students.
Link = Callable[..., str]


@member_page
def students_page(request: HttpRequest, project: Project) -> HttpResponse:
    period, activity = read_range(request, project), ActivityLinks(request, project)
    laid_out = layout.read(project, period.filters, read_view(request.GET))
    report, sample = reports.report(laid_out), laid_out.sample
    is_report = one(request.GET, "format", one_of(["html"])) is not None

    # There are thousands of links with 256 students, so their common part is made once.
    common = urlencode([("by", laid_out.by), *period.filters.pairs()], safe=":")
    evidence = evidence_url(request, project, "student-batches", common)

    def link(show: str, *names: str) -> str:
        if is_report:
            return ""
        if show == "asked" and not sample.is_partial:
            return activity(period.filters.with_students(*names))
        return f"{evidence}&{Evidence(show, names).query_string()}"

    every = is_report or "every" in request.GET
    rows = _rows(report, "contribution", link, every=every)
    planned = plans.section(advice.read(project, period.filters, laid_out.answers), period.domains)
    context = {
        "range": period,
        "by": laid_out.by,
        "views": VIEWS,
        "sample": sample,
        "plans": planned,
        "findings": [(f, link(f.evidence.show, *f.students)) for f in findings.findings(report)],
        "has_enough_data": findings.has_enough_data(report),
        "sizings": _sizings(laid_out.answers, planned),
        "every": every,
        "context_domains": context_blocks.section(project, period.filters, sample),
        "stopping": plans.early_stopping(laid_out.answers),
        "graded_rows": _rows(report, "right_rate", link, every=every),
        "rows": rows,
        "rated_students": len(report.students),
        "has": {name: any(row.get(name) for row in rows) for name in _OPTIONAL_COLUMNS},
        "has_selections": any(student.selection_rate for student in report.students),
        "all_students": len(laid_out.answers.names),
        "pairs": [_pair_row(pair, link) for pair in report.pairs[:LISTED_PAIRS]],
        "charted": min(len(rows), CHARTED_STUDENTS),
        "echoes": _echoes(report, link),
    }
    if is_report:
        context["project"] = project
        return files.download(f"{project.slug}-students", "stats/students_report.html", context)
    return render_page(request, project, "stats/students.html", context)


@member_page
def student_batches(request: HttpRequest, project: Project) -> HttpResponseBase:
    period, evidence = read_range(request, project), Evidence.read(request.GET)
    laid_out = layout.read(project, period.filters, read_view(request.GET))
    took_part = period.filters.with_students(*evidence.students)
    wider = " and ".join(took_part.student), ActivityLinks(request, project)(took_part)
    return render_evidence(
        request,
        project,
        reports.batch_ids(laid_out, evidence),
        title=EVIDENCE_TITLES[evidence.show].format(*evidence.students),
        order=EVIDENCE_ORDERS.get(evidence.show),
        by=laid_out.by,
        range=period,
        sample=laid_out.sample,
        back=("Students", reverse("students", args=[project.slug])),
        wider=wider if evidence.students else None,
    )


def _sizings(answers: Answers, planned: dict[str, Any] | None) -> list[dict[str, Any]]:
    """One table of sizes would pool sets of students that have nothing to do with each other."""
    sets = [("", answers)]
    if planned and planned["are_several"]:
        sets = [
            (each["students"], each["advice"].fanout.alone)
            for each in planned["fanouts"][:SIZED_SETS]
        ]
    tables = ((students, plans.sizes(curves.work_out(own))) for students, own in sets)
    return [table | {"students": students} for students, table in tables if table]


def _rows(report: Report, figure: str, link: Link, *, every: bool) -> list[dict[str, Any]]:
    """Rank students by a figure. Of many, show those at both ends unless all are asked for."""
    values = [getattr(getattr(student, figure), "value", -math.inf) for student in report.students]
    places = sorted(range(len(values)), key=lambda place: -values[place])
    if figure == "right_rate":
        places = [place for place in places if report.students[place].right_rate]
    if not every and len(places) > LISTED_STUDENTS:
        places = places[: LISTED_STUDENTS // 2] + places[-LISTED_STUDENTS // 2 :]
    return [_row(report, place, link) for place in places]


def _row(report: Report, place: int, link: Link) -> dict[str, Any]:
    student = report.students[place]
    name, spell = student.name, as_percent if report.layout.by == "ideas" else as_number
    return {
        "student": student,
        "url": link("asked", name),
        "fails": student.failure_rate and student.failure_rate.value,
        "failed": cell(student.failure_rate, as_percent, link("failed", name)),
        "selected": cell(student.selection_rate, as_percent, link("selected", name)),
        "contribution": cell(student.contribution, spell, link("contribution", name)),
        "right": cell(student.right_rate, as_percent, link("right", name)),
        "undecided": student.undecided_rate,
        "alone": cell(student.alone_right_rate, as_percent, link("alone_right", name)),
        "without": cell(student.majority_change, as_points, link("decisive", name)),
        "wrong_with": [
            (
                "its own copies" if other == name else other,
                count,
                link("wrong_together", name, other),
            )
            for other, count in report.wrong_with(place, 2)
        ],
        **plans.spelt_spending(student.spent),
    }


def _pair_row(pair: Pair, link: Link) -> dict[str, Any]:
    agreed = cell(pair.agreement, as_percent, link("agreed", *pair.names))
    return {"pair": pair, "url": link("together", *pair.names), "agreed": agreed}


def _echoes(report: Report, link: Link) -> Figure:
    """Chart the students of the most alike pairs, with each such pair side by side."""
    closest = dict.fromkeys(name for pair in report.pairs for name in pair.names)
    names = list(closest)[:CHARTED_STUDENTS]
    place = {student.name: at for at, student in enumerate(report.students)}
    values, tooltips, links = [], [], []
    for first in names:
        met = [(name, int(report.together[place[first], place[name]])) for name in names]
        alike = report.similarity[place[first]]
        values.append([float(alike[place[name]]) if count else None for name, count in met])
        tooltips.append([f"{literal(first)} and {literal(n)}, {c:,} batches" for n, c in met])
        links.append([link("together", first, name) if count else "" for name, count in met])
    template = "%{hovertext}: <b>%{z:.0%}</b> alike<extra></extra>"
    chart = heatmap(names, values, hovertext=tooltips, hovertemplate=template, customdata=links)
    # At a slant, the last name would run off a narrow chart and be dropped.
    chart["layout"]["xaxis"]["autotickangles"] = [0, 90]
    return chart
