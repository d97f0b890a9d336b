"""What is known of each context block: its figures, and the effects that they show."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum
from itertools import compress

import numpy as np

from dashboard.batches import labels, setup
from dashboard.batches.calls import Outcome
from dashboard.projects.models import Project
from dashboard.stats import estimates, sampling
from dashboard.stats.answers import Answers, RightRate
from dashboard.stats.context import effects, slices
from dashboard.stats.context.effects import Obstacle, Result
from dashboard.stats.context.slices import Entries, Slices
from dashboard.stats.estimates import Estimate
from dashboard.stats.filters import Filters
from dashboard.stats.sampling import Sample

COST = "10 + 8 * COALESCE(size, 0)"
MOST_DOMAINS = 6
_COLUMNS = ["students"]


class Effect(StrEnum):
    NEEDED = "needed"
    MISLEADING = "misleading"
    ANCHORING = "anchoring"


# The chance of a false claim of each kind, about any block. Together they stay under 5%. To miss a
# needed block costs right answers, and to pin a needless one costs little, so it gets the most.
RISKS = {Effect.NEEDED: 0.03, Effect.MISLEADING: 0.008, Effect.ANCHORING: 0.01}
# Of the two outcomes' obstacles, the first that is here is told. None means that it was judged.
_TELLING_FIRST = (
    *(Obstacle.OTHER_BLOCK, None, Obstacle.SAME_STUDENTS),
    *(Obstacle.FEW_TASKS, Obstacle.SEEN_BY_ALL),
)


@dataclass(frozen=True)
class Side:
    right_rate: RightRate | None
    # Of two answers that are both on this side.
    agreement: Estimate | None


@dataclass(frozen=True)
class Block:
    """Its figures are of the batches in which some students saw it and others did not, if any."""

    name: str
    # How many batches had a student that saw it.
    batches: int
    effects: list[Effect]
    with_it: Side
    without_it: Side
    # Within a batch, and with students and other blocks allowed for.
    right_gap: Estimate | None
    agreement_gap: Estimate | None
    obstacle: Obstacle | None
    # Its effect on the right rate is not shown once undecided answers count as right.
    may_be_undecided: bool
    # The pairs have no grades, so those that agree may simply both be right.
    may_be_the_truth: bool


@dataclass(frozen=True)
class Context:
    sample: Sample
    blocks: list[Block]
    left_out: int


def read(project: Project, filters: Filters) -> Context:
    return analyse(sampling.read(project, filters, _COLUMNS, COST))


def by_domain(project: Project, filters: Filters, at_hand: Sample) -> dict[str, Context]:
    """Analyse apart each of the domains that have the most batches with blocks.

    A sample that is `at_hand`, with the students, will do unless it was thinned.
    """
    if not project.labels.filter(kind=labels.BLOCK).exists():
        return {}
    sample = sampling.read(project, filters, _COLUMNS, COST) if at_hand.is_thinned else at_hand
    has_blocks = sample.parsed("setup").map(setup.blocks_of).map(bool).array(np.bool_)
    counts = Counter(compress(sample.columns["domain_id"], has_blocks))
    largest, domain = [pk for pk, _ in counts.most_common(MOST_DOMAINS)], sample.floats("domain_id")
    names = dict(project.domains.filter(pk__in=largest).values_list("pk", "name"))
    parts = {names[pk]: sample.part(np.flatnonzero(has_blocks & (domain == pk))) for pk in largest}
    return {name: analyse(part, among=len(parts)) for name, part in parts.items()}


def analyse(sample: Sample, among: int = 1) -> Context:
    """`among` is how many such analyses the reader sees at once. They share the risk."""
    seen = slices.read(asked := Answers(sample))
    if not seen.names:
        return Context(sample, [], 0)
    up, down, anchors = (RISKS[effect] / among for effect in Effect)
    calls = seen.calls(asked.right)
    right = effects.judge(seen, calls, up, down)
    is_undecided, hopeful = asked.outcomes.outcome == Outcome.UNDECIDED, right
    if is_undecided.any() and any(result.side for result in right):
        hopeful = effects.judge(seen, seen.calls(np.where(is_undecided, 1, asked.right)), up, down)
    pairs = seen.pairs(asked.is_usable)
    telling, is_graded = _pairs_beyond_being_right(seen)
    # Without grades, this is the only claim that can be made.
    agreeing = effects.judge(seen, telling, anchors if len(calls.batch) else up, 0)
    blocks = [
        _block(seen, pairs, at, *results, may_be_the_truth=not is_graded)
        for at, results in enumerate(zip(right, hopeful, agreeing, strict=True))
    ]
    return Context(sample, blocks, seen.left_out)


def _pairs_beyond_being_right(seen: Slices) -> tuple[Entries, bool]:
    """Return the pairs that can show anchoring, and whether they have grades."""
    outcome = seen.answers.outcomes.outcome
    is_right, is_wrong = outcome == Outcome.RIGHT, outcome == Outcome.WRONG
    has_grade = is_right | is_wrong
    if 2 * (has_grade & seen.is_known).sum() < (seen.answers.is_usable & seen.is_known).sum():
        return seen.pairs(~has_grade), False
    # Right answers tell something only where there are several ways to be right, as with code.
    has_one_way = seen.pairs(is_right).outcome.all()
    return seen.pairs(is_wrong if has_one_way else has_grade, by_grade=True), True


def _block(
    seen: Slices,
    pairs: Entries,
    at: int,
    right: Result,
    hopeful: Result,
    agreeing: Result,
    *,
    may_be_the_truth: bool,
) -> Block:
    asked, split = seen.answers, seen.split_by[at]
    in_batch = split if split.any() else seen.seen_in[at]
    shown = (right.side > 0, right.side < 0, agreeing.side > 0)
    found = [effect for effect, is_shown in zip(Effect, shown, strict=True) if is_shown]
    obstacles = {right.obstacle, agreeing.obstacle}
    obstacle = next(each for each in _TELLING_FIRST if each in obstacles)

    def side(saw: bool) -> Side:
        calls = in_batch[asked.batch] & seen.is_known & (seen.saw[at] == saw)
        both = np.flatnonzero(in_batch[pairs.batch] & (pairs.saw[at] == 2 * saw))
        agreement = estimates.share(pairs.outcome[both], asked.sample.tasks[pairs.batch[both]])
        return Side(asked.outcomes.right_rate(calls), agreement)

    return Block(
        name=seen.names[at],
        batches=int(seen.seen_in[at].sum()),
        effects=found,
        with_it=side(saw=True),
        without_it=side(saw=False),
        right_gap=right.gap,
        agreement_gap=agreeing.gap,
        obstacle=None if found else obstacle,
        may_be_undecided=right.side not in (0, hopeful.side),
        may_be_the_truth=may_be_the_truth and Effect.ANCHORING in found,
    )
