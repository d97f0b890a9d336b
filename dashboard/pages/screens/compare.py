"""Compare: did isolation help, did the release hurt, is one more student worth it?"""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import reverse

from dashboard.common.parameters import one, one_of
from dashboard.common.values import read_boolean, read_label
from dashboard.pages import comparison as layout
from dashboard.pages import reports
from dashboard.pages.access import member_page
from dashboard.pages.batch_lists import evidence_url, render_evidence
from dashboard.pages.ranges import Range, read_range
from dashboard.pages.rendering import render_page
from dashboard.projects.models import Project
from dashboard.stats import falls
from dashboard.stats.compare import comparisons, dimensions, findings
from dashboard.stats.compare import scores as batch_scores
from dashboard.stats.compare.comparisons import Comparison, Group
from dashboard.stats.compare.dimensions import SIDE, Dimension
from dashboard.stats.compare.findings import Conclusion
from dashboard.stats.compare.scores import Scores
from dashboard.stats.estimates import FEWEST_TASKS
from dashboard.stats.filters import VIEWS, Filters, read_view

MOST_FINDINGS = 4
MOST_RELEASE_TAGS = 2
MOST_RUNS = 10
# "calls" is for the batches in which the group had a call of the outcome that `has` names.
COUNTS = ["scored", "collapsed", "calls"]


@member_page
def compare_page(request: HttpRequest, project: Project) -> HttpResponse:
    period = read_range(request, project)
    asked = dimensions.asked(request.GET, period.window.zone)
    baseline = one(request.GET, "baseline", read_label)
    scores = batch_scores.read(project, period.filters, read_view(request.GET))
    tags = dimensions.tag_dimensions(scores.sample)
    untimed = (Dimension(name) for name in dimensions.TITLES if name != "time")
    offered = [each for each in untimed if each == asked or scores.is_split_by(each)]
    main = [] if asked else _main_questions(scores, tags)
    if main and baseline is None:
        comparison = main[0]
    else:
        splitting = (each for each in offered + tags if scores.is_split_by(each))
        dimension = asked or (main[0].dimension if main else next(splitting, Dimension("mode")))
        comparison = comparisons.compare(scores, dimension, baseline)
    links = partial(_link, request, period.filters, comparison)
    found = findings.findings(comparison)
    context = {
        "range": period,
        "by": scores.by,
        "sample": comparison.scores.sample,
        "question": findings.question(comparison.dimension),
        "fewest_tasks": FEWEST_TASKS,
        **_answer(request, comparison, found, links),
        **layout.groups(comparison, links),
        **layout.differences(comparison, found),
    }
    if one(request.GET, "format", one_of(["html"])):
        about = {"project": project, "zone": period.window.zone}
        return reports.download(f"{project.slug}-compare", "compare/report.html", context | about)
    context |= {
        "views": VIEWS,
        "is_scored": comparison.scores.is_counted.any(),
        "is_one_group": not (asked or offered or comparison.differences),
        "dimensions": offered + tags,
        "other_questions": [(each.dimension, findings.findings(each)[0]) for each in main[1:]],
        "runs": _latest_runs(scores) if comparison.dimension.name == "step" else [],
        "baseline": baseline if baseline in [g.value for g in comparison.groups] else None,
        "repeating": _most_repetitive(comparison),
        "reruns": scores.reruns,
    }
    return render_page(request, project, "compare/page.html", context)


@member_page
def reruns(request: HttpRequest, project: Project) -> HttpResponseBase:
    period = read_range(request, project)
    scores = batch_scores.read(project, period.filters, read_view(request.GET))
    ids = scores.ids(scores.is_rerun & scores.has("collapse_rate"))
    return _evidence(request, period, scores, ids, "Re-runs of earlier batches")


@member_page
def group_batches(request: HttpRequest, project: Project) -> HttpResponseBase:
    period = read_range(request, project)
    dimension = dimensions.asked(request.GET, period.window.zone) or Dimension("mode")
    group = one(request.GET, "group", read_label)
    count = one(request.GET, "count", one_of(COUNTS)) or "scored"
    scores = batch_scores.read(project, period.filters, read_view(request.GET))
    scores, values = scores.grouped(dimension)
    among = np.array([value == group for value in values], np.bool_)
    which = "Batches"
    if count == "calls" and period.filters.has in falls.TITLES:
        count = period.filters.has
        which = f"Batches with {falls.TITLES[count]}"
    elif count == "collapsed":
        which = "Collapsed batches" if scores.by == "wording" else "Collapsed or converged batches"
    name = dimension.name_of(group) if group else "not set"
    title = f"{which} whose {dimension.tag or dimension.title.lower()} is {name}"
    return _evidence(request, period, scores, scores.ids(scores.narrowed(among, count)), title)


def _evidence(
    request: HttpRequest, period: Range, scores: Scores, ids: Sequence[int], title: str
) -> HttpResponseBase:
    about = {"title": title, "by": scores.by, "range": period, "sample": scores.sample}
    back = "Compare", reverse("compare", args=[period.project.slug])
    return render_evidence(request, period.project, ids, back=back, **about)


def _link(
    request: HttpRequest, filters: Filters, comparison: Comparison, group: Group, count: str
) -> str:
    return evidence_url(request, comparison.scores.project, *comparison.link(filters, group, count))


def _main_questions(scores: Scores, tags: list[Dimension]) -> list[Comparison]:
    """Compare by what most people come for, and put a loss before any other news."""
    releases = (tag for tag in tags if tag.names_a_release and scores.is_split_by(tag))
    # Among other batches, those of a retry are not what the reader came for.
    is_a_retry = None not in SIDE.values(scores.project, scores.sample)
    asked = [*[SIDE] * is_a_retry, *islice(releases, MOST_RELEASE_TAGS)]
    asked += [Dimension("mode"), Dimension("size")]
    every = [comparisons.compare(scores, each) for each in asked if scores.is_split_by(each)]

    def rank(comparison: Comparison) -> tuple[bool, ...]:
        first = findings.findings(comparison)[0]
        is_a_side = comparison.dimension == SIDE
        return not is_a_side, first.kind != "worse", not first.is_a_claim, first.kind == "too_few"

    return sorted((each for each in every if each.differences), key=rank)


def _answer(
    request: HttpRequest, comparison: Comparison, found: list[Conclusion], links: layout.Links
) -> dict[str, Any]:
    """Return the context of `compare/answer.html`, and the tasks behind that answer."""
    # Of many groups set against the rest, only one that stands out deserves the first sentence.
    if not found or (found[0].difference.baseline is None and not found[0].is_a_claim):
        return {"is_judged": any(finding.kind != "too_few" for finding in found)}
    first, difference = found[0], found[0].difference
    quality = difference.right_rate or difference.reward
    right = quality.outcome if quality else None
    group = next(each for each in comparison.groups if each.value == difference.value)
    with_texts = bool(one(request.GET, "texts", read_boolean))
    return {
        "finding": first,
        # A gain in diversity is no good news while it may cost right answers.
        "tone": "" if first.kind == "better" and right in ("unclear", "too_few") else first.kind,
        "fall": difference.fall if right == "lower" else None,
        "fall_url": links(group, "calls"),
        "other_findings": [each for each in found[1:] if each.is_a_claim][: MOST_FINDINGS - 1],
        **layout.tasks(comparison, difference, gains=first.kind == "better", with_texts=with_texts),
    }


def _latest_runs(scores: Scores) -> list[str]:
    return list(dict.fromkeys(filter(None, reversed(scores.sample.columns["run"]))))[:MOST_RUNS]


def _most_repetitive(comparison: Comparison) -> tuple[str, Group] | None:
    """Name a group whose intervals are much wider than its count of batches suggests."""
    repeating = [g for g in comparison.groups if g.batches >= 4 * g.tasks >= 4 * FEWEST_TASKS]
    most = max(repeating, key=lambda group: group.batches / group.tasks, default=None)
    return (comparison.dimension.label(most.value), most) if most else None
