"""Compare: did isolation help, did the release hurt, is one more student worth it?"""

from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import path, reverse

from dashboard.common.parameters import one, one_of
from dashboard.common.values import read_label
from dashboard.pages.access import member_page
from dashboard.pages.charts.intervals import Cell, Point, as_number, as_percent, cell, intervals
from dashboard.pages.ranges import read_range
from dashboard.pages.rendering import ActivityLinks, render_page
from dashboard.pages.screens.evidence import evidence_url, render_evidence
from dashboard.projects.models import Project
from dashboard.stats.compare import comparisons, dimensions
from dashboard.stats.compare import findings as words
from dashboard.stats.compare import scores as batch_scores
from dashboard.stats.compare.comparisons import Change, Comparison, Group
from dashboard.stats.compare.dimensions import Dimension
from dashboard.stats.compare.scores import Scores
from dashboard.stats.estimates import FEWEST_TASKS
from dashboard.stats.filters import Filters
from dashboard.stats.kernels import VIEWS, read_view

MOST_FINDINGS = 4
MOST_RELEASE_CARDS = 2
MOST_RUNS = 10
KIND_TITLES = {
    "better": "More diverse",
    "worse": "Less diverse",
    "mixed": "Mixed",
    "same": "About the same",
    "unclear": "Cannot tell",
    "too_few": "Too little data",
}


@dataclass(frozen=True)
class GroupLinks:
    """Leads to Activity where that lists the very batches that were counted."""

    request: HttpRequest
    scores: Scores
    filters: Filters
    dimension: Dimension

    def __call__(self, value: str, count: str = "scored") -> str:
        scores = self.scores
        listed = scores.listed(self.dimension.narrow(self.filters, value), count)
        if listed.verdict and scores.counts_every_match:
            return ActivityLinks(self.request, scores.project)(listed)
        group = [("dimension", self.dimension.name), ("group", value), ("count", count)]
        query = urlencode([*group, ("by", scores.by), *self.filters.pairs()], safe=":")
        return evidence_url(self.request, scores.project, "group-batches", query)


@member_page
def compare_page(request: HttpRequest, project: Project) -> HttpResponse:
    period = read_range(request, project)
    asked = one(request.GET, "dimension", Dimension.read)
    baseline = one(request.GET, "baseline", read_label)
    scores = batch_scores.read(project, period.filters, read_view(request.GET))
    by, tags = scores.by, dimensions.tag_dimensions(scores.sample)
    offered = dimensions.with_values(project, scores.sample)
    answered = _main_questions(scores, tags)
    dimension = asked or (
        answered[0].dimension if answered else _first_that_splits(scores, offered + tags[:1])
    )
    comparison = comparisons.compare(scores, dimension, baseline)
    links = GroupLinks(request, scores, period.filters, dimension)
    choices = [each for each in offered if each == dimension or scores.is_split_by(each)]
    context = {
        "range": period,
        "domain_names": project.domains.order_by("name").values_list("name", flat=True),
        "by": by,
        "views": VIEWS,
        "sample": scores.sample,
        "scored": int(scores.is_scored.sum()),
        "answers": [_answer(each, by) for each in answered],
        "dimensions": choices,
        "is_one_group": not (asked or choices or tags),
        "runs": _latest_runs(scores) if dimension.name == "step" else [],
        "is_graded": any(group.right_rate for group in comparison.groups),
        "repeating": _most_repetitive(comparison),
        "tags": tags,
        "comparison": comparison,
        "question": words.question(dimension),
        "baseline": baseline if baseline in [g.value for g in comparison.groups] else None,
        "measure_title": words.MEASURE_TITLES[comparison.measure],
        "rate_title": words.RATE_TITLES[by],
        "reruns": scores.reruns,
        "fewest_tasks": FEWEST_TASKS,
        **_differences(comparison, by, links),
        **_groups(comparison, links),
    }
    return render_page(request, project, "stats/compare.html", context)


@member_page
def reruns(request: HttpRequest, project: Project) -> HttpResponseBase:
    period = read_range(request, project)
    scores = batch_scores.read(project, period.filters, read_view(request.GET))
    return render_evidence(
        request,
        project,
        scores.ids(scores.is_rerun),
        title="Re-runs of earlier batches",
        order="newest first",
        by=scores.by,
        range=period,
        sample=scores.sample,
        back=("Compare", reverse("compare", args=[project.slug])),
    )


@member_page
def group_batches(request: HttpRequest, project: Project) -> HttpResponseBase:
    period = read_range(request, project)
    dimension = one(request.GET, "dimension", Dimension.read) or Dimension("mode")
    group = one(request.GET, "group", read_label)
    count = one(request.GET, "count", one_of(["scored", "collapsed"])) or "scored"
    scores = batch_scores.read(project, period.filters, read_view(request.GET))
    collapsed = "Collapsed batches" if scores.by == "wording" else "Collapsed or converged batches"
    which = "Batches" if count == "scored" else collapsed
    return render_evidence(
        request,
        project,
        scores.ids(scores.members(dimension, group, count)),
        title=f"{which} whose {dimension.tag or dimension.title.lower()} is {group or 'not set'}",
        order="newest first",
        by=scores.by,
        range=period,
        sample=scores.sample,
        back=("Compare", reverse("compare", args=[project.slug])),
    )


def _main_questions(scores: Scores, tags: list[Dimension]) -> list[Comparison]:
    releases = (tag for tag in tags if dimensions.names_a_release(tag) and scores.is_split_by(tag))
    asked = [Dimension("mode"), *islice(releases, MOST_RELEASE_CARDS), Dimension("size")]
    return [c for c in (comparisons.compare(scores, each) for each in asked) if c.differences]


def _first_that_splits(scores: Scores, offered: list[Dimension]) -> Dimension:
    return next(filter(scores.is_split_by, offered), Dimension("mode"))


def _latest_runs(scores: Scores) -> list[str]:
    return list(dict.fromkeys(filter(None, reversed(scores.sample.columns["run"]))))[:MOST_RUNS]


def _most_repetitive(comparison: Comparison) -> tuple[str, Group] | None:
    """Name a group whose intervals are much wider than its count of batches suggests."""
    repeating = [g for g in comparison.groups if g.batches >= 2 * g.tasks >= 2 * FEWEST_TASKS]
    most = max(repeating, key=lambda group: group.batches / group.tasks, default=None)
    return (comparison.dimension.label(most.value), most) if most else None


def _label(finding: words.Conclusion) -> str:
    right = finding.difference.right_rate
    if right and right.outcome in ("higher", "lower") and finding.kind != "mixed":
        return "More often right" if right.outcome == "higher" else "Less often right"
    return KIND_TITLES[finding.kind]


def _answer(comparison: Comparison, by: str) -> dict[str, Any]:
    found = words.findings(comparison, by)
    if comparison.dimension.name == "size":
        # One odd batch of nine must not hide the answer about a fifth student.
        found.sort(key=lambda finding: finding.kind == "too_few")
    return {
        "dimension": comparison.dimension,
        "question": words.question(comparison.dimension),
        "finding": found[0],
        "label": _label(found[0]),
        "measure_title": words.MEASURE_TITLES[comparison.measure],
        "change": _change(found[0].difference.diversity, comparison.measure),
        "right": _change(found[0].difference.right_rate, "right_rate"),
    }


def _differences(comparison: Comparison, by: str, links: GroupLinks) -> dict[str, Any]:
    rows: list[dict[str, Any]] = []
    for finding in words.findings(comparison, by):
        difference, label = finding.difference, comparison.dimension.label
        sides = [side for side in (difference.value, difference.baseline) if side is not None]
        rows.append(
            {
                "finding": finding,
                "label": _label(finding),
                "sides": [(label(side), links(side)) for side in sides],
                "diversity": _change(difference.diversity, comparison.measure),
                "rate": _change(difference.collapse_rate, "collapse_rate"),
                "right": _change(difference.right_rate, "right_rate"),
                "basis": difference.collapse_rate,
            }
        )
    # Of many groups set against the rest, only those that stand out deserve a paragraph.
    is_a_field = any(difference.baseline is None for difference in comparison.differences)
    told = [row for row in rows if row["finding"].is_a_claim or not is_a_field]
    is_judged = any(row["finding"].kind != "too_few" for row in rows)
    return {"differences": rows, "findings": told[:MOST_FINDINGS], "is_judged": is_judged}


def _change(change: Change | None, measure: str) -> Cell:
    return cell(change.estimate if change else None, partial(words.spell_change, measure=measure))


def _groups(comparison: Comparison, links: GroupLinks) -> dict[str, Any]:
    rows, diversity, rates, rights = [], [], [], []
    for group in comparison.groups:
        url, collapsed = links(group.value), links(group.value, "collapsed")
        name = group.value if links.dimension.tag else links.dimension.label(group.value)
        diversity.append(Point(name, getattr(group, comparison.measure), url))
        rates.append(Point(name, group.collapse_rate, collapsed))
        rights.append(Point(name, group.right_rate, url))
        rows.append(
            {
                "group": group,
                "name": name,
                "url": url,
                "vendi": cell(group.vendi, as_number, url),
                "ideas": cell(group.ideas, as_number, url),
                "right": cell(group.right_rate, as_percent, url),
                "normalised": cell(group.normalised, as_number, url),
                "rate": cell(group.collapse_rate, as_percent, collapsed),
            }
        )
    # Both axes start from none, so that a small gap looks small.
    scale = {"range": [0, 1.02]} if comparison.measure == "normalised" else {"rangemode": "tozero"}
    return {
        "groups": rows,
        "diversity_chart": intervals(diversity, as_number, "var(--accent)", **scale),
        "right_chart": intervals(
            rights, as_percent, "var(--diverse)", range=[0, 1.02], tickformat=".0%"
        ),
        "rate_chart": intervals(
            rates, as_percent, "var(--collapsed)", rangemode="tozero", tickformat=".1~%"
        ),
    }


ROUTES = [
    path("compare/", compare_page, name="compare"),
    path("compare/batches/", group_batches, name="group-batches"),
    path("compare/reruns/", reruns, name="reruns"),
]
