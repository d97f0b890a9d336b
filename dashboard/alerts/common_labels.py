"""Finds what an alert's batches have in common that the healthy batches around them lack."""

from collections import Counter
from collections.abc import Iterable
from datetime import timedelta
from math import comb
from typing import NamedTuple

from dashboard.alerts.models import Alert
from dashboard.alerts.observations import observe
from dashboard.batches.labels import tag_text
from dashboard.batches.models import Batch

# The chance that one look at an alert names anything, when nothing sets its batches apart.
RISK = 0.01
SAMPLE = 300
AROUND = timedelta(days=1)
MOST_SHOWN = 5
_FIELDS = ("tags", "students", "mode", "difficulty", "run", "sent_task_id", "prompt_hash")


class Label(NamedTuple):
    # The name of the filter that finds batches with it.
    kind: str
    value: str


class CommonLabel(NamedTuple):
    label: Label
    # How many have it, of the alert's batches and of the healthy ones.
    inside: int
    outside: int
    chance: float


class Contrast(NamedTuple):
    findings: list[CommonLabel]
    # How many batches were looked at.
    inside: int
    outside: int


def of(alert: Alert) -> Contrast:
    """Set the alert's latest batches against the domain's healthy ones before and after them."""
    latest = alert.members.order_by("-batch_id").values_list("batch", flat=True)[:SAMPLE]
    inside = list(Batch.objects.filter(pk__in=list(latest)).only("domain", "timestamp", *_FIELDS))
    if not inside:
        return Contrast([], 0, 0)
    last = max(inside, key=lambda batch: batch.timestamp)
    domain, end = Batch.objects.filter(domain=last.domain_id), last.timestamp
    start = min(batch.timestamp for batch in inside)
    sides = (
        domain.filter(timestamp__gte=start - AROUND, timestamp__lt=start).order_by("-timestamp"),
        domain.filter(timestamp__range=(start, end)).order_by("-timestamp"),
        domain.filter(timestamp__gt=end, timestamp__lte=end + AROUND).order_by("timestamp"),
    )
    condition = alert.condition
    seen = [observation for side in sides for _, observation in observe(side[:SAMPLE])]
    # One that stopped early lacks the students who are asked last, which would look like a label.
    healthy = {each.batch for each in seen if condition.is_healthy(each) and not each.stopped_early}
    healthy -= set(alert.members.filter(batch__in=healthy).values_list("batch", flat=True))
    outside = Batch.objects.filter(pk__in=healthy).only(*_FIELDS)
    return contrast([_labels(batch) for batch in inside], [_labels(batch) for batch in outside])


def contrast(inside: list[set[Label]], outside: list[set[Label]]) -> Contrast:
    """Name a label that most inside have, that is under half as common outside, and not by chance.

    The test is Fisher's exact one, with the risk shared between all labels that were seen.
    """
    here, there = _counted(inside), _counted(outside)
    tested = len(here.keys() | there.keys())
    findings = []
    for label, count in here.items():
        if 2 * count >= len(inside) and 2 * there[label] * len(inside) < count * len(outside):
            chance = _chance(count, there[label], len(inside), len(outside))
            if chance <= RISK / tested:
                findings.append(CommonLabel(label, count, there[label], chance))
    findings.sort(key=lambda finding: (finding.chance, finding.label))
    return Contrast(findings[:MOST_SHOWN], len(inside), len(outside))


def _labels(batch: Batch) -> set[Label]:
    labels = {Label("student", name) for name in batch.students}
    labels |= {Label("tag", f"{key}:{tag_text(value)}") for key, value in batch.tags.items()}
    single = {name: getattr(batch, name) for name in ("mode", "difficulty", "run", "task_id")}
    return labels | {Label(name, value) for name, value in single.items() if value}


def _counted(batches: Iterable[set[Label]]) -> Counter[Label]:
    return Counter(label for labels in batches for label in labels)


def _chance(here: int, there: int, inside: int, outside: int) -> float:
    """Return how often, of the batches with a label, this many or more would be inside by luck."""
    having = here + there
    counts = range(here, min(having, inside) + 1)
    ways = sum(comb(inside, count) * comb(outside, having - count) for count in counts)
    return ways / comb(inside + outside, having)
