"""The overview: whether anything is collapsing, where, and since when."""

from dataclasses import dataclass, replace
from typing import Any

from django.conf import settings
from django.core.cache import cache
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from dashboard.batches.identity import hash64
from dashboard.batches.models import AGREED, UNGRADED, Grade, Verdict
from dashboard.common.links import base_url
from dashboard.common.parameters import one, one_of
from dashboard.common.times import to_seconds
from dashboard.pages.access import member_page
from dashboard.pages.charts.figures import Figure
from dashboard.pages.charts.trends import (
    MEASURED,
    METRICS,
    Measure,
    Timeline,
    distribution,
)
from dashboard.pages.live import live, shared
from dashboard.pages.ranges import Range, read_range
from dashboard.pages.rendering import ActivityLinks, render_page
from dashboard.pages.screens import import_result
from dashboard.pages.settings.examples import ASK_FOR_TOKEN, curl_line
from dashboard.projects.models import Project
from dashboard.stats import listing, totals
from dashboard.stats.filters import AGREEMENTS, Filters
from dashboard.stats.kernels import KERNELS, read_kernel
from dashboard.stats.totals import Totals
from diversity.vendi import DEFAULT_THRESHOLD

LATEST_BATCHES = 8
DOMAINS_A_PAGE = 24
GAPS_SHOWN = 2
POINTS_A_SMALL_CHART = 32
TITLES = {
    "wrong": "agreed and wrong",
    "right": "agreed and right",
    "mixed": "agreed, some right and some wrong",
    UNGRADED: "agreed and ungraded",
}
# From this share of a domain's batches on, a gap is worth the owner's while.
MUCH = 0.2
FEWEST_BATCHES = 3
_GAPS = {
    "unread": ("a response that no rule could read", "answer"),
    "undecided": ("an answer that could not be shown right or wrong", "correct"),
}


@dataclass(frozen=True)
class Tile:
    title: str
    value: str
    url: str
    change: str = ""
    # "better" or "worse", where a direction is either.
    tone: str = ""
    # Whether it rests on ideas, and so is an estimate where they are.
    is_of_ideas: bool = False


@dataclass(frozen=True)
class DomainChart:
    chart_id: str
    name: str
    totals: Totals
    value: str
    url: str
    collapsed_url: str
    converged_url: str
    wrong_url: str
    sure_url: str
    figure: Figure

    @property
    def has_points(self) -> bool:
        return any(trace["x"] for trace in self.figure["data"])


@member_page
@live
@shared
def overview(request: HttpRequest, project: Project) -> HttpResponse:
    period, links = read_range(request, project), ActivityLinks(request, project)
    ignored = list(dict(period.filters.narrowing))
    whole = Filters(period.filters.since, period.filters.until, period.domain)
    period, in_activity = replace(period, filters=whole), links(period.filters)
    window, scope = period.window, period.scope
    current = totals.total(project, window.since, window.until, scope)
    metric = one(request.GET, "metric", one_of(list(METRICS)))
    prefers_ideas = "by" not in request.GET and (current.has_ideas or not current.measured)
    measure = Measure(metric or ("ideas" if prefers_ideas else "vendi"), read_kernel(request.GET))
    latest = listing.page(project, period.filters, LATEST_BATCHES).batches
    threshold = latest[0].diversity_threshold if latest else DEFAULT_THRESHOLD
    series = totals.series(project, window, [scope])[scope]
    names = dict(project.domains.order_by("name").values_list("pk", "name"))
    only_domain = names.get(scope) or (next(iter(names.values())) if len(names) == 1 else None)
    is_one_moment = sum(bool(point.batches) for point in series) == 1
    is_evaluation = is_one_moment and latest and all(batch.import_id for batch in latest)
    context = {
        "evaluation": _evaluation(project, period.filters) if is_evaluation else None,
        "range": period,
        "ignored": ignored,
        "in_activity": in_activity,
        "domain_names": names.values(),
        "measure": measure,
        "metrics": METRICS,
        "kernels": KERNELS,
        "totals": current,
        "offers_meaning": measure.metric != "ideas"
        and (measure.by == "meaning" or current.count("meaning_scored")),
        "lacks_meaning": measure.by == "meaning"
        and measure.metric != "ideas"
        and not current.count("meaning_scored"),
        "pending": current.count("meaning_pending") if settings.MEANING_ENABLED else 0,
        "without_ideas": current.measured - current.count("grouped"),
        "agreement": agreement(current, period.filters, links),
        "sure_url": links(replace(period.filters, sure=True)),
        "estimated_url": links(replace(period.filters, sure=False)),
        "only_domain": only_domain,
        "gaps": gaps(current, only_domain, period.filters, links) if only_domain else [],
        "tiles": _tiles(current, _period_before(project, period), period, links),
        "trend": Timeline(window, links, measure).trend(series, period.domain, threshold),
        "distribution": distribution(current, period.filters, links),
        "batches": latest,
        "all_batches_url": links(period.filters),
        **_domains(request, project, period, measure, names),
        "curl_line": curl_line(base_url(request), ASK_FOR_TOKEN),
    }
    return render_page(request, project, "overview.html", context)


def _evaluation(project: Project, filters: Filters) -> dict[str, Any] | None:
    """What stands in for a chart of one point. It reads batches, so polls share it."""
    key = f"evaluation-{hash64(project.pk, project.revision, filters.query_string())}"
    found = {"query": filters.query_string()}
    return cache.get_or_set(key, lambda: found | import_result.of_students(project, filters))


def _period_before(project: Project, period: Range) -> Totals:
    """Total the range one length earlier, and only as far into it as this one has got."""
    start, end = period.window.edges[0], period.window.edges[-1]
    reached = min(end, to_seconds(timezone.now()) // 60 * 60 + 60)
    length = end - start
    return totals.by_scope(project, start - length, reached - length, [period.scope])[period.scope]


def _tiles(now: Totals, before: Totals, period: Range, links: ActivityLinks) -> list[Tile]:
    growth = now.batches / before.batches - 1 if before.batches else None
    # Where students mostly agree for good reason, more agreement is a change and no fault.
    is_a_fault = 2 * now.agreed_harmlessly <= now.agreed
    better, worse = ("better", "worse") if is_a_fault else ("", "")
    vendi = _change(now.mean_vendi, before.mean_vendi, "{:+.2f}", rising=better)
    measured = links(replace(period.filters, verdict=MEASURED))
    tiles = [
        Tile("Batches", f"{now.batches:,}", links(period.filters), *_change(growth, 0, "{:+.0%}")),
        Tile("Mean Vendi score", Measure().spell(now), measured, *vendi),
    ]
    if now.count("grouped"):
        ideas = _change(now.mean_ideas, before.mean_ideas, "{:+.2f}", rising=better)
        grouped = links(replace(period.filters, verdict=MEASURED, has="ideas"))
        mean = Measure("ideas").spell(now)
        tiles.insert(1, Tile("Ideas in a batch", mean, grouped, *ideas, is_of_ideas=True))
    for verdict in (Verdict.COLLAPSED, Verdict.CONVERGED):
        share, earlier = (_percent(t.count(verdict), t.measured) for t in (now, before))
        tiles.append(
            Tile(
                verdict.capitalize(),
                "–" if share is None else f"{share:.1f}%",
                links(replace(period.filters, verdict=(verdict.value,))),
                *_change(share, earlier, "{:+.1f} points", rising=worse),
                is_of_ideas=verdict == Verdict.CONVERGED,
            )
        )
    return tiles


def _percent(part: int, whole: int) -> float | None:
    return 100 * part / whole if whole else None


def _change(now: float | None, then: float | None, form: str, rising: str = "") -> tuple[str, str]:
    if now is None or then is None:
        return "", ""
    if form.format(abs(now - then)) == form.format(0):
        return "No change", ""
    falling = {"better": "worse", "worse": "better"}.get(rising, "")
    return form.format(now - then).replace("-", "−"), rising if now > then else falling


def _domains(
    request: HttpRequest, project: Project, period: Range, measure: Measure, names: dict[int, str]
) -> dict[str, Any]:
    if period.domain is not None or len(names) < 2:
        return {}
    window, links = period.window.coarsened(POINTS_A_SMALL_CHART), ActivityLinks(request, project)
    if fit_one_page := len(names) <= DOMAINS_A_PAGE:
        # All of them are charted, so their series give their totals without a second query.
        series = totals.series(project, window, names)
        found = {pk: Totals.of_all(points) for pk, points in series.items()}
    else:
        found = totals.by_scope(project, window.edges[0], window.edges[-1], names)
    ranked = sorted((pk for pk in found if found[pk].batches), key=lambda pk: _health(found[pk]))
    page = Paginator(ranked, DOMAINS_A_PAGE).get_page(request.GET.get("domains"))
    series = (
        {pk: series[pk] for pk in page} if fit_one_page else totals.series(project, window, page)
    )
    timeline = Timeline(window, links, measure)
    charts = []
    for pk, points in series.items():
        filters = replace(period.filters, domain=names[pk])
        collapsed, converged = (replace(filters, verdict=(verdict,)) for verdict in AGREED)
        wrong, sure = replace(filters, agreed="wrong"), replace(filters, sure=True)
        urls = links(filters), links(collapsed), links(converged), links(wrong), links(sure)
        chart = timeline.small(points, names[pk])
        value = measure.spell(found[pk])
        charts.append(DomainChart(f"domain-{pk}", names[pk], found[pk], value, *urls, chart))
    # One for each domain, since a response that is unread is undecided too.
    each = (gaps(found[pk], names[pk], period.filters, links) for pk in ranked)
    every_gap = [own[0] for own in each if own]
    largest = sorted(every_gap, key=lambda gap: -gap.count)[:GAPS_SHOWN]
    return {"domains": charts, "domain_page": page, "gaps": largest}


def _health(found: Totals) -> tuple[float, float]:
    """Rank by how often the students agree without good reason, and then by their diversity."""
    if not found.measured:
        return 1.0, 2.0
    faults = (found.agreed - found.agreed_harmlessly) / found.measured
    if not found.has_ideas:
        return -faults, 1.0 if found.mean_normalised is None else found.mean_normalised
    spare = found.count("grouped_answers") - found.count("grouped")
    return -faults, (found.count("ideas_sum") - found.count("grouped")) / spare


@dataclass(frozen=True)
class Part:
    kind: str
    title: str
    count: int
    url: str


@dataclass(frozen=True)
class Agreement:
    sentence: str
    # Empty without grades.
    parts: list[Part]


def agreement(totals: Totals, filters: Filters, links: ActivityLinks) -> Agreement | None:
    if not totals.measured:
        return None
    counts = {grade: totals.count(f"agreed_{grade}") for grade in Grade.values}
    counts[UNGRADED] = totals.agreed - sum(counts.values())
    parts = [
        Part(kind, TITLES[kind], counts[grade], links(replace(filters, agreed=kind)))
        for kind, grade in AGREEMENTS.items()
        if counts[grade] or kind in ("wrong", "right")
    ]
    return Agreement(_sentence(totals), parts if totals.count("graded") else [])


def _sentence(totals: Totals) -> str:
    batches = "batch" if totals.measured == 1 else "batches"
    told = f"The students agreed in {totals.agreed:,} of {totals.measured:,} measured {batches}"
    answers = totals.count("grouped_answers")
    repeated = answers - totals.count("ideas_sum")
    if not (totals.has_ideas and repeated):
        return f"{told}."
    share = f"{repeated / answers:.0%}" if 100 * repeated >= answers else "under 1%"
    return f"{told}, and {share} of their answers repeated another in the same batch."


@dataclass(frozen=True)
class Gap:
    domain: str
    what: str
    # The field of a response by which the sender can close it.
    remedy: str
    count: int
    measured: int
    url: str


def gaps(found: Totals, domain: str, filters: Filters, links: ActivityLinks) -> list[Gap]:
    own = replace(filters, domain=domain, verdict=MEASURED)
    return [
        Gap(domain, what, remedy, count, found.measured, links(replace(own, has=kind)))
        for kind, (what, remedy) in _GAPS.items()
        if (count := found.count(f"with_{kind}")) >= max(MUCH * found.measured, FEWEST_BATCHES)
    ]
