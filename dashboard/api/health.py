"""The check for load balancers and service managers."""

from django.http import HttpRequest, HttpResponse
from django.urls import re_path
from django.views.decorators.cache import never_cache

from dashboard.api import schema as s
from dashboard.api.http import json_response
from dashboard.common.db import query


@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    query("SELECT 1 FROM projects_project LIMIT 1")
    return json_response({"status": "ok"})


ROUTES = [re_path(r"^healthz/?$", healthz, name="healthz")]
PATHS = {
    "/healthz": {
        "get": {
            "summary": "Check that the database answers.",
            "security": [],
            "responses": {
                "200": s.answer("It does.", s.record(status=s.STRING)),
                "503": s.failure("It does not."),
            },
        }
    }
}
