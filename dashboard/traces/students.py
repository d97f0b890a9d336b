"""Picks each student's last step from a group of calls, leaving out retries and judges."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise

from dashboard.common.limits import STUDENTS_A_BATCH
from dashboard.traces.graders_and_routers import without_graders, without_routers
from dashboard.traces.grouping import Address, Call
from dashboard.traces.span_facts import Texts
from dashboard.traces.spans import quotable, squeezed

# A shorter answer, such as "Paris", may be in a prompt by chance.
QUOTED_CHARACTERS = 20


class _Step:
    def __init__(self, call: Call, texts: Texts | None) -> None:
        self.call = call
        self.facts = call.facts
        self.texts = texts or Texts()

    @cached_property
    def sent(self) -> str:
        return f"{self.texts.context}\n{squeezed(self.texts.message)}"

    @cached_property
    def said(self) -> list[tuple[str, int]]:
        """Each answer worth looking for, with how often the step's own input has it."""
        answers = (quotable(answer) for answer in self.texts.answers if answer)
        return [(a, self.sent.count(a)) for a in answers if len(a) >= QUOTED_CHARACTERS]

    def holds(self, earlier: "_Step") -> int:
        """Count the other's output in this input, beyond what its own input already had."""
        mine, theirs = self.facts.history, earlier.facts.history
        counts = [mine.count(mark) - theirs.count(mark) for mark in earlier.facts.marks if mine]
        if earlier.facts.choices > 1 or earlier.facts.answer_length <= len(self.sent):
            counts += [self.sent.count(answer) - already for answer, already in earlier.said]
        return max([0, *counts])


def students_of(calls: Sequence[Call], texts: Mapping[Address, Texts]) -> list[Call]:
    """Return one call a student, or none if the calls, given in order, are no batch.

    A call whose texts are gone can show that another was an earlier step, but is no student.
    """
    calls = without_graders(calls)
    steps = [_Step(call, texts.get(call.address)) for call in _without_retries(calls)]
    students = [step.call for step in _last_steps(steps) if step.call.address in texts]
    students = _without_leaders(_without_unfinished(students, calls))
    students = without_routers(students, calls)
    return students if is_fan_out(students) else []


def asked_again(students: Sequence[Call], texts: Mapping[Address, Texts]) -> list[Call]:
    """Return the calls whose very request was sent once more, after they had answered.

    A program that did not like an answer does that. Samples show by something else: they run at
    the same time, have seeds or a batch id, or are as many for each of several students.
    """
    alike: dict[tuple[object, ...], list[Call]] = defaultdict(list)
    for call in sorted(students, key=lambda call: call.order):
        facts, context = call.facts, texts[call.address].context
        # Calls that name neither a student nor a model may each be another's.
        is_apart = not (call.is_placed_by_task and call.student)
        sample = facts.seed, facts.rollout, is_apart and call.address
        alike[call.seat, facts.model, sample, facts.instructions, *facts.history, context] += [call]
    if len(alike) > 1 and len(set(map(len, alike.values()))) == 1:
        return []
    return [
        call
        for calls in alike.values()
        if all(one.facts.end <= later.facts.start for one, later in pairwise(calls))
        for call in calls[:-1]
    ]


def _without_retries(calls: Sequence[Call]) -> list[Call]:
    """Leave out a call without an answer if its student tried again."""
    latest = {call.student: call for call in calls}
    deepest_answer: dict[tuple[str, ...], int] = defaultdict(lambda: -1)
    for call in calls:
        if call.name and call.answered:
            deepest_answer[call.seat] = max(deepest_answer[call.seat], call.facts.turns)

    def was_retried(call: Call) -> bool:
        last = latest[call.student]
        followed = last is not call and last.facts.start >= call.facts.end
        return followed or deepest_answer[call.seat] >= call.facts.turns

    return [call for call in calls if call.answered or not was_retried(call)]


def _last_steps(steps: Sequence[_Step]) -> list[_Step]:
    """Follow each student's chain: a step takes the place of the one whose output it holds."""
    last: list[_Step] = []
    for step in steps:
        if held := [earlier for earlier in last if step.holds(earlier)]:
            previous = max(held, key=lambda earlier: _closeness(step, earlier))
            if not _is_judge(step, previous, held):
                last[last.index(previous)] = step
        elif len(last) < 2 * STUDENTS_A_BATCH:
            last.append(step)
        else:
            raise ValueError(f"it is past the limit of {STUDENTS_A_BATCH} students")
    return last


def _closeness(step: _Step, earlier: _Step) -> tuple[bool, bool, bool, int]:
    """Students often say the same, so several may fit as the step before."""
    return (
        step.call.seat == earlier.call.seat,
        step.facts.history[-1:] == earlier.facts.marks[-1:],
        step.facts.parent == earlier.facts.parent,
        earlier.facts.turns,
    )


def _is_judge(step: _Step, previous: _Step, held: Sequence[_Step]) -> bool:
    """Tell a call that reads several students' answers from the next step of one of them."""
    others = [earlier for earlier in held if earlier is not previous]
    seat = step.call.seat
    if not others or (previous.call.seat == seat and all(o.call.seat != seat for o in others)):
        return False
    return step.holds(previous) > 1 or any(
        set(other.facts.marks).isdisjoint(previous.facts.marks) and not previous.holds(other)
        for other in others
    )


def _without_unfinished(students: list[Call], calls: Sequence[Call]) -> list[Call]:
    """A tool call is an answer only when its run has ended with it."""
    deepest: dict[tuple[str, ...], int] = defaultdict(int)
    for call in calls:
        deepest[call.seat] = max(deepest[call.seat], call.facts.turns)

    def is_unfinished(call: Call) -> bool:
        # Hidden text cannot be found in the next step's input; only the input's length shows it.
        untraceable = call.facts.calls_tools or (call.answered and not call.facts.marks)
        waiting = call.facts.calls_tools and not call.has_ended and call.facts.choices < 2
        return waiting or (untraceable and deepest[call.seat] > call.facts.turns)

    return [call for call in students if not is_unfinished(call)]


def _without_leaders(students: list[Call]) -> list[Call]:
    """An agent that hands its task to agents under it is not one of them."""
    leaders = {agent for call in students for agent in call.agents[1:]}
    return [call for call in students if not leaders.intersection(call.agents[:1])]


def is_fan_out(students: Sequence[Call]) -> bool:
    if any(call.facts.choices > 1 for call in students):
        return True
    # A failure and one answer may be a fallback to another model, unless the sender says more.
    return (
        sum(call.answered or bool(call.batch_id) for call in students) > 1
        or len({call.name for call in students if call.name}) > 1
    )
