"""Works out how some traces' batches must change. It reads and scores, and writes nothing.

Batches are always worked out afresh from all the spans, so the order of arrival cannot matter.
"""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import zip_longest
from typing import Any

from django.utils import timezone

from dashboard.batches import identity, lookup
from dashboard.batches.drafts import Draft, draft_all
from dashboard.batches.identity import Arrival, hash64, identify
from dashboard.batches.models import Batch
from dashboard.batches.records import OnConflict, RunRecord
from dashboard.common.db import chunked, chunked_by_size
from dashboard.common.limits import REQUEST_BYTES, TRACES_A_BATCH
from dashboard.ingest import shapes
from dashboard.projects.models import Project
from dashboard.traces import diagnosis, inbox
from dashboard.traces.grouping import Address, Call, batch_id_of, groups_of
from dashboard.traces.models import Link
from dashboard.traces.span_facts import Facts, Texts
from dashboard.traces.spans import task_of
from dashboard.traces.students import asked_again, is_fan_out, students_of
from diversity.formats.usage import shares

# One trace may hold any amount of text, so its batches are worked out a few at a time.
TEXT_BYTES_A_PLAN = 16 << 20


@dataclass
class Group:
    key: str
    calls: list[Call] = field(default_factory=list)
    # The signature in the group's links: None unless it has been a batch.
    recorded: int | None = None
    stored: Batch | None = None
    stored_texts: dict[Address, Texts] = field(default_factory=dict)
    arrival: Arrival | None = None
    # A final group's batch stays as it is. Otherwise it becomes `draft`, or goes without one.
    is_final: bool = False
    draft: Draft | None = None
    students: int = 0

    @property
    def signature(self) -> int:
        return hash64(
            *(
                (c.address, c.seat, c.agents, c.domain, c.has_ended, c.routing_hints)
                for c in self.calls
            )
        )

    @property
    def text_bytes(self) -> int:
        return sum(call.facts.text_bytes for call in self.calls)

    @property
    def could_be_batch(self) -> bool:
        return sum(max(call.facts.choices, 1) for call in self.calls) > 1


@dataclass
class Plan:
    traces: dict[str, dict[str, Facts]]
    groups: list[Group]
    # The calls that are the only one with their task in their trace.
    lone_calls: list[Call]
    problem: str = ""
    # Whether the traces have no other groups left to be planned.
    is_last: bool = True


def plans(project: Project, trace_ids: Collection[str]) -> Iterator[Plan]:
    traces = inbox.load_facts(project, trace_ids)
    calls: dict[str, list[Call]] = defaultdict(list)
    for trace_id, spans in traces.items():
        for key, found in groups_of(trace_id, spans).items():
            calls[key] += found
    lone = [found[0] for found in calls.values() if len(found) == 1 and found[0].is_placed_by_task]
    parts, known = _changed_groups(project, traces, calls)
    arrivals = inbox.last_arrivals(project, trace_ids)
    problem = diagnosis.problem_of(traces.values())
    while parts:
        plan = Plan(traces, parts.popleft(), lone, problem, is_last=not parts)
        _attach_batches(project, plan.groups, known)
        _draft_all(project, plan, arrivals)
        yield plan


def _draft_all(project: Project, plan: Plan, arrivals: Mapping[str, float]) -> None:
    texts = _texts(project, plan.groups)
    for group in plan.groups:
        if group.could_be_batch and not group.is_final:
            try:
                plan.problem = _make_record(group, texts, arrivals) or plan.problem
            except ValueError as error:
                group.is_final = True
                trace_id = group.calls[0].address[0]
                plan.problem = f"a batch in trace {trace_id} was not stored in full: {error}"
    drafts = iter(draft_all(project, [group.arrival for group in plan.groups if group.arrival]))
    for group in plan.groups:
        group.draft = next(drafts) if group.arrival else None


def find_batches(project: Project, keys: Iterable[str]) -> dict[str, Batch]:
    by_uid = {_uid_of(key): key for key in keys}
    found = lookup.by_uids(project, by_uid, related="content")
    return {by_uid[uid]: batch for uid, batch in found.items()}


def _changed_groups(
    project: Project, traces: Mapping[str, Mapping[str, Facts]], calls: dict[str, list[Call]]
) -> tuple[deque[list[Group]], set[Address]]:
    """Return, in parts, the groups that these traces touch or used to, and every known span."""
    links = Link.objects.filter(project=project)
    recorded = dict(links.filter(trace_id__in=traces).values_list("key", "signature"))
    keys = sorted(calls.keys() | recorded.keys())
    elsewhere = defaultdict(set)
    for part in chunked(filter(batch_id_of, keys), inbox.IDS_A_QUERY):
        for link in links.filter(key__in=part):
            recorded[link.key] = recorded.get(link.key) or link.signature
            elsewhere[link.trace_id].add(link.key)
    others = inbox.load_facts(project, elsewhere.keys() - traces.keys())
    for trace_id, spans in others.items():
        for key, found in groups_of(trace_id, spans).items():
            if key in elsewhere[trace_id]:
                calls[key] += found
    groups = [Group(k, sorted(calls[k], key=lambda c: c.order), recorded.get(k)) for k in keys]
    known = {(trace_id, s) for trace_id, spans in {**traces, **others}.items() for s in spans}
    changed = [
        group
        for group in groups
        if batch_id_of(group.key)
        or (group.signature != group.recorded if group.recorded else group.could_be_batch)
    ]
    parts = chunked_by_size(changed, lambda group: group.text_bytes, TEXT_BYTES_A_PLAN)
    return deque(parts if changed else [[]]), known


def _attach_batches(project: Project, groups: list[Group], known: set[Address]) -> None:
    """A batch may change only while all that it was made from is at hand, so it never shrinks."""
    batches = find_batches(project, (group.key for group in groups))
    for group in groups:
        group.stored = batches.get(group.key)
        if group.stored is None:
            # Someone deleted it, and a late span must not bring it back.
            group.is_final = group.recorded is not None
        elif not group.stored.is_stand_in:
            group.stored_texts = _texts_in(group.stored)
            group.is_final = not group.stored_texts or not known.issuperset(group.stored_texts)


def _texts(project: Project, groups: list[Group]) -> dict[Address, Texts]:
    """Take each call's texts from its span, or from its batch once the span has lost them."""
    wanted = (
        call.address
        for group in groups
        if group.could_be_batch and not group.is_final and not _past_limit(group)
        for call in group.calls
    )
    texts = {address: t for group in groups for address, t in group.stored_texts.items()}
    texts |= inbox.load_texts(project, wanted)
    taken = {address for group in groups if group.is_final for address in group.stored_texts}
    return {address: found for address, found in texts.items() if address not in taken}


def _past_limit(group: Group) -> str:
    if group.text_bytes > REQUEST_BYTES:
        return f"its texts are past the limit of {REQUEST_BYTES >> 20} MiB"
    if len({call.address[0] for call in group.calls}) > TRACES_A_BATCH:
        return f"it is past the limit of {TRACES_A_BATCH:,} traces"
    return ""


def _make_record(
    group: Group, texts: Mapping[Address, Texts], arrivals: Mapping[str, float]
) -> str:
    """Returns why calls were left out, if the user may have meant them as students."""
    if excess := _past_limit(group):
        raise ValueError(excess)
    if not (students := students_of(group.calls, texts)):
        return ""
    retried = asked_again(students, texts)
    problem = diagnosis.asked_again(retried) if retried else ""
    students = [call for call in students if call not in retried]
    if not is_fan_out(students):
        return problem
    first = next((call.address for call in group.calls if call.facts.task), None)
    if first and first in texts:
        prompt = task_of(texts[first].message)
    else:
        prompt = group.stored.content.prompt if group.stored and group.stored_texts else ""
    # A batch arrived with its spans: a worker that is late must not make it history.
    times = [arrivals[call.address[0]] for call in group.calls if call.address[0] in arrivals]
    arrival = datetime.fromtimestamp(max(times), UTC) if times else timezone.now()
    group.arrival = identify(_record_of(group.key, prompt, students, texts), arrival)
    group.students = len(students)
    return problem


def _uid_of(key: str) -> str:
    return identity.uid_of(_identified(RunRecord(), key), digest=0)


def _record_of(
    key: str, prompt: str, students: Sequence[Call], texts: Mapping[Address, Texts]
) -> RunRecord:
    """Raises BadValue like any other record, for one when there are too many students."""
    first = min(students, key=lambda call: call.order)
    trace_id = first.address[0]
    phases = [p for call in students for p in _phases(call, texts[call.address], prompt, trace_id)]
    record = shapes.read(
        {
            "timestamp": first.facts.start,
            "domain": first.domain,
            "prompt": prompt,
            "trace_id": trace_id,
            "phase_responses": phases,
        }
    )
    assert record is not None
    record.on_conflict = OnConflict.REPLACE
    return _identified(record, key)


def _texts_in(batch: Batch) -> dict[Address, Texts]:
    """Return the texts of the calls in a batch; none if it has no texts or came another way."""
    content = getattr(batch, "content", None)
    if content is None or not all(
        isinstance(p.get("span_id"), str) for p in content.phase_responses
    ):
        return {}
    found: dict[Address, Texts] = {}
    for phase in content.phase_responses:
        address = (str(phase.get("trace_id", batch.trace_id)), phase["span_id"])
        texts = Texts(phase.get("prompt", content.prompt), error=phase.get("error", ""))
        texts.system_prompt = phase.get("system_prompt", "")
        found.setdefault(address, texts).answers.append(phase["response"])
        found[address].reasonings.append(phase.get("reasoning", ""))
    return found


def _identified(record: RunRecord, key: str) -> RunRecord:
    # A batch id is a record's `id`, so a harness that also reports its batches counts them once.
    record.source_id = batch_id_of(key)
    record.key = "" if record.source_id else f"otlp {key}"
    return record


def _phases(call: Call, texts: Texts, prompt: str, trace_id: str) -> Iterator[dict[str, Any]]:
    facts = call.facts
    details: dict[str, Any] = {
        "model": facts.answering_model or facts.model,
        "seed": facts.seed,
        "prompt": None if texts.message == prompt else texts.message,
        "error": texts.error,
        "latency_ms": (facts.end - facts.start) / 1000,
        "span_id": call.address[1],
        **facts.settings,
    }
    if texts.system_prompt:
        details["system_prompt"] = texts.system_prompt
    if call.address[0] != trace_id:
        details["trace_id"] = call.address[0]
    answers = texts.answers or [None]
    usages = shares(facts.usage, len(answers))
    # An id that is seen twice means a cache, so only the first choice has it.
    for answer, reasoning, reason, usage, response_id in zip_longest(
        answers, texts.reasonings, facts.finish_reasons, usages, [facts.response_id]
    ):
        said = {"reasoning": reasoning, "finish_reason": reason, "response_id": response_id}
        given = {name: text for name, text in said.items() if text}
        yield {"student": call.student, "response": answer, **details, **given, **(usage or {})}
