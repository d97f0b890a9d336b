"""Which context blocks matter."""

from dataclasses import replace
from typing import Annotated

from django.http import HttpRequest

from dashboard.api.http import Route
from dashboard.api.openapi import filter_parameters
from dashboard.api.schema import about, among
from dashboard.api.stats import Basis, Estimate, Figures, basis
from dashboard.batches.calls import Calls
from dashboard.common.links import absolute_url
from dashboard.projects.models import Project
from dashboard.stats.context import blocks
from dashboard.stats.context.effects import Obstacle
from dashboard.stats.filters import Filters

Gap = Annotated[
    Estimate | None, about("Within a batch, with students and other blocks allowed for.")
]


class Side(Figures):
    """The figures with a block or without it, in the batches that have both, if any do."""

    right_rate: Estimate | None
    undecided_rate: float | None
    agreement: Annotated[Estimate | None, about("How often two such answers are one idea.")]


class Block(Figures):
    name: str
    effects: list[Annotated[str, among(blocks.Effect)]]
    batches: Annotated[int, about("Those in which some student saw it.")]
    with_it: Side
    without_it: Side
    right_gap: Gap
    agreement_gap: Gap
    obstacle: Annotated[
        Annotated[str, among(Obstacle)] | None, about("Why it could not be judged.")
    ]
    may_be_undecided: Annotated[bool, about("Undecided answers alone could explain its effect.")]
    may_be_the_truth: Annotated[bool, about("It anchors answers that have no grades.")]
    url: str


class Context(Basis):
    """The blocks by name. Give a `domain`, as a block may do something else in each."""

    blocks: list[Block]
    more_blocks: Annotated[int, about("How many rarer blocks are not listed.")]


def context(request: HttpRequest, project: Project) -> Context:
    """Which context blocks answers need, which mislead, and which make students agree."""
    filters = Filters.read(request.GET)
    found = blocks.read(project, filters)
    activity = absolute_url("activity", project.slug, request=request)
    listed = [
        Block.of(
            block,
            with_it=_side(block.with_it),
            without_it=_side(block.without_it),
            url=f"{activity}?{replace(filters, block=block.name).query_string()}",
        )
        for block in found.blocks
    ]
    return Context(**basis(found.sample), blocks=listed, more_blocks=found.left_out)


def _side(side: blocks.Side) -> Side:
    estimate, calls = side.right_rate or (None, Calls())
    return Side.of(side, right_rate=estimate, undecided_rate=calls.undecided_rate)


ROUTES = [Route("GET", "/api/v1/context", context, query=filter_parameters())]
