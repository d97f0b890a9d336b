"""What the kinds that alert on a change have in common: they remember how usual bad batches are."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from dashboard.alerts.conditions import base, rates
from dashboard.alerts.conditions.base import Evidence, Mark, Memory, batches_text
from dashboard.alerts.conditions.rates import Tally

# Batches too old to be marks are kept as runs, each (batches, bad ones, the first one's id).
Runs = Sequence[Sequence[int]]
BAD_A_RUN, BATCHES_A_RUN, MOST_RUNS = 5, 250, 40
LESSONS = 2_000
EPISODES_REMEMBERED = 10
FEWEST_TO_RECOVER, FEWEST_HEALTHY = 3, 30


class History(NamedTuple):
    usual: Runs = ()
    # While an alert is open: its own runs, its first batch, and whether it is about a rise.
    episode: Runs = ()
    since: int = 0
    is_rise: bool = False
    # The first and last batch of each earlier episode, which must not count as usual.
    left_out: Sequence[Sequence[int]] = ()


@dataclass(frozen=True)
class OnRise(base.Condition):
    """Fires when bad batches become clearly more frequent. The memory is a `History`."""

    @property
    @abstractmethod
    def word(self) -> str:
        """What the bad batches did, such as "collapsed"."""

    @property
    def lessons(self) -> int:
        return LESSONS

    @property
    def without_learning(self) -> base.Condition | None:
        return None

    def is_usual(self, evidence: Evidence) -> bool:
        history = History(*evidence.memory)
        return history.is_rise or any(run[1] for run in history.usual)

    def is_rise(self, evidence: Evidence) -> bool:
        return History(*evidence.memory).is_rise

    def knows_too_little(self, evidence: Evidence) -> bool:
        """Whether so few healthy batches are known that no rise could be told from them."""
        known = rates.total([*History(*evidence.memory).usual, *_as_runs(evidence.marks)])
        return known.batches - known.bad < FEWEST_HEALTHY

    def learn(self, evidence: Evidence, marks: Iterable[Mark]) -> Memory:
        history = History(*evidence.memory)
        usual: Runs = ()
        for mark in marks:
            if not any(first <= mark.batch <= last for first, last in history.left_out):
                usual = _with(usual, mark)
        # What retention has pruned, or a grade has since put right, has still been.
        if self.is_usual(evidence):
            usual = _having_had_one(usual)
        return _with_any_rise(history._replace(usual=usual), evidence.marks)

    def remember(
        self, evidence: Evidence, old: Mark | None, new: Mark | None, is_firing: bool
    ) -> Memory:
        is_one_more_healthy = new and not new.value and not old and new is evidence.marks[-1]
        if is_firing or is_one_more_healthy:
            return evidence.memory
        return _with_any_rise(History(*evidence.memory), evidence.marks)

    def forget(self, memory: Memory, mark: Mark, is_firing: bool) -> Memory:
        history = History(*memory)
        since = history.since or (mark.batch if is_firing and mark.value else 0)
        if since and mark.batch >= since:
            return history._replace(episode=_with(history.episode, mark), since=since)
        return history._replace(usual=_with(history.usual, mark))

    def is_breached(self, evidence: Evidence, now: float) -> bool:
        return self.is_rise(evidence)

    def is_recovered(self, evidence: Evidence, now: float) -> bool:
        if any(mark.value for mark in evidence.marks[-FEWEST_TO_RECOVER:]):
            return False
        usual, episode = _sides(evidence)
        return rates.is_back(episode, rates.total(usual), FEWEST_TO_RECOVER)

    def suspects(self, evidence: Evidence, now: float) -> Sequence[Mark]:
        since = History(*evidence.memory).since
        return [mark for mark in evidence.marks if mark.batch >= since]

    def memory_after_recovery(self, evidence: Evidence) -> Memory:
        history, marks = History(*evidence.memory), evidence.marks
        bad = [mark.batch for mark in marks if mark.value]
        first = history.since or min(bad, default=0)
        # With no bad mark left, the episode ended before the oldest mark.
        last = max(bad, default=marks[0].batch - 1 if marks else 0)
        usual = reduce(_with, (m for m in marks if not first <= m.batch <= last), history.usual)
        # A wrong grade that was taken back has never been.
        if first or not self.needs_grades:
            usual = _having_had_one(usual)
        left_out = [*history.left_out, (first, last)] if first else history.left_out
        return History(usual, left_out=left_out[-EPISODES_REMEMBERED:])

    def memory_after_closing(self, evidence: Evidence) -> Memory:
        """To resolve a rise by hand is to accept it, so the usual rate is learnt anew."""
        history, marks = History(*evidence.memory), evidence.marks
        if history.is_rise and marks:
            return History(_having_had_one(()), left_out=[(0, marks[-1].batch)])
        # A domain that has had nothing but bad batches has no usual rate to go by.
        has_had_healthy = history.usual or not all(mark.value for mark in marks)
        return self.memory_after_recovery(evidence) if has_had_healthy else ()

    def cause(self, evidence: Evidence, now: float) -> str:
        usual, episode = map(rates.total, _sides(evidence))
        return (
            f"{episode.bad:,} of the last {batches_text(episode.batches)} {self.word} "
            f"({_percent(episode)}), against {usual.bad:,} of {usual.batches:,} before "
            f"({_percent(usual)})"
        )

    def final_summary(self, evidence: Evidence, cause: str, batches: int) -> str:
        return f"{batches_text(batches)} {self.word}"

    def recovery(self, evidence: Evidence) -> str:
        return "the rate is back to what is usual"


def _with(runs: Runs, mark: Mark) -> Runs:
    """Add a batch. The oldest run takes in those after it, and is halved as it grows."""
    if not mark.is_in_rate:
        return runs
    if runs and runs[-1][1] < BAD_A_RUN and runs[-1][0] < BATCHES_A_RUN:
        batches, bad, first = runs[-1]
        return (*runs[:-1], (batches + 1, bad + int(mark.value), first))
    if len(runs) >= MOST_RUNS:
        batches, bad = rates.total(runs[:2])
        shrink = 2 if batches > rates.LONGEST_MEMORY else 1
        runs = ((batches // shrink, bad // shrink, runs[0][2]), *runs[2:])
    return (*runs, (1, int(mark.value), mark.batch))


def _having_had_one(runs: Runs) -> Runs:
    return runs if any(run[1] for run in runs) else ((1, 1, 0), *runs)


def _as_runs(marks: Iterable[Mark]) -> list[Sequence[int]]:
    return [(1, int(mark.value), mark.batch) for mark in marks if mark.is_in_rate]


def _sides(evidence: Evidence) -> tuple[Runs, Runs]:
    """Return the runs before the episode, and those of it."""
    history, marks = History(*evidence.memory), _as_runs(evidence.marks)
    return (
        [*history.usual, *(run for run in marks if run[2] < history.since)],
        [*history.episode, *(run for run in marks if run[2] >= history.since)],
    )


def _with_any_rise(history: History, marks: Sequence[Mark]) -> History:
    """A rise that lies wholly in the past, with no bad mark in it, is not one to tell of."""
    latest, older = _as_runs(marks), history.usual
    place = rates.start_of_rise([*older, *latest]) if any(run[1] for run in latest) else None
    if place is None:
        return history
    since = latest[max(place - len(older), 0)][2]
    return History(older[:place], older[place:], since, True, history.left_out)


def _percent(tally: Tally) -> str:
    return f"{tally.rate:.1%}" if 0 < tally.rate < 0.095 else f"{tally.rate:.0%}"
