"""Sorts the LLM calls of one trace into groups, each of which may be a batch. Needs no texts."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from dashboard.traces.span_facts import Facts

# No real trace is deeper, and parents that form a ring must end somewhere.
DEEPEST = 128
_BATCH_ID = "id "

# A trace id and a span id.
Address = tuple[str, str]


@dataclass(slots=True, eq=False)
class Call:
    """An LLM span with what it takes from its ancestors."""

    address: Address
    facts: Facts
    ancestors: list[str]
    batch_id: str
    domain: str
    # `diversity.student`, the name in the prompt, or the agent's name.
    name: str
    # The sender itself says that this is a student, so no guess may leave it out.
    is_declared: bool
    is_ignored: bool
    # How many of its own span and those above it speak of routing.
    routing_hints: int
    # The ids of the agent spans around it, the nearest first.
    agents: list[str]
    # Whether its agent's span, or the trace's root, has arrived: no further step will start.
    has_ended: bool
    # A later step takes the task of the first.
    task: int

    @property
    def student(self) -> str:
        return self.name or self.facts.model

    @property
    def seat(self) -> tuple[str, ...]:
        """Equal for the calls of one student, and for students that nothing tells apart."""
        return (self.student, *self.agents[:1])

    @property
    def answered(self) -> bool:
        return self.facts.has_answer and not self.facts.failed

    @property
    def is_placed_by_task(self) -> bool:
        return not self.batch_id and self.facts.choices < 2

    @property
    def order(self) -> tuple[int, int, Address]:
        return (self.facts.start, self.facts.turns, self.address)


def groups_of(trace_id: str, spans: Mapping[str, Facts]) -> dict[str, list[Call]]:
    """Return the calls by key. Stored batches are known by their keys: never change them."""
    calls = [
        _call(trace_id, span_id, spans)
        for span_id, facts in spans.items()
        if facts.is_call and (facts.choices or facts.failed)
    ]
    calls = [call for call in calls if not call.is_ignored]
    calls = sorted(_without_wrappers(calls), key=lambda call: call.order)
    _carry_tasks(calls)
    groups = defaultdict(list)
    for call in calls:
        if call.batch_id:
            groups[_BATCH_ID + call.batch_id].append(call)
        elif call.facts.choices > 1:
            groups[f"choices {trace_id} {call.address[1]}"].append(call)
        elif call.task:
            groups[f"task {trace_id} {call.task}"].append(call)
    return dict(groups)


def batch_id_of(key: str) -> str:
    """Return the `diversity.batch_id` of a group that has one. Only those can span traces."""
    return key.removeprefix(_BATCH_ID) if key.startswith(_BATCH_ID) else ""


def _call(trace_id: str, span_id: str, spans: Mapping[str, Facts]) -> Call:
    facts, ancestors = spans[span_id], list(_ancestors(span_id, spans))
    line = [facts, *(spans[ancestor] for ancestor in ancestors)]
    student = next((span.student for span in line if span.student), facts.addressee)
    agents = [ancestor for ancestor in ancestors if spans[ancestor].is_agent]
    return Call(
        address=(trace_id, span_id),
        facts=facts,
        ancestors=ancestors,
        batch_id=next((span.batch_id for span in line if span.batch_id), ""),
        domain=next((span.domain for span in line if span.domain), facts.service),
        name=student or next((span.agent for span in line if span.agent), ""),
        is_declared=bool(student),
        is_ignored=next((span.is_ignored for span in line if span.is_ignored is not None), False),
        routing_hints=sum(span.routes for span in line),
        agents=agents,
        has_ended=bool(agents or (ancestors and not line[-1].parent)),
        task=facts.task,
    )


def _ancestors(span_id: str, spans: Mapping[str, Facts]) -> Iterator[str]:
    parent = spans[span_id].parent
    for _ in range(DEEPEST):
        if parent not in spans or parent == span_id:
            return
        yield parent
        parent = spans[parent].parent


def _without_wrappers(calls: list[Call]) -> list[Call]:
    """Count a call once when a framework and the client under it both trace it."""
    by_id = {call.address[1]: call for call in calls}
    children = Counter(call.facts.parent for call in calls)
    repeats = set()
    for inner in calls:
        for outer in filter(None, map(by_id.get, inner.ancestors)):
            same_task = inner.task and inner.task == outer.task
            if same_task or not set(inner.facts.marks).isdisjoint(outer.facts.marks):
                # LiteLLM's raw span says less than the span of the request around it.
                is_copy = inner.facts.is_raw and inner.facts.marks == outer.facts.marks
                is_poorer = not inner.answered or (is_copy and children[outer.address[1]] == 1)
                repeats.add(inner if outer.answered and is_poorer else outer)
    return [call for call in calls if call not in repeats]


def _carry_tasks(calls: list[Call]) -> None:
    """Keep a student on its first task when its loop feeds results back as user messages."""
    seats = defaultdict(list)
    for call in calls:
        if call.name or call.agents:
            seats[call.seat].append(call)
    for steps in seats.values():
        _carry_task(steps)


def _carry_task(steps: list[Call]) -> None:
    # Several equal calls from one seat are a fan-out of its own, and no step leads into or out
    # of that.
    equals = Counter((step.task, *step.facts.history) for step in steps if step.answered)
    task_after: dict[int, int] = {}
    for step in steps:
        if equals[(step.task, *step.facts.history)] > 1 or step.facts.choices > 1:
            continue
        if step.facts.history:
            step.task = task_after.get(step.facts.history[-1], step.task)
        task_after.update(dict.fromkeys(step.facts.marks, step.task))
