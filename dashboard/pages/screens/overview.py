"""The overview: whether anything is collapsing, where, and since when."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from django.conf import settings
from django.core.cache import cache
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from dashboard.batches.identity import hash64
from dashboard.batches.models import UNGRADED, Grade, Verdict
from dashboard.common.links import base_url
from dashboard.common.parameters import one, one_of
from dashboard.common.times import to_seconds
from dashboard.pages.access import member_page
from dashboard.pages.charts.figures import Figure
from dashboard.pages.charts.trends import (
    BY_MEANING,
    IDEAS,
    MEASURED,
    MEASURES,
    VENDI,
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
from dashboard.stats.filters import AGREEMENTS, KERNELS, Filters, read_kernel
from dashboard.stats.totals import Totals
from diversity.vendi import DEFAULT_THRESHOLD

METRICS = {
    "ideas": "Ideas",
    "vendi": "Vendi score",
    "normalised": "Normalised",
    "rate": "Collapse rate",
}
LATEST_BATCHES = 5
DOMAINS_A_PAGE = 24
POINTS_A_SMALL_CHART = 32
GAPS_SHOWN = 2
# From this share of a domain's batches on, a gap is worth the owner's while.
MUCH, FEWEST_BATCHES = 0.2, 3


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


class DomainCard(NamedTuple):
    chart_id: str
    name: str
    totals: Totals
    value: str
    figure: Figure


class Gap(NamedTuple):
    """So many of a domain's batches have a response that is "unread", or "undecided"."""

    batches: int
    kind: str
    domain: str
    measured: int


@member_page
@live
@shared
def overview(request: HttpRequest, project: Project) -> HttpResponse:
    period, links = read_range(request, project), ActivityLinks(request, project)
    asked, window, scope = period.filters, period.window, period.scope
    period = replace(period, filters=Filters(asked.since, asked.until, asked.domain))
    current = totals.total(project, window.since, window.until, scope)
    prefers_ideas = "by" not in request.GET and (current.has_ideas or not current.measured)
    usual = "ideas" if prefers_ideas else "vendi"
    metric, by = (
        one(request.GET, "metric", one_of(list(METRICS))) or usual,
        read_kernel(request.GET),
    )
    measure = (MEASURES | BY_MEANING if by == "meaning" else MEASURES)[metric]
    latest = listing.page(project, period.filters, LATEST_BATCHES).batches
    threshold = latest[0].diversity_threshold if latest else DEFAULT_THRESHOLD
    series, names = totals.series(project, window, [scope])[scope], period.domains
    only_domain = names.get(scope) or (next(iter(names.values())) if len(names) == 1 else None)
    is_one_moment = sum(bool(point.batches) for point in series) == 1
    is_evaluation = is_one_moment and latest and all(batch.import_id for batch in latest)
    context = {
        "evaluation": _evaluation(project, period.filters) if is_evaluation else None,
        "range": period,
        "asked": asked,
        "ignored": list(dict(asked.narrowing)),
        "measure": measure,
        "metric": metric,
        "metrics": METRICS,
        "by": by,
        "kernels": KERNELS,
        "totals": current,
        "has_meaning": current.count("meaning_scored"),
        "pending": current.count("meaning_pending") if settings.MEANING_ENABLED else 0,
        "without_ideas": current.measured - current.count("grouped"),
        "repeated": _repeated(current),
        "agreements": _agreements(current),
        "has_undecided": current.count("with_undecided"),
        "only_domain": only_domain,
        "gaps": _gaps(current, only_domain) if only_domain else [],
        "tiles": _tiles(current, _period_before(project, period), period, links),
        "trend": Timeline(window, links, measure).trend(series, period.domain, threshold),
        "distribution": distribution(current, period.filters, links),
        "batches": latest,
        "curl_line": curl_line(base_url(request), ASK_FOR_TOKEN),
    }
    if not only_domain:
        context |= _domains(request, period, measure)
    return render_page(request, project, "overview.html", context)


def _repeated(found: Totals) -> float:
    """Return the share of the answers that repeated another in their batch."""
    return 1 - found.count("ideas_sum") / found.count("grouped_answers") if found.has_ideas else 0


def _agreements(found: Totals) -> dict[str, int]:
    """Count the batches that agreed, by the values of the filter `agreed`. Empty without grades."""
    counts = {grade: found.count(f"agreed_{grade}") for grade in Grade.values}
    counts[UNGRADED] = found.agreed - sum(counts.values())
    return {kind: counts[grade] for kind, grade in AGREEMENTS.items() if found.count("graded")}


def _gaps(found: Totals, domain: str) -> list[Gap]:
    return [
        Gap(count, kind, domain, found.measured)
        for kind in ("unread", "undecided")
        if (count := found.count(f"with_{kind}")) >= max(MUCH * found.measured, FEWEST_BATCHES)
    ]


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
        Tile("Mean Vendi score", VENDI.spell(now), measured, *vendi),
    ]
    if now.count("grouped"):
        ideas = _change(now.mean_ideas, before.mean_ideas, "{:+.2f}", rising=better)
        grouped = links(replace(period.filters, verdict=MEASURED, has="ideas"))
        tiles.insert(
            1, Tile("Ideas in a batch", IDEAS.spell(now), grouped, *ideas, is_of_ideas=True)
        )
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


def _domains(request: HttpRequest, period: Range, measure: Measure) -> dict[str, Any]:
    project, names = period.project, period.domains
    if period.domain is not None or not names:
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
    cards = [
        DomainCard(
            f"domain-{pk}",
            names[pk],
            found[pk],
            measure.spell(found[pk]),
            timeline.small(points, names[pk]),
        )
        for pk, points in series.items()
    ]
    # One for each domain, since a response that is unread is undecided too.
    gaps = [gap for pk in ranked for gap in _gaps(found[pk], names[pk])[:1]]
    return {"domains": cards, "domain_page": page, "gaps": sorted(gaps, reverse=True)[:GAPS_SHOWN]}


def _health(found: Totals) -> tuple[float, float]:
    """Rank by how often the students agree without good reason, and then by their diversity."""
    if not found.measured:
        return 1.0, 2.0
    faults = (found.agreed - found.agreed_harmlessly) / found.measured
    if not found.has_ideas:
        return -faults, 1.0 if found.mean_normalised is None else found.mean_normalised
    spare = found.count("grouped_answers") - found.count("grouped")
    return -faults, (found.count("ideas_sum") - found.count("grouped")) / spare
