"""Says of an alert's batches which run they are of, how they were compared and graded, and when."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Case, When
from django.utils.text import get_text_list

from dashboard import comparers
from dashboard.alerts.models import Alert, AlertBatch
from dashboard.batches.explanations import ABOUT
from dashboard.batches.models import Grade
from dashboard.common.values import shown
from dashboard.stats import totals

MOST_BATCHES = 1_000
# A member's grade as rules see it: one wrong response is enough where the others share its idea.
GRADE = Case(
    When(batch__grade=None, batch__idea_grade=Grade.ALL_WRONG, then="batch__idea_grade"),
    default="batch__grade",
)
_GRADES = {
    Grade.ALL_WRONG.value: "all wrong",
    Grade.MIXED.value: "partly right",
    Grade.ALL_RIGHT.value: "all right",
    None: "not graded",
}


class BatchSummary(NamedTuple):
    """Each text is a sentence, or empty where there is nothing to say."""

    comparison: str = ""
    grades: str = ""
    tells_grades: bool = False
    first_at: datetime | None = None
    # How many of the batches have ideas that are an estimate.
    estimated: int = 0

    def __str__(self) -> str:
        return f"{self.comparison} {self.grades}".strip()


def of(alerts: Collection[Alert], count: int) -> BatchSummary:
    """Describe the first `count` batches, so that a retry does not tell of later ones."""
    members = AlertBatch.objects.filter(alert__in=alerts).order_by("alert_id", "batch_id")
    columns = ("batch__compared_by", "batch__has_responses", GRADE, "batch__timestamp")
    rows = list(
        members.values_list(*columns, "batch__sure", "batch__run")[: min(count, MOST_BATCHES)]
    )
    if not rows:
        return BatchSummary()
    ways = Counter(_way(name, has_responses) for name, has_responses, *_ in rows)
    grades = Counter(_GRADES[grade] for _, _, grade, *_ in rows)
    which = f"{len(rows):,} batches" if len(rows) > 1 else "batch"
    if len(rows) < count:
        which = f"first {which}" if len(rows) == MOST_BATCHES else f"{which} still stored"
    run, *other_runs = {row[5] for row in rows}
    of_run = f"of the run {shown(run)} and " if run and not other_runs else ""
    were = "were" if len(rows) > 1 else "was"
    comparison = f"The {which} {were} {of_run}compared by {_listed(ways)}."
    if estimated := sum(row[4] is False for row in rows):
        scope = "" if estimated == len(rows) else f" in {estimated:,} of them"
        comparison += f" The ideas are an estimate ({ABOUT}){scope}."
    where = f" in the {which}" if len(rows) < count else ""
    # The summary of a wrong agreement has said so already.
    is_known = set(grades) == {_GRADES[Grade.ALL_WRONG]} and all(
        alert.condition.needs_grades for alert in alerts
    )
    return BatchSummary(
        comparison,
        "" if is_known else f"The answers{where} were {_listed(grades)}.",
        tells_grades=not is_known and set(grades) != {_GRADES[None]},
        first_at=min(row[3] for row in rows),
        estimated=estimated,
    )


def day_before(alert: Alert, first_at: datetime | None) -> str:
    """Say how usual the trouble was in the domain, so that a reader can tell news from noise."""
    domain = alert.project.domains.filter(name=alert.domain).first()
    # The cause of a rise has said so already.
    if domain is None or first_at is None or alert.is_rise:
        return ""
    before = totals.total(alert.project, first_at - timedelta(days=1), first_at, domain.pk)
    how_often = alert.condition.how_often(before)
    return f"In the day before, {how_often}." if how_often else ""


def _way(comparer: str | None, has_responses: bool) -> str:
    if comparer:
        return comparers.named(comparer).title
    # Without a comparer, the verdict rests on the score alone.
    return "wording" if has_responses else "the sender"


def _listed(counts: Counter[str]) -> str:
    if len(counts) == 1:
        return next(iter(counts))
    return str(get_text_list([f"{name} in {n:,}" for name, n in counts.most_common()], "and"))
