"""The health check and Prometheus metrics. All come from the database, so any process will do."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import TYPE_CHECKING

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt

from dashboard.alerts.queries import failed_delivery_count, open_alert_count
from dashboard.api.http import JSON, Route, json_response
from dashboard.api.schema import Answer
from dashboard.batches.rollups import BIN_EDGES, SCALE
from dashboard.projects import heartbeats
from dashboard.projects.models import Project
from dashboard.stats import queues, totals
from dashboard.stats.totals import Totals

if TYPE_CHECKING:
    from prometheus_client import Metric

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_EDGES = (*map(str, BIN_EDGES), "+Inf")

# The end of the name, the labels besides the project, and the value.
Sample = tuple[str, dict[str, str], float]


class Health(Answer):
    status: str


@csrf_exempt
@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    """Check that the database answers."""
    Project.objects.exists()
    return json_response(Health(status="ok"))


def metrics(request: HttpRequest, project: Project) -> HttpResponse:
    """Prometheus metrics of the token's project."""
    from prometheus_client import generate_latest  # It would slow down every start.

    return HttpResponse(generate_latest(_Collector(project)), content_type=CONTENT_TYPE)


@dataclass(frozen=True)
class _Collector:
    project: Project

    def collect(self) -> Iterator["Metric"]:
        domains = dict(self.project.domains.order_by("name").values_list("name", "pk"))
        stored = totals.all_time(self.project, domains.values())
        ever = totals.ever(self.project, domains.values())
        yield from self._batches(
            {name: stored[pk] for name, pk in domains.items()},
            {name: ever[pk] for name, pk in domains.items()},
        )
        pending = sum(found.count("meaning_pending") for found in stored.values())
        yield from self._health(pending if settings.MEANING_ENABLED else 0)
        yield from self._queues()

    def _batches(self, stored: dict[str, Totals], ever: dict[str, Totals]) -> Iterator["Metric"]:
        about = "Batches by their present verdict, pruned ones included."
        yield self._family("batches", "gauge", about, _by_verdict(stored, ""))
        about = "Calls of graded batches by their present outcome, which give the right rate."
        yield self._family("calls", "gauge", about, _by_outcome(stored))
        about = "Batches that agree on a wrong answer."
        wrong = [("", {"domain": name}, found.agreed_wrong) for name, found in stored.items()]
        yield self._family("agreed_wrong_batches", "gauge", about, wrong)
        about = "Verdicts given. A batch whose verdict changes counts under each."
        yield self._family("verdicts", "counter", about, _by_verdict(ever, "_total"))
        about = "Vendi scores of measured batches."
        yield self._family("vendi_score", "histogram", about, _distribution(ever))

    def _health(self, pending: int) -> Iterator["Metric"]:
        beat = heartbeats.last_beat()
        gauges = {
            "open_alerts": ("Alerts that are not resolved.", open_alert_count(self.project)),
            "meaning_backlog": ("Batches that wait for a meaning score.", pending),
            "failing_jobs": ("Background jobs whose last step failed.", heartbeats.failing_count()),
            "worker_last_beat_timestamp_seconds": (
                "When a worker last went round; 0 if none ever has.",
                beat.timestamp() if beat else 0,
            ),
        }
        for name, (about, value) in gauges.items():
            yield self._family(name, "gauge", about, [("", {}, value)])
        about, failed = (
            "Alert messages that were refused or never arrived.",
            failed_delivery_count(self.project),
        )
        yield self._family("failed_deliveries", "counter", about, [("_total", {}, failed)])

    def _queues(self) -> Iterator["Metric"]:
        backlogs = [({"queue": each.job.value}, each) for each in queues.backlogs(self.project)]
        lengths = [("", label, each.length) for label, each in backlogs]
        yield self._family("queue_length", "gauge", "Background work that waits.", lengths)
        ages = [("", label, each.age_seconds) for label, each in backlogs]
        yield self._family("queue_age_seconds", "gauge", "How long the oldest has been due.", ages)

    def _family(self, name: str, kind: str, about: str, samples: Iterable[Sample]) -> "Metric":
        from prometheus_client import Metric

        family = Metric(f"diversity_{name}", about, kind)
        for ending, labels, value in samples:
            family.add_sample(family.name + ending, {"project": self.project.slug, **labels}, value)
        return family


def _by_verdict(domains: dict[str, Totals], ending: str) -> Iterator[Sample]:
    for domain, found in domains.items():
        for verdict, count in found.verdicts.items():
            yield ending, {"domain": domain, "verdict": verdict}, count


def _by_outcome(domains: dict[str, Totals]) -> Iterator[Sample]:
    for domain, found in domains.items():
        if found.calls.total:
            for outcome, count in found.calls._asdict().items():
                yield "", {"domain": domain, "outcome": outcome}, count


def _distribution(domains: dict[str, Totals]) -> Iterator[Sample]:
    for domain, found in domains.items():
        for edge, count in zip(_EDGES, accumulate(found.histogram), strict=True):
            yield "_bucket", {"domain": domain, "le": edge}, count
        yield "_count", {"domain": domain}, sum(found.histogram)
        yield "_sum", {"domain": domain}, found.count("vendi_sum") / SCALE


ROUTES = [
    Route("GET", "/healthz", healthz, scope="", content={JSON: Health}),
    Route("GET", "/metrics", metrics, content={"text/plain": str}),
]
