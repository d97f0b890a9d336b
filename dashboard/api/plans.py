"""What to buy: plans with their right rate and cost, and the one to choose."""

from typing import Annotated, Any

from django.http import HttpRequest

from dashboard.api.http import Route
from dashboard.api.openapi import filter_parameters
from dashboard.api.schema import Answer, about
from dashboard.api.stats import Basis, basis
from dashboard.projects.models import Project
from dashboard.stats.filters import Filters
from dashboard.stats.plans import advice as advising
from dashboard.stats.plans import wording
from dashboard.stats.plans.pricing import Priced


class Plan(Answer):
    calls: Annotated[dict[str, int], about("From student to a number of samples.")]
    right_rate: Annotated[float | None, about("Of their majority. Ties are shared.")]
    ideas: Annotated[float | None, about("Takes the place of `right_rate` without grades.")]
    cost: Annotated[float, about("Of one task, in the `cost_unit`.")]
    exact: Annotated[bool, about("False if random draws of the samples stand for all draws.")]


class CheckedPlan(Plan):
    """Its figures come from the tasks that it was not chosen on."""

    at_random: Annotated[int | None, about("If set, make only so many of `calls`, at random.")]
    tasks: int
    change: Annotated[float, about("In right rate or ideas, against today's fan-out.")]
    low: Annotated[float, about("With `high`, the 95% interval of the change.")]
    high: float
    saving: Annotated[float, about("The share of today's cost that it saves.")]
    python: Annotated[str, about("Lines that run it.")]


class FanOut(Answer):
    """A set of students that answer together."""

    domains: list[str]
    models: Annotated[dict[str, str], about("The model of each student that names one.")]
    batches: int
    tasks: int
    undecided_rate: Annotated[float | None, about("Such calls count as not right.")]
    cost_unit: Annotated[str, about("`dollars` if every student reports costs, or else `calls`.")]
    unpriced: Annotated[list[str], about("The students that report no cost, if others do.")]
    exhaustive: Annotated[bool, about("False if there were too many plans to try them all.")]
    today: Plan
    plans: Annotated[list[Plan], about("Cheapest first. Each beats every cheaper one.")]
    outcome: advising.Outcome
    sentence: str
    advice: Annotated[CheckedPlan | None, about("Null if no cheaper plan looks as good.")]
    most_right: Annotated[CheckedPlan | None, about("A dearer plan that is surely better.")]


class Plans(Basis):
    plans: Annotated[list[Plan], about("Those of the first fan-out that has grades, or the first.")]
    fan_outs: Annotated[
        list[FanOut], about("Those with enough tasks first, then the graded, then the largest.")
    ]
    left_out: Annotated[int, about("Of the batches read, those that are in no fan-out here.")]


def plans(request: HttpRequest, project: Project) -> Plans:
    """Which students to ask and how often, for each set of students that answer together."""
    answers = advising.read(project, Filters.read(request.GET))
    domains = dict(project.domains.values_list("pk", "name"))
    found = [_fan_out(each, domains) for each in advising.for_each_fanout(answers)]
    graded = [each for each in found if each.today.right_rate is not None] or found
    return Plans(
        **basis(answers.sample),
        plans=graded[0].plans if graded else [],
        fan_outs=found,
        left_out=answers.sample.size - sum(each.batches for each in found),
    )


def _fan_out(advice: advising.Advice, domains: dict[int, str]) -> FanOut:
    def plan(priced: Priced) -> Plan:
        return Plan(**_figures(advice, priced, float(priced.values.mean())))

    def checked(check: advising.Check) -> CheckedPlan:
        return CheckedPlan.of(
            check,
            **_figures(advice, check.priced, check.value),
            at_random=check.priced.plan.at_random,
            saving=advice.saving(check.priced),
            python=wording.code(advice, check.priced.plan),
        )

    return FanOut(
        domains=advice.fanout.domains(domains),
        models=advice.fanout.models,
        batches=len(advice.fanout.batches),
        tasks=advice.fanout.task_count,
        undecided_rate=advice.fanout.undecided_rate,
        cost_unit="dollars" if advice.in_dollars else "calls",
        unpriced=advice.unpriced,
        exhaustive=advice.is_exhaustive,
        today=plan(advice.today),
        plans=list(map(plan, advice.plans)),
        outcome=advice.outcome,
        sentence=wording.sentence(advice),
        advice=checked(advice.chosen) if advice.chosen else None,
        most_right=checked(advice.most_right) if advice.most_right else None,
    )


def _figures(advice: advising.Advice, priced: Priced, value: float) -> dict[str, Any]:
    return {
        "calls": advice.calls(priced.plan),
        "right_rate": value if advice.fanout.is_graded else None,
        "ideas": None if advice.fanout.is_graded else value,
        "cost": priced.cost,
        "exact": priced.is_exact,
    }


ROUTES = [Route("GET", "/api/v1/plans", plans, query=filter_parameters())]
