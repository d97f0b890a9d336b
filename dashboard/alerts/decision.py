"""Decides when an alert opens and resolves. Pure: the worker and the preview both run it."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import Any, NamedTuple

from dashboard.alerts.conditions.base import REMEMBERED, Condition, Evidence, Mark, Observation
from dashboard.common.times import from_seconds

# A batch looks diverse until its meaning is scored, so a recovery that rests on one waits.
MEANING_GRACE_SECONDS = 30
# A rule that fires again this soon has met the same problem, and then waits as long to resolve.
QUIET_MINUTES = 15
# So many batches that a rule has not seen are worth reading the domain's stored ones again.
WORTH_LEARNING = 50


class Change(Enum):
    NONE = auto()
    OPEN = auto()
    JOIN = auto()
    RESOLVE = auto()


class State(NamedTuple):
    is_firing: bool = False
    evidence: Evidence = Evidence()
    # Batches up to this id are spent: they are forgotten, or came before the last alert ended.
    spent: int = 0
    # The time of the last decision. It never runs backwards.
    clock: float = 0
    awaits_meaning_until: float = 0
    recovering_since: float | None = None
    # When the last alert resolved.
    ended_at: float | None = None
    is_recurring: bool = False
    # How many stored batches have come or changed that the rule has not learnt from.
    unlearnt: int = WORTH_LEARNING

    @classmethod
    def from_json(cls, stored: Sequence[Any]) -> "State":
        is_firing, (marks, memory), *rest = stored
        return cls(is_firing, Evidence(tuple(Mark(*mark) for mark in marks), memory), *rest)

    def afresh(self, memory: Sequence[Any] = (), ended_at: float | None = None) -> "State":
        """Return the state after an alert: no batch so far can raise another."""
        marks = self.evidence.marks
        spent = marks[-1].batch if marks else self.spent
        evidence = Evidence((), memory)
        return State(False, evidence, spent, self.clock, ended_at=ended_at, unlearnt=self.unlearnt)

    def would_recur(self, now: float) -> bool:
        return self.ended_at is not None and now - self.ended_at <= QUIET_MINUTES * 60

    def firing(self, condition: Condition, now: float) -> "State":
        # A rise takes evidence to begin and evidence to end, so it cannot flap.
        is_recurring = self.would_recur(now) and not condition.is_rise(self.evidence)
        return self._replace(is_firing=True, is_recurring=is_recurring, clock=now)


class Decision(NamedTuple):
    state: State
    change: Change = Change.NONE
    # The batches that now belong to the alert.
    batches: tuple[int, ...] = ()


@dataclass
class Episode:
    """An alert that a rule would have opened."""

    cause: str
    opened_at: datetime
    resolved_at: datetime | None = None
    batches: set[int] = field(default_factory=set)
    # It has resolved, or only waits to.
    is_over: bool = False
    # Only where those of several domains stand together.
    domain: str = ""


def decide(
    condition: Condition, state: State, now: float, observation: Observation | None = None
) -> Decision:
    """Take in a batch, a new verdict on an earlier one, or just the passing of time."""
    now = max(now, state.clock)
    joining: tuple[int, ...] = ()
    if observation:
        if (noted := _note(condition, state, observation, now)) is None:
            return Decision(state)
        state, joining = noted
    else:
        state = state._replace(clock=now)
    evidence = state.evidence
    if not state.is_firing:
        if not condition.is_breached(evidence, now):
            return Decision(state)
        bad = [m.batch for m in condition.suspects(evidence, now) if condition.is_bad(m, evidence)]
        return Decision(state.firing(condition, now), Change.OPEN, tuple(bad))
    # Time alone, in which a window runs empty, does not take a recovery back.
    was_recovered = state.recovering_since is not None and observation is None
    stays_recovered = was_recovered and not condition.is_breached(evidence, now)
    if not (stays_recovered or condition.is_recovered(evidence, now)):
        state = state._replace(recovering_since=None)
    else:
        state = state._replace(recovering_since=state.recovering_since or now)
        if now >= _resolving_time(state):
            memory = condition.memory_after_recovery(evidence)
            return Decision(state.afresh(memory, now), Change.RESOLVE)
    return Decision(state, Change.JOIN if joining else Change.NONE, joining)


def cleared(condition: Condition, state: State, now: float) -> Decision:
    """Take in that all of the open alert's batches were right.

    A recurring alert still waits, or grades that trail their batches would make it flap.
    """
    now, marks = max(now, state.clock), state.evidence.marks
    memory = condition.memory_after_recovery(state.evidence)
    after = state._replace(clock=now).afresh(memory, now)
    if not state.is_recurring:
        return Decision(after, Change.RESOLVE)
    since = min(state.recovering_since or now, marks[-1].at if marks else now)
    return Decision(after._replace(is_firing=True, is_recurring=True, recovering_since=since))


def taught(
    condition: Condition, state: State, lessons: Sequence[Observation], now: float
) -> Decision:
    """Take in what is usual. The latest batches may then turn out to be a rise."""
    marks = filter(None, map(condition.mark, lessons[-condition.lessons :]))
    evidence = state.evidence._replace(memory=condition.learn(state.evidence, marks))
    return decide(condition, state._replace(evidence=evidence, unlearnt=0), now)


def closed(condition: Condition, state: State, now: float) -> State:
    """Return the state after an alert that was resolved for the rule, and not by it."""
    return state.afresh(condition.memory_after_closing(state.evidence), now)


def opened_late(
    condition: Condition, state: State, now: float, batches: Iterable[int], is_over: bool
) -> Decision:
    """Open an alert for an episode that was found only afterwards."""
    now = max(now, state.clock)
    state = state.firing(condition, now)._replace(recovering_since=now if is_over else None)
    return Decision(state, Change.OPEN, tuple(batches))


def wake_time(condition: Condition, state: State) -> float | None:
    """Return when time alone could change the decision."""
    if not state.is_firing:
        return condition.deadline(state.evidence)
    if state.recovering_since is None:
        return None
    return min(_resolving_time(state), condition.deadline(state.evidence) or math.inf)


def replay(
    condition: Condition, state: State, events: Iterable[tuple[float, Observation | None]]
) -> Iterator[Decision]:
    """Decide on each event in turn, and at each moment between them at which time matters."""
    for now, observation in events:
        while (wake := wake_time(condition, state)) is not None and wake <= now:
            decision = decide(condition, state, wake)
            yield decision
            state = decision.state
        if observation:
            decision = decide(condition, state, now, observation)
            yield decision
            state = decision.state


def episodes(
    condition: Condition, state: State, events: Iterable[tuple[float, Observation | None]]
) -> list[Episode]:
    found: list[Episode] = []
    for after, change, batches in replay(condition, state, events):
        if change is Change.OPEN:
            cause = condition.cause(after.evidence, after.clock)
            found.append(Episode(cause, from_seconds(after.clock)))
        elif change is Change.RESOLVE:
            found[-1].resolved_at = from_seconds(after.clock)
        if found:
            found[-1].batches.update(batches)
            found[-1].is_over = not after.is_firing or after.recovering_since is not None
    return found


def warmed_up(condition: Condition, observations: Iterable[Observation]) -> State:
    """Return the state of a rule that has learnt from these batches without alerting on them."""
    state = State()
    for observation in observations:
        if noted := _note(condition, state, observation, 0):
            state = noted[0]
    return state


def _resolving_time(state: State) -> float:
    since = state.recovering_since or 0
    if state.is_recurring:
        return since + QUIET_MINUTES * 60
    return min(state.awaits_meaning_until, since + MEANING_GRACE_SECONDS)


def _note(
    condition: Condition, state: State, observation: Observation, now: float
) -> tuple[State, tuple[int, ...]] | None:
    """Put the batch's mark in its place, over any that it had. None if that changes nothing."""
    batch, marks = observation.batch, state.evidence.marks
    is_newest = not marks or batch > marks[-1].batch
    place = len(marks) if is_newest else bisect_left(marks, (batch,))
    old = None if is_newest or marks[place].batch != batch else marks[place]
    new = condition.mark(observation)
    if batch <= state.spent or new == old:
        return None
    marks = marks[:place] + ((new,) if new else ()) + marks[place + bool(old) :]
    spent, memory = state.spent, state.evidence.memory
    if len(marks) > REMEMBERED:
        memory = condition.forget(memory, marks[0], state.is_firing)
        spent, marks = marks[0].batch, marks[1:]
    memory = condition.remember(Evidence(marks, memory), old, new, state.is_firing)
    evidence = Evidence(marks, memory)
    awaited = state.awaits_meaning_until
    if observation.awaits_meaning and condition.depends_on_meaning:
        awaited = now + MEANING_GRACE_SECONDS
    joins = state.is_firing and new is not None and condition.is_bad(new, evidence)
    state = state._replace(evidence=evidence, spent=spent, clock=now, awaits_meaning_until=awaited)
    return state, (batch,) if joins else ()
