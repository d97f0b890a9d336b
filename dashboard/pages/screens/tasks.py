"""Tasks, under Activity: which prompts to fix first."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse

from dashboard.batches.models import AGREED
from dashboard.common.parameters import one, one_of
from dashboard.pages.access import member_page
from dashboard.pages.ranges import read_range
from dashboard.pages.rendering import render_page
from dashboard.pages.short_names import task_titles
from dashboard.projects.models import Project
from dashboard.stats import listing, tasks
from dashboard.stats.tasks import Task

TASKS_A_PAGE = 25
RANKINGS = {"wrong": "Agreed and wrong", "agreed": "Agreed"}


@member_page
def tasks_page(request: HttpRequest, project: Project) -> HttpResponse:
    period = read_range(request, project)
    found = tasks.read(project, period.filters)
    has_wrong = any(task.agreed_wrong for task in found.tasks)
    rank = one(request.GET, "rank", one_of(list(RANKINGS))) or ("wrong" if has_wrong else "agreed")
    troubled = [task for task in found.tasks if _trouble(task, rank)]
    troubled.sort(key=lambda t: (-_trouble(t, rank), -t.collapsed, t.measured, t.id))
    page = Paginator(troubled, TASKS_A_PAGE).get_page(request.GET.get("page"))
    examples = {batch.pk: batch for batch in listing.load(project, [task.latest for task in page])}
    titles = task_titles(examples.values())
    context = {
        "range": period,
        "found": found,
        "rank": rank,
        "rankings": RANKINGS if has_wrong or rank == "wrong" else {},
        "has_grades": any(task.agreed_wrong or task.agreed_right for task in found.tasks),
        "page": page,
        "rows": [(task, examples.get(task.latest), titles.get(task.latest)) for task in page],
        "agreed": tuple(each for each in found.filters.verdict or AGREED if each in AGREED),
        "section": "activity",
    }
    return render_page(request, project, "tasks.html", context)


def _trouble(task: Task, rank: str) -> int:
    return task.agreed_wrong if rank == "wrong" else task.agreed - task.agreed_right
