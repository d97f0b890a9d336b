"""Repeats: the answers, openings and phrases that recur across batches."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse

from dashboard.common.parameters import one, one_of
from dashboard.pages.access import member_page
from dashboard.pages.ranges import read_range
from dashboard.pages.rendering import render_page
from dashboard.projects.models import Project
from dashboard.repeats import texts
from dashboard.stats import listing, repeats
from dashboard.stats.runs import steps

REPEATS_A_PAGE = 10
RUNS_OFFERED = 100
KINDS = {"different": "Different tasks", "same": "The same task again"}


@member_page
def repeats_page(request: HttpRequest, project: Project) -> HttpResponse:
    period = read_range(request, project)
    found = repeats.read(project, period.filters)
    across = [each for each in found.answers if not each.same_task]
    again = [each for each in found.answers if each.same_task]
    usual = "same" if again and not across else "different"
    kind = one(request.GET, "tasks", one_of(list(KINDS))) or usual
    shown = again if kind == "same" else across
    page = Paginator(shown, REPEATS_A_PAGE).get_page(request.GET.get("page"))
    samples, students = repeats.samples([*across[:1], *page]), repeats.students(list(page))
    starts = repeats.samples(found.openings)
    phrases, sampled = repeats.common_phrases(found)
    examples = {each.pk: each for each in listing.load(project, [p.example for p in phrases])}
    context = {
        "range": period,
        "run_names": [steps.as_run(run).name for run in steps.whole_runs(project)[:RUNS_OFFERED]],
        "found": found,
        "rule": project.rules.filter(kind="repeat").order_by("-is_enabled", "pk").first(),
        "top": (across[0], samples.get(across[0].id, "")) if across else None,
        "top_share": across[0].responses / found.responses if across else 0,
        "kind": kind,
        "kinds": KINDS if (across and again) or kind != usual else {},
        "page": page,
        "rows": [
            (each, samples.get(each.id, ""), students[each.id].most_common()) for each in page
        ],
        "openings": [(each, texts.opening_of(starts.get(each.id, ""))) for each in found.openings],
        "phrases": [(each, each.answers / sampled, examples.get(each.example)) for each in phrases],
        "sampled": sampled,
    }
    return render_page(request, project, "repeats/page.html", context)
