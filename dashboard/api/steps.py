"""A run, step by step."""

from dataclasses import replace
from typing import Annotated

from django.http import HttpRequest

from dashboard.api.http import Route
from dashboard.api.openapi import filter_parameters
from dashboard.api.schema import Answer, RightRate, UndecidedRate, about
from dashboard.batches.field_values import UNNAMED_RUN
from dashboard.common.errors import BadValue
from dashboard.projects.models import Project
from dashboard.stats.filters import Filters
from dashboard.stats.runs import steps


class Step(Answer):
    step: int
    batches: int
    diverse: int
    converged: int
    collapsed: int
    unmeasured: int
    mean_vendi: float | None
    mean_ideas: float | None
    agreement: Annotated[float | None, about("The share of measured batches that are not diverse.")]
    right_rate: RightRate
    undecided_rate: UndecidedRate
    mean_reward: Annotated[float | None, about("Over the responses that have one.")]
    no_signal_rate: Annotated[
        float | None, about("Of the batches with two or more rewards, the share with all equal.")
    ]


class Steps(Answer):
    """The steps in numeric order."""

    run: str
    steps: list[Step]


def list_steps(request: HttpRequest, project: Project) -> Steps:
    """Totals for each step of the run that `run` names."""
    filters = Filters.read(request.GET)
    run = steps.find(project, filters.run or UNNAMED_RUN)
    if run is None and filters.run is None and steps.has_runs(project):
        raise BadValue("run", "run: name the run whose steps you want")
    found = steps.every_step(project, replace(filters, run=run.name)) if run else []
    return Steps(run.name if run else filters.run or "", [_step(each) for each in found])


def _step(totals: steps.Stretch) -> Step:
    return Step(
        step=totals.first,
        batches=totals.batches,
        mean_vendi=totals.ratio("vendi_sum", "measured"),
        undecided_rate=totals.calls.undecided_rate,
        **totals.verdicts,
        **{metric.name: metric.of(totals) for metric in steps.METRICS},  # type: ignore[arg-type]
    )


ROUTES = [Route("GET", "/api/v1/steps", list_steps, query=filter_parameters())]
