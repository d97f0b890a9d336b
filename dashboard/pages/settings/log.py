"""The settings tab on which owners see who changed what."""

from django.http import HttpRequest, HttpResponse

from dashboard.common.parameters import one, one_of
from dashboard.pages.access import owner_page
from dashboard.pages.batch_lists import read_id
from dashboard.pages.rendering import render_page
from dashboard.projects.audit_log import TOPICS
from dashboard.projects.models import Project

CHANGES_A_PAGE = 50


@owner_page
def log_page(request: HttpRequest, project: Project) -> HttpResponse:
    topic = one(request.GET, "topic", one_of(TOPICS))
    cursor = one(request.GET, "cursor", read_id)
    rows = project.changes.order_by("-pk")
    rows = rows.filter(topic=topic) if topic else rows
    rows = rows.filter(pk__lt=cursor) if cursor else rows
    found = list(rows[: CHANGES_A_PAGE + 1])
    used = set(project.changes.values_list("topic", flat=True).distinct())
    context = {
        "changes": found[:CHANGES_A_PAGE],
        "next": found[-2].pk if len(found) > CHANGES_A_PAGE else None,
        "is_first_page": not cursor,
        "topic": topic,
        "topics": [each for each in TOPICS if each in used],
    }
    return render_page(request, project, "settings/log.html", context)
