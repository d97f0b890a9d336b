"""Puts what happened in a run into a sentence or two."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.utils.text import capfirst, get_text_list

from dashboard.batches.calls import Calls
from dashboard.stats import falls
from dashboard.stats.falls import Fall
from dashboard.stats.runs.debates import Debate
from dashboard.stats.runs.shifts import Series, Shift
from dashboard.stats.runs.steps import AGREEMENT, NO_SIGNAL, REWARD, RIGHT, Metric, Stretch

# In the order in which they lead the page.
TESTED = (AGREEMENT, NO_SIGNAL, RIGHT, REWARD)
_NEARLY_ALL = 0.95


@dataclass(frozen=True)
class RunSummary:
    headline: str
    details: list[str]
    # The steps that the headline is about, if it claims a change.
    shift: Shift | None = None
    # Where the right rate fell: the steps, and what the calls became.
    fell: Shift | None = None
    fall: Fall | None = None


def of_training(stretches: Sequence[Stretch]) -> RunSummary:
    series = {metric: Series(metric, stretches) for metric in TESTED}
    judged = [metric for metric in TESTED if series[metric].can_be_judged]
    if not judged:
        return RunSummary("There are too few batches or steps yet to tell a change from noise.", [])
    shifts = {metric: shift for metric in judged if (shift := series[metric].shift())}
    if not shifts:
        return _steady(stretches, {metric: series[metric] for metric in judged})
    leader, *others = shifts
    headline = _told(leader, shifts[leader])
    # Agreement may be good news or bad, and the right rate, or else the reward, says which.
    quality = next((metric for metric in (RIGHT, REWARD) if metric in judged), leader)
    if quality in others:
        others.remove(quality)
        headline += f", while {_told(quality, shifts[quality])}"
    elif quality is not leader:
        is_still = series[quality].stood_still(shifts[leader])
        headline += (
            f", while {quality.title} {'stood still' if is_still else 'showed no clear change'}"
        )
    details = [f"{capfirst(_told(metric, shifts[metric]))}." for metric in others]
    if (moved := shifts.get(RIGHT)) is None:
        return RunSummary(f"{capfirst(headline)}.", details, shifts[leader])
    before = Calls.added(each.calls for each in stretches if moved.is_before(each))
    after = Calls.added(each.calls for each in stretches if moved.is_after(each))
    fall = falls.split(before, after)
    if fall is None and falls.may_be_undecided(before, after):
        details.append("Undecided answers alone could explain the rise of the right rate.")
    return RunSummary(
        f"{capfirst(headline)}.", details, shifts[leader], moved if fall else None, fall
    )


def _steady(stretches: Sequence[Stretch], judged: dict[Metric, Series]) -> RunSummary:
    steps = f"between steps {stretches[0].first} and {stretches[-1].last}"
    if AGREEMENT not in judged:
        tested = get_text_list([metric.title for metric in judged], "or")
        return RunSummary(f"No lasting change in {tested} stands out from the noise {steps}.", [])
    # A run that had collapsed before its first step does not change either.
    level = AGREEMENT.spell(judged[AGREEMENT].mean)
    return RunSummary(
        f"Agreement is {level} overall, and no lasting change stands out from the noise {steps}.",
        [],
    )


def of_repeated_tasks(debate: Debate, stretches: Sequence[Stretch]) -> RunSummary:
    """Checkpoints on one set of tasks look like a debate, but no task drops out of them."""
    sizes = [stretch.batches for stretch in stretches]
    if len(sizes) > 2 and min(sizes) >= _NEARLY_ALL * max(sizes):
        finding = of_training(stretches)
        if finding.shift:
            return finding
    return _of_debate(debate)


def _of_debate(debate: Debate) -> RunSummary:
    """Count, and claim no trend: later rounds often hold only the tasks that were unsettled."""
    first = debate.rounds[0]
    headline = (
        f"Of the {first.tasks:,} tasks put in both step {first.earlier} and step {first.step}, the "
        f"students agreed on {first.agreed_before:,} at first and on {first.agreed_after:,} after."
    )
    details = []
    if first.answers:
        details.append(f"{len(first.changed):,} of {first.answers:,} final answers changed.")
    if first.graded:
        details.append(
            f"{len(first.lost):,} went from right to not right, "
            f"and {len(first.gained):,} the other way."
        )
    if first.undecided:
        details.append(f"In {first.undecided:,} of these changes, one answer is undecided.")
    if first.with_fewer_students:
        details.append(
            f"On {first.with_fewer_students:,} of these tasks fewer students answered the second "
            "time, and fewer agree more easily."
        )
    return RunSummary(headline, details)


def _told(metric: Metric, shift: Shift) -> str:
    moved = "rose" if shift.after > shift.before else "fell"
    told = (
        f"{metric.title} {moved} from {metric.spell(shift.before)} to {metric.spell(shift.after)} "
        f"between steps {shift.start} and {shift.end}"
    )
    back = "fell" if moved == "rose" else "rose"
    return told if shift.until is None else f"{told} and {back} again around step {shift.until}"
