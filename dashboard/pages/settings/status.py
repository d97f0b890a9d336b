"""The Status tab: whether the background work keeps up."""

from django.http import HttpRequest, HttpResponse

from dashboard.pages.access import member_page
from dashboard.pages.rendering import render_page
from dashboard.projects import heartbeats
from dashboard.projects.models import Project
from dashboard.stats import queues

BEHIND_SECONDS = 60


@member_page
def status_page(request: HttpRequest, project: Project) -> HttpResponse:
    # Work that no page shows raises no revision, so this page is rendered at every poll.
    request.is_live = True  # type: ignore[attr-defined]
    projects = Project.objects.visible_to(request.user)
    rows = [(each, backlog) for each in projects for backlog in queues.backlogs(each)]
    waiting = sorted((row for row in rows if row[1].length), key=lambda row: -row[1].age_seconds)
    context = {
        "rows": waiting,
        "is_behind": bool(waiting) and waiting[0][1].age_seconds > BEHIND_SECONDS,
        "has_other_projects": len(projects) > 1,
        "is_running": heartbeats.is_running(),
        "last_beat": heartbeats.last_beat(),
    }
    return render_page(request, project, "settings/status.html", context)
