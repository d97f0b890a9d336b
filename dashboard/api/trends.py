"""Totals, overall and over time."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone

from dashboard.api.http import Route
from dashboard.api.openapi import filter_parameters
from dashboard.api.schema import Answer, RightRate, UndecidedRate, about, among
from dashboard.common.parameters import one, one_of
from dashboard.common.times import read_zone
from dashboard.projects.models import Project
from dashboard.stats import totals
from dashboard.stats.filters import Filters
from dashboard.stats.windows import BUCKET_SECONDS, Window

BucketName = Annotated[str, among(BUCKET_SECONDS)]


class Counts(Answer):
    batches: int
    diverse: int
    converged: int
    collapsed: int
    unmeasured: int
    sure: Annotated[int, about("The batches whose ideas are sure.")]
    estimated: Annotated[int, about("The batches whose ideas are an estimate.")]
    mean_ideas: float | None
    mean_vendi: float | None
    mean_normalised: float | None
    mean_meaning_vendi: float | None
    right_rate: RightRate
    undecided_rate: UndecidedRate


class Summary(Counts):
    meaning_pending: int
    agreed_right: Annotated[int, about("Collapsed or converged, with a right largest idea.")]
    agreed_wrong: Annotated[int, about("Collapsed or converged, with a wrong largest idea.")]


class Bucket(Counts):
    start: datetime


class Trend(Answer):
    """The buckets, oldest first; by default from the first batch until now."""

    bucket: BucketName
    tz: str
    buckets: list[Bucket]


def summary(request: HttpRequest, project: Project) -> Summary:
    """Count batches by verdict, over all time unless a range is given."""
    found = totals.matching(project, Filters.read(request.GET))
    pending = found.count("meaning_pending") if settings.MEANING_ENABLED else 0
    return Summary.of(
        found,
        **found.verdicts,
        meaning_pending=pending,
        agreed_right=found.count("agreed_all_right"),
    )


def trend(request: HttpRequest, project: Project) -> Trend:
    """Totals for each bucket of a range, which widens to whole buckets."""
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
    series = totals.matching_series(project, filters, window)
    buckets = [
        Bucket.of(found, **found.verdicts, start=window.local(start))
        for start, found in zip(window.edges, series, strict=False)
    ]
    return Trend(bucket=window.bucket, tz=str(zone), buckets=buckets)


_BUCKETS = {
    "tz": Annotated[str, about("An IANA zone; UTC by default.")],
    "bucket": Annotated[BucketName, about("By default it follows from the range.")],
}

ROUTES = [
    Route("GET", "/api/v1/summary", summary, query=filter_parameters()),
    Route("GET", "/api/v1/trend", trend, query=filter_parameters() | _BUCKETS),
]
