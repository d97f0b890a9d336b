"""Reads the totals of runs and of their steps."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from math import ceil

from django.db.models import F, Max, Min, OuterRef, QuerySet, Subquery, Sum

from dashboard.batches import step_totals
from dashboard.batches.calls import Calls
from dashboard.batches.models import Batch, Verdict
from dashboard.batches.step_totals import COLUMNS, WHOLE_RUN
from dashboard.batches.total_models import StepTotals
from dashboard.common.db import chunked
from dashboard.common.times import from_seconds
from dashboard.projects.models import Project
from dashboard.stats import listing
from dashboard.stats.filters import Filters


class Stretch:
    """The totals of the steps from `first` to `last`. A rate is None where nothing counts in it."""

    def __init__(self, first: int, last: int, sums: Iterable[float]) -> None:
        self.first, self.last = first, last
        self.sums = dict(zip(COLUMNS, sums, strict=True))
        self.verdicts = {verdict: int(self.sums[verdict]) for verdict in Verdict.values}
        self.batches = sum(self.verdicts.values())
        self.sums["measured"] = self.batches - self.sums["unmeasured"]
        self.sums["agreed"] = self.sums["collapsed"] + self.sums["converged"]

    @property
    def calls(self) -> Calls:
        names = ("right_answers", "failed_calls", "cut_off_calls", "undecided_calls")
        right, *others = (int(self.sums[name]) for name in names)
        return Calls(right, int(self.sums["graded_answers"]) - right - sum(others), *others)

    def ratio(self, part: str, whole: str) -> float | None:
        return self.sums[part] / self.sums[whole] if self.sums[whole] else None


@dataclass(frozen=True)
class Metric:
    """A mean over a stretch of steps. Its other fields name columns of the totals."""

    name: str
    title: str
    part: str
    whole: str
    # The batches that it rests on, and for a number that is no share, its sum of squares.
    batches: str
    squares: str = ""
    is_share: bool = True

    def of(self, stretch: Stretch) -> float | None:
        return stretch.ratio(self.part, self.whole)

    def describe(self, stretch: Stretch) -> str:
        """Spell its value, and beside a right rate the share that is undecided."""
        spelt, calls = self.spell(self.of(stretch)), stretch.calls
        return f"{spelt} ({calls.undecided_text})" if self is RIGHT and calls.undecided else spelt

    def spell(self, value: float | None) -> str:
        if value is None:
            return "–"
        return f"{value:.0%}" if self.is_share else f"{value:.3g}".replace("-", "−")


AGREEMENT = Metric("agreement", "agreement", "agreed", "measured", "measured")
IDEAS = Metric("mean_ideas", "ideas", "ideas_sum", "grouped", "grouped", is_share=False)
RIGHT = Metric("right_rate", "the right rate", "right_answers", "graded_answers", "graded")
REWARD = Metric(
    *("mean_reward", "the mean reward", "reward_sum", "rewarded_answers", "rewarded"),
    squares="reward_squares",
    is_share=False,
)
NO_SIGNAL = Metric(
    "no_signal_rate",
    "the share of batches with no learning signal",
    "no_signal",
    "ranked",
    "ranked",
)
METRICS = (AGREEMENT, IDEAS, RIGHT, REWARD, NO_SIGNAL)


@dataclass(frozen=True)
class Run:
    name: str
    latest: datetime
    # Over the whole run. Its ends are 0 if no batch has a step.
    totals: Stretch
    has_steps: bool


def has_runs(project: Project) -> bool:
    return StepTotals.objects.filter(project=project).exists()


def whole_runs(project: Project) -> QuerySet[StepTotals]:
    """One row a run, the latest first. `as_run` reads it."""
    own = _steps(project, OuterRef("run")).values("step")
    return (
        StepTotals.objects.filter(project=project, step=WHOLE_RUN)
        .annotate(
            first=Subquery(own.order_by("step")[:1]), last=Subquery(own.order_by("-step")[:1])
        )
        .order_by("-latest", "run")
    )


def find(project: Project, name: str) -> Run | None:
    """Return the run of this name, or else the latest that has it in another letter case."""
    runs = whole_runs(project)
    row = runs.filter(run=name).first() or runs.filter(run__iexact=name).first()
    return as_run(row) if row else None


def as_run(row: StepTotals) -> Run:
    first, last = row.first, row.last  # type: ignore[attr-defined]
    totals = Stretch(first or 0, last or 0, [getattr(row, column) for column in COLUMNS])
    return Run(row.run, from_seconds(row.latest), totals, first is not None)


def stretches(project: Project, run: Run, most: int) -> list[Stretch]:
    """Return a run's steps, joined into at most this many stretches of equal length."""
    rows = _steps(project, run.name)
    first, last = run.totals.first, run.totals.last
    width = ceil((last - first + 1) / most) if rows[most:].exists() else 1
    joined = rows.values(stretch=(F("step") - first) / width).order_by("stretch")
    sums = joined.annotate(Min("step"), Max("step"), *(Sum(column) for column in COLUMNS))
    names = ["step__min", "step__max", *(f"{column}__sum" for column in COLUMNS)]
    return [Stretch(low, high, map(float, rest)) for low, high, *rest in sums.values_list(*names)]


def every_step(project: Project, filters: Filters) -> list[Stretch]:
    """Return the totals of the matching batches at each step, in numeric order."""
    rows: Iterable[Sequence[float]]
    if replace(filters, sort=None) == Filters(run=filters.run):
        rows = _steps(project, filters.run).order_by("step").values_list("step", *COLUMNS)
    else:
        counted = step_totals.Changes()
        for ids in chunked(listing.all_ids(project, filters), 2_000):
            counted.note(Batch.objects.filter(pk__in=ids).only(*step_totals.BATCH_FIELDS))
        rows = sorted((step, *row) for (_, step), row in counted.rows.items() if step != WHOLE_RUN)
    return [Stretch(int(step), int(step), sums) for step, *sums in rows]


def _steps(project: Project, run: str | OuterRef | None) -> QuerySet[StepTotals]:
    return StepTotals.objects.filter(project=project, run=run, step__gt=WHOLE_RUN)
