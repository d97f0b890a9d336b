"""The settings tab on which owners see who changed what."""

from django.http import HttpRequest, HttpResponse

from dashboard.common.errors import BadValue
from dashboard.pages.access import owner_page
from dashboard.pages.rendering import render_page
from dashboard.projects.audit_log import TOPICS
from dashboard.projects.models import Project

CHANGES_A_PAGE = 50


@owner_page
def log_page(request: HttpRequest, project: Project) -> HttpResponse:
    topic, cursor = request.GET.get("topic", ""), request.GET.get("cursor", "")
    rows = project.changes.order_by("-pk")
    if topic:
        if topic not in TOPICS:
            raise BadValue("topic", f"The topic is one of: {', '.join(TOPICS)}")
        rows = rows.filter(topic=topic)
    if cursor:
        if not cursor.isdecimal() or len(cursor) > 18:
            raise BadValue("cursor", "This is not a place in the log")
        rows = rows.filter(pk__lt=int(cursor))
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
