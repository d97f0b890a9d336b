"""The live, filtered list of batches."""

from collections.abc import Iterable
from functools import partial

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from dashboard.batches import labels, search_query, words
from dashboard.batches.models import Verdict
from dashboard.batches.records import MODES
from dashboard.batches.rollups import WHOLE_PROJECT
from dashboard.common.names import named
from dashboard.common.parameters import one
from dashboard.pages.access import member_page
from dashboard.pages.batch_lists import BATCHES_A_PAGE
from dashboard.pages.charts.trends import MEASURED
from dashboard.pages.live import live, shared
from dashboard.pages.rendering import is_poll, render_page
from dashboard.projects.models import Project
from dashboard.stats import listing, spellings, totals
from dashboard.stats.filters import GRADES, Filters

MOST_COUNTED = 1_000
ORDERS = {
    "newest": "newest first",
    "oldest": "oldest first",
    "score": "lowest score first",
    "-score": "highest score first",
}
_HAS_A_FIELD = (
    *("q", "sort", "verdict", "domain", "student", "tag", "difficulty", "mode", "grade"),
    *("sure", "ideas", "score_above", "score_up_to", "since", "until"),
)


@member_page
@live
@shared
def activity(request: HttpRequest, project: Project) -> HttpResponse:
    filters = Filters.read(request.GET, timezone.get_current_timezone())
    after = one(request.GET, "cursor", partial(listing.read_place, filters))
    page = listing.page(project, filters, BATCHES_A_PAGE, after)
    is_whole = after is None and page.next is None
    count, has_more = (len(page.batches), False) if is_whole else _count(project, filters)
    context = {
        "filters": filters,
        "batches": page.batches,
        "next": page.next and str(page.next),
        "is_first_page": after is None,
        "count": count,
        "has_more": has_more,
        "order": ORDERS[filters.sort or "newest"],
        "may_miss_words": filters.q and search_query.is_reindexing(project),
        "has_only_signs": filters.q and not words.wanted(filters.q),
    }
    if not is_poll(request):
        context |= _form(project, filters)
    return render_page(request, project, "activity.html", context)


def _count(project: Project, filters: Filters) -> tuple[int, bool]:
    """Return how many batches match, and whether there are more than were counted."""
    scopes = [WHOLE_PROJECT]
    if filters.domain is not None:
        scopes = list(spellings.domains(project, filters.domain).values())
    if filters.narrows_only_by_verdict:
        since = max(filter(None, [filters.since, project.pruned_before]), default=None)
        found = [totals.total(project, since, filters.until, scope) for scope in scopes]
        verdicts = filters.verdict or Verdict.values
        return sum(each.count(verdict) for each in found for verdict in verdicts), False
    counted = len(listing.by_time(project, filters, MOST_COUNTED + 1))
    return min(counted, MOST_COUNTED), counted > MOST_COUNTED


def _form(project: Project, filters: Filters) -> dict[str, object]:
    """Give each filter a field; one that came from a link and has none becomes a checkbox."""
    fields: dict[str, str] = {}
    others = []
    for name, value in filters.pairs():
        if name in _HAS_A_FIELD and name not in fields:
            fields[name] = value
        elif name != "verdict":
            others.append((name, name.replace("_", " "), value))
    verdicts = _titled(Verdict.values)
    if len(filters.verdict) > 1:
        # Several verdicts are one more choice, so that choosing another replaces them all.
        fields["verdict"] = ",".join(filters.verdict)
        title = "any measured" if filters.verdict == MEASURED else " or ".join(filters.verdict)
        verdicts[fields["verdict"]] = title.capitalize()
    domains = list(project.domains.order_by("name").values_list("name", flat=True))
    # A link may spell its domain in another case, or name one that has no batch yet.
    domains += [filters.domain] if filters.domain else []
    has_grades = filters.grade or project.batches.filter(grade__isnull=False).exists()
    return {
        "fields": fields,
        "other_filters": others,
        "more_in_use": len(fields.keys() - {"q", "sort"}) + len(others),
        "orders": ORDERS,
        "verdicts": verdicts,
        "modes": _titled(MODES),
        "certainties": {"true": "Sure", "false": "An estimate"},
        "grades": _titled(GRADES) if has_grades else {},
        "domains": {name: named(name) for name in domains},
        "students": listing.choices(project, labels.STUDENT),
        "difficulties": listing.choices(project, labels.DIFFICULTY),
        "tags": listing.choices(project, labels.TAG),
    }


def _titled(values: Iterable[str]) -> dict[str, str]:
    return {value: value.replace("_", " ").capitalize() for value in values}
