"""Gathers each API module's `ROUTES`, for Django and for the OpenAPI document."""

from django.http import HttpRequest, HttpResponse
from django.urls import re_path
from django.views.decorators.http import require_safe

from dashboard.api import (
    alerts,
    batches,
    context,
    export,
    metrics,
    openapi,
    plans,
    repeats,
    sending,
    sizing,
    stats,
    steps,
    traces,
    trends,
)
from dashboard.api.http import json_response, url_patterns
from dashboard.common.links import base_url

MODULES = [
    *(batches, sending, trends, stats, sizing, plans, context, steps, repeats),
    *(alerts, export, traces, metrics),
]
ROUTES = [route for module in MODULES for route in module.ROUTES]


@require_safe
def openapi_document(request: HttpRequest) -> HttpResponse:
    return json_response(openapi.document(ROUTES, base_url(request)))


urlpatterns = [
    *url_patterns(ROUTES),
    re_path(r"^api/v1/openapi\.json/?$", openapi_document, name="openapi"),
]
