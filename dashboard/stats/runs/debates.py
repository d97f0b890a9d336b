"""A debate: the same students answer the same tasks again, round after round."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from dashboard.batches.calls import Outcome, outcomes
from dashboard.batches.models import AGREED, Batch, Content, Verdict
from dashboard.common.db import chunked
from dashboard.projects.models import Project
from dashboard.stats import listing, matching
from dashboard.stats.filters import Filters
from dashboard.stats.runs.steps import Run, Stretch
from diversity.finals import same_answer

MOST_ROUNDS = 12
# How many batches are read, over all rounds.
MOST_BATCHES = 1_500
_FIELDS = (
    *("sent_task_id", "prompt_hash", "students", "verdict", "facts", "failed", "compared_by"),
    *("uid", "excerpt"),
)


@dataclass(frozen=True)
class Turn:
    """One student on one task, in two rounds."""

    student: str
    before: Batch
    after: Batch
    was: str | None
    now: str | None


@dataclass
class Round:
    """What became of the tasks that were also put in the round before."""

    step: int
    earlier: int
    tasks: int = 0
    agreed_before: int = 0
    agreed_after: int = 0
    # The tasks on which fewer students answered than before, which makes agreement easier.
    with_fewer_students: int = 0
    # Of the students who stated a final answer both times, and of those graded both times.
    answers: int = 0
    changed: list[Turn] = field(default_factory=list)
    graded: int = 0
    # As in the right rate, a call that failed, was cut off or is undecided is not right.
    lost: list[Turn] = field(default_factory=list)
    gained: list[Turn] = field(default_factory=list)
    # Those of the last two in which one answer is undecided.
    undecided: int = 0


@dataclass(frozen=True)
class Debate:
    rounds: list[Round]
    is_sampled: bool


def read(project: Project, run: Run, steps: Sequence[Stretch]) -> Debate | None:
    """Return the run as a debate, if it has few steps and each mostly repeats the one before."""
    if not 2 <= len(steps) <= MOST_ROUNDS or any(step.first != step.last for step in steps):
        return None
    room = MOST_BATCHES // (2 * len(steps) - 2)
    rounds = []
    for earlier, later in pairwise(steps):
        asked = Filters(run=run.name, step=later.first)
        after = _by_task([place.pk for place in listing.by_time(project, asked, room)])
        before = _same_tasks(project, replace(asked, step=earlier.first), after)
        if 2 * len(before) <= min(later.batches, room):
            return None
        rounds.append(_round(Round(later.first, earlier.first), before, after))
    return Debate(rounds, any(step.batches > room for step in steps[1:]))


def _by_task(ids: Sequence[int]) -> dict[str, Batch]:
    batches = Batch.objects.filter(pk__in=ids).only(*_FIELDS).order_by("timestamp", "pk")
    return {batch.task_id: batch for batch in batches if batch.task_id}


def _same_tasks(project: Project, filters: Filters, after: dict[str, Batch]) -> dict[str, Batch]:
    named = [batch.sent_task_id for batch in after.values() if batch.sent_task_id]
    prompts = [batch.prompt_hash for batch in after.values() if not batch.sent_task_id]
    rows, _ = matching.rows(project, filters, by_time=False)
    ids = [
        *rows.filter(sent_task_id__in=named).values_list("pk", flat=True)[:MOST_BATCHES],
        *rows.filter(prompt_hash__in=prompts).values_list("pk", flat=True)[:MOST_BATCHES],
    ]
    return {task: batch for task, batch in _by_task(ids).items() if task in after}


def _round(found: Round, before: dict[str, Batch], after: dict[str, Batch]) -> Round:
    pairs = [(batch, after[task]) for task, batch in before.items()]
    finals = _finals([batch.pk for pair in pairs for batch in pair])
    for old, new in pairs:
        if Verdict.UNMEASURED not in (old.verdict, new.verdict):
            found.tasks += 1
            found.agreed_before += old.verdict in AGREED
            found.agreed_after += new.verdict in AGREED
            found.with_fewer_students += len(new.students) < len(old.students)
        old_seats = _seats(old)
        was, became = (outcomes(each.facts or {}, each.failed) for each in (old, new))
        for name, now in _seats(new).items():
            if name in old_seats:
                then = old_seats[name]
                turn = Turn(name, old, new, _at(finals, old, then), _at(finals, new, now))
                _count_answer(found, turn)
                if was and became:
                    _count_grade(found, turn, was[then], became[now])
    return found


def _seats(batch: Batch) -> dict[str, int]:
    """A student can be followed from round to round only by a name of its own."""
    counts = Counter(batch.students)
    return {name: position for position, name in enumerate(batch.students) if counts[name] == 1}


def _finals(ids: Sequence[int]) -> dict[int, list[str | None] | None]:
    found: dict[int, list[str | None] | None] = {}
    for part in chunked(ids, 500):
        found |= dict(Content.objects.filter(pk__in=part).values_list("pk", "finals"))
    return found


def _at(finals: dict[int, list[str | None] | None], batch: Batch, position: int) -> str | None:
    own = finals.get(batch.pk)
    return own[position] if own else None


def _count_answer(found: Round, turn: Turn) -> None:
    if turn.was is not None and turn.now is not None:
        found.answers += 1
        if turn.was != turn.now and not same_answer(turn.was, turn.now):
            found.changed.append(turn)


def _count_grade(found: Round, turn: Turn, then: Outcome, now: Outcome) -> None:
    if Outcome.NOT_COUNTED not in (then, now):
        found.graded += 1
        if then == Outcome.RIGHT != now:
            found.lost.append(turn)
        elif now == Outcome.RIGHT != then:
            found.gained.append(turn)
        found.undecided += {then, now} == {Outcome.RIGHT, Outcome.UNDECIDED}
