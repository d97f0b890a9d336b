"""Repeats: the answers, openings and phrases that recur across batches."""

from dataclasses import replace

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse

from dashboard.common.parameters import one, one_of
from dashboard.pages.access import member_page
from dashboard.pages.ranges import read_range
from dashboard.pages.rendering import ActivityLinks, render_page
from dashboard.projects.models import Project
from dashboard.repeats import texts
from dashboard.stats import listing, repeats
from dashboard.stats.runs import steps

REPEATS_A_PAGE = 25
STUDENTS_NAMED = 3
RUNS_OFFERED = 100
KINDS = {"different": "Different tasks", "same": "The same task again"}


@member_page
def repeats_page(request: HttpRequest, project: Project) -> HttpResponse:
    period, links = read_range(request, project), ActivityLinks(request, project)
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

    def row(answer: repeats.Recurrence) -> dict[str, object]:
        return {
            "answer": answer,
            "text": samples.get(answer.id, ""),
            "share": answer.responses / found.responses,
            "url": links(replace(found.filters, repeat=answer.id)),
        }

    context = {
        "range": period,
        "domain_names": project.domains.order_by("name").values_list("name", flat=True),
        "run_names": [steps.as_run(run).name for run in steps.whole_runs(project)[:RUNS_OFFERED]],
        "found": found,
        "rule": project.rules.filter(kind="repeat").order_by("-is_enabled", "pk").first(),
        "top": row(across[0]) if across else None,
        "across": len(across),
        "across_share": sum(each.responses for each in across) / max(found.responses, 1),
        "again": len(again),
        "kind": kind,
        "kinds": KINDS if (across and again) or kind != usual else {},
        "page": page,
        "rows": [
            row(each)
            | {
                "students": students[each.id].most_common(STUDENTS_NAMED),
                "more_students": max(len(students[each.id]) - STUDENTS_NAMED, 0),
            }
            for each in page
        ],
        "openings": [
            row(each)
            | {
                "text": texts.opening_of(starts.get(each.id, "")),
                "url": links(replace(found.filters, opening=each.id)),
            }
            for each in found.openings
        ],
        "phrases": [(each, each.answers / sampled, examples.get(each.example)) for each in phrases],
        "sampled": sampled,
    }
    return render_page(request, project, "repeats/page.html", context)
