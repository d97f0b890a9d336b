"""From a group of calls to a run record, and from a stored batch back to its calls' texts."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from dashboard.batches import identity
from dashboard.batches.models import Batch
from dashboard.batches.records import OnConflict, RunRecord
from dashboard.ingest import shapes
from dashboard.traces.grouping import Address, Call, batch_id_of
from dashboard.traces.span_facts import Texts
from diversity.formats.usage import shares


def uid_of(key: str) -> str:
    return identity.uid_of(_identified(RunRecord(), key), digest=0)


def record_of(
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


def texts_in(batch: Batch) -> dict[Address, Texts]:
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
