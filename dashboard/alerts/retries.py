"""An alert's tasks to run again, the command that does so, and what came of it."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from django.db.models import QuerySet

from dashboard.alerts.models import Alert
from dashboard.batches import labels
from dashboard.batches.models import Batch, BatchLabel, task_id_of
from dashboard.stats import listing
from dashboard.stats.causes.wording import Advice
from dashboard.stats.compare import comparisons, findings, scores
from dashboard.stats.compare.dimensions import SIDE
from dashboard.stats.filters import Filters

# Enough to show a change that matters, at a price that nobody needs to ask about.
MOST_TASKS = 40
MOST_RESULTS = 3
_MOST_READ = 1_000


@dataclass(frozen=True)
class Tasks:
    # The alert's latest batch of each task.
    batches: list[int]
    # Each runs twice, unchanged and changed.
    calls: int


@dataclass(frozen=True)
class Result:
    at: datetime
    # The options that were tried, such as `--drop prior`.
    change: str
    conclusion: findings.Conclusion
    # Opens the same comparison on Compare.
    query: str


def tasks_of(alert: Alert) -> Tasks:
    ids = list(alert.members.order_by("-batch_id").values_list("batch", flat=True)[:_MOST_READ])
    with_texts = Batch.objects.filter(pk__in=ids, has_responses=True, content__isnull=False)
    rows = with_texts.order_by("-pk").values_list("pk", "size", "sent_task_id", "prompt_hash")
    latest: dict[object, tuple[int, int]] = {}
    for pk, size, sent_id, prompt_hash in rows:
        if prompt_hash is not None:
            latest.setdefault(task_id_of(sent_id, prompt_hash), (pk, size or 0))
    chosen = list(latest.values())[:MOST_TASKS]
    return Tasks([pk for pk, _ in chosen], 2 * sum(size for _, size in chosen))


def tagged_batches(alert: Alert) -> Iterator[Batch]:
    """The tag comes back on the retry's batches, and so leads from them to the alert."""
    for batch in listing.with_texts(alert.project, tasks_of(alert).batches):
        batch.tags = batch.tags | {labels.RETRY_OF: str(alert.pk)}
        yield batch


def file_name(alert: Alert) -> str:
    return f"alert-{alert.pk}-tasks.jsonl"


def command(alert: Alert, advice: Advice | None, dashboard: str) -> str:
    """Return one line for a POSIX shell."""
    words = ["python -m diversity run", file_name(alert), '--endpoint "$OPENAI_BASE_URL"']
    for name, value in [("--url", dashboard), *(advice.options if advice else ())]:
        # With `=`, a value that begins with a dash is not taken for an option.
        joint = "=" if value and value.startswith("-") else " "
        words.append(name if value is None else f"{name}{joint}{shlex.quote(value)}")
    return " ".join(words)


def batches_since(alert: Alert, since: datetime) -> int:
    """Count the batches of the alert's retries, up to its end."""
    entries = _entries(alert).filter(timestamp__gte=since)
    return (
        entries.filter(timestamp__lt=alert.resolved_at) if alert.resolved_at else entries
    ).count()


def results_of(alert: Alert) -> list[Result]:
    """Return the latest retries that have both sides, newest first."""
    times = defaultdict(list)
    for tags, at in _entries(alert).values_list("batch__tags", "timestamp")[:_MOST_READ]:
        if labels.is_retry(tags):
            times[labels.tag_text(tags[labels.RETRY]), tags.get(labels.RETRY_CHANGE, "")].append(at)
    results = filter(None, (_result(alert, *retry, each) for retry, each in times.items()))
    return list(islice(results, MOST_RESULTS))


def _entries(alert: Alert) -> QuerySet[BatchLabel]:
    label = labels.tag_id(alert.project_id, f"{labels.RETRY_OF}:{alert.pk}")
    return BatchLabel.objects.filter(label=label).order_by("-timestamp")


def _result(alert: Alert, retry: str, change: str, times: list[datetime]) -> Result | None:
    # With a time of its own, the link outlasts the range that Compare shows by default.
    filters = Filters(since=times[-1], tag=(f"{labels.RETRY}:{retry}",))
    comparison = comparisons.compare(scores.read(alert.project, filters, None), SIDE, "unchanged")
    if {group.value for group in comparison.groups} != set(labels.SIDES):
        return None
    (conclusion,) = findings.findings(comparison)
    query = f"{filters.query_string()}&dimension={SIDE.name}&baseline=unchanged"
    return Result(times[0], change, conclusion, query)
