"""Totals, overall and over time."""

from datetime import UTC, timedelta
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from dashboard.api import schema as s
from dashboard.api.http import json_response, route
from dashboard.batches.models import Verdict
from dashboard.common.parameters import one, one_of
from dashboard.common.times import iso, read_zone
from dashboard.projects.models import Project
from dashboard.stats import totals
from dashboard.stats.filters import Filters
from dashboard.stats.windows import BUCKET_SECONDS, Window

_MEANS = ("mean_vendi", "mean_normalised", "mean_meaning_vendi")


def summary(request: HttpRequest, project: Project) -> HttpResponse:
    filters = Filters.read(request.GET)
    scope = totals.scope_of(project, filters.domain)
    found = totals.total(project, filters.since, filters.until, scope)
    pending = found.count("meaning_pending") if settings.MEANING_ENABLED else 0
    return json_response(_described(found) | {"meaning_pending": pending})


def trend(request: HttpRequest, project: Project) -> HttpResponse:
    zone = one(request.GET, "tz", read_zone) or UTC
    bucket = one(request.GET, "bucket", one_of(list(BUCKET_SECONDS)))
    filters = Filters.read(request.GET, zone)
    scope = totals.scope_of(project, filters.domain)
    since, until = filters.since, filters.until
    if since is None or until is None:
        now = timezone.now()
        first, last = totals.extent(project, scope) or (now - timedelta(days=1), now)
        until = until or max(last, now, since or now)
        since = since or min(first, until - timedelta(microseconds=1))
    window = Window.covering(since, until, zone, bucket)
    buckets = [
        {"start": iso(window.local(start)), **_described(found)}
        for start, found in zip(
            window.edges, totals.series(project, window, [scope])[scope], strict=False
        )
    ]
    return json_response({"bucket": window.bucket, "tz": str(zone), "buckets": buckets})


def _described(found: totals.Totals) -> dict[str, Any]:
    return {"batches": found.batches, **found.verdicts} | {m: getattr(found, m) for m in _MEANS}


_TOTALS = dict.fromkeys(["batches", *Verdict.values], s.INTEGER)
_TOTALS |= dict.fromkeys(_MEANS, s.nullable(s.NUMBER))
_BUCKET = {"type": "string", "enum": list(BUCKET_SECONDS)}

ROUTES = [
    route("api/v1/summary", "api-summary", GET=("read", summary)),
    route("api/v1/trend", "api-trend", GET=("read", trend)),
]
PATHS = {
    "/api/v1/summary": {
        "get": s.operation(
            "Count batches by verdict, over all time unless a range is given.",
            "read",
            {"200": s.answer("The totals.", s.record(**_TOTALS, meaning_pending=s.INTEGER))},
            *s.RANGE,
        )
    },
    "/api/v1/trend": {
        "get": s.operation(
            "Totals for each bucket of a range, which widens to whole buckets.",
            "read",
            {
                "200": s.answer(
                    "The buckets, oldest first; by default from the first batch until now.",
                    s.record(
                        bucket=_BUCKET,
                        tz=s.STRING,
                        buckets=s.array(s.record(start=s.TIME, **_TOTALS)),
                    ),
                )
            },
            *s.RANGE,
            s.parameter("tz", s.STRING, "An IANA zone; UTC by default."),
            s.parameter("bucket", _BUCKET, "By default it follows from the range."),
        )
    },
}
