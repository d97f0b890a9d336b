"""What each number of answers is worth."""

from typing import Annotated

from django.http import HttpRequest

from dashboard.api.http import Route
from dashboard.api.openapi import filter_parameters
from dashboard.api.schema import Answer, about
from dashboard.api.stats import Basis, LinkedFinding, basis, linked
from dashboard.projects.models import Project
from dashboard.stats import answers, sampling
from dashboard.stats.estimates import Estimate
from dashboard.stats.filters import Filters
from dashboard.stats.plans import advice, fanouts
from dashboard.stats.sizing import curves, votes

Spent = Annotated[float | None, about("What that many answers take, where it was sent.")]


class Size(Answer):
    """What to expect from this many of a batch's responses, drawn without replacement."""

    size: int
    ideas: float | None
    distinct_items: Annotated[float | None, about("Over the batches whose responses are lists.")]
    new_items: Annotated[float | None, about("How many of those the last answer brings.")]
    pass_rate: Annotated[float | None, about("How often some answer is right.")]
    majority_rate: Annotated[
        float | None, about("How often the largest idea is right. Ties are shared.")
    ]
    input_tokens: Spent
    output_tokens: Spent
    cost: Spent


class StudentRate(Answer):
    student: str
    right_rate: float | None
    undecided_rate: float | None


class OfFanOut(Answer):
    """A set of students that answer together, as in `plans`."""

    calls: Annotated[dict[str, int], about("From student to a number of samples.")]
    batches: int
    by_size: list[Size]


class Sizing(Basis):
    """The same batches stand behind every size. Rates are null without grades."""

    by_size: Annotated[list[Size], about("Over all batches, whichever students they have.")]
    fan_outs: Annotated[list[OfFanOut], about("Each set apart, if there are several.")]
    students: list[StudentRate]
    findings: list[LinkedFinding]
    graded: Annotated[int, about("The batches behind the rates of `by_size`.")]
    partly_graded: Annotated[int, about("Left out of those rates: some answer has no grade.")]
    unmatched: Annotated[
        int, about("Answers that `expected` could not settle. They are not right.")
    ]
    too_small: Annotated[int, about("Left out for having fewer answers than the largest size.")]


def sizing(request: HttpRequest, project: Project) -> Sizing:
    """Ideas, right answers and cost for each number of answers, and each student's right rate."""
    sample = sampling.read(project, Filters.read(request.GET), answers.COLUMNS, curves.COST)
    asked = answers.Answers(sample)
    found = curves.work_out(asked)
    passes = found.row(1).pass_rate if found.largest else None
    sets = fanouts.find(asked, advice.MOST_FANOUTS)
    said = votes.majority_is_better(asked, votes.count(asked))
    by_student = zip(asked.names, asked.outcomes.calls_by(asked.student), strict=True)
    return Sizing(
        **basis(sample),
        by_size=_by_size(found),
        fan_outs=[
            OfFanOut(each.calls, len(each.batches), _by_size(curves.work_out(each.alone)))
            for each in (sets if len(sets) > 1 else [])
        ],
        students=[StudentRate.of(calls, student=name) for name, calls in by_student],
        findings=[linked(request, project, finding, "ideas") for finding in said],
        graded=passes.batches if passes else 0,
        partly_graded=found.partly_graded,
        unmatched=found.unmatched,
        too_small=found.too_small,
    )


def _by_size(found: curves.Curves) -> list[Size]:
    return [
        Size(
            row.size,
            _value(row.ideas),
            _value(row.distinct_items),
            found.new_items(row.size),
            _value(row.pass_rate),
            None if found.majority_rates is None else float(found.majority_rates[row.size - 1]),
            **row.spent,
        )
        for row in map(found.row, range(1, found.largest + 1))
    ]


def _value(estimate: Estimate | None) -> float | None:
    return estimate.value if estimate else None


ROUTES = [Route("GET", "/api/v1/sizing", sizing, query=filter_parameters())]
