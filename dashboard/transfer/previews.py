"""Shows the first batches of an import as they will be stored, before anything is written."""

from contextlib import suppress
from dataclasses import dataclass, field

from dashboard.batches.records import RunRecord
from dashboard.common.errors import BadValue
from dashboard.common.times import iso
from dashboard.common.values import is_absent, storable
from dashboard.ingest import shapes
from dashboard.transfer.duplicates.positions import Entry

BATCHES = 3
RESPONSES = 6
CHARACTERS = 240
_OF_A_BATCH = ("run", "step", "task_id", "expected")
_OF_A_RESPONSE = ("answer", "correct", "reward", "finish_reason", "error")


@dataclass(slots=True)
class Answer:
    student: str
    text: str
    facts: dict[str, str]


@dataclass(slots=True)
class Sample:
    prompt: str
    facts: dict[str, str]
    answers: list[Answer] = field(default_factory=list)
    answers_left_out: int = 0


def add(samples: list[Sample], step: list[Entry]) -> None:
    for entry in step:
        if len(samples) < BATCHES and not entry.item.error:
            with suppress(BadValue):
                record = shapes.read(entry.item.value)
                samples += [_sample(record)] if record else []


def _sample(record: RunRecord) -> Sample:
    facts = {
        "id": record.source_id,
        "time": record.timestamp and iso(record.timestamp),
        "domain": record.domain,
        "vendi_score": record.vendi_score,
        **{name: record.extra.get(name) for name in _OF_A_BATCH},
        **{f"tag:{key}": value for key, value in record.tags.items()},
    }
    phases = record.phases or []
    answers = [
        Answer(
            phase["student"],
            _cut(phase["response"] or ""),
            _filled({name: phase.get(name) for name in _OF_A_RESPONSE}),
        )
        for phase in phases[:RESPONSES]
    ]
    return Sample(_cut(record.prompt), _filled(facts), answers, len(phases) - len(answers))


def _filled(facts: dict[str, object]) -> dict[str, str]:
    return {name: _cut(value, 60) for name, value in facts.items() if not is_absent(value)}


def _cut(value: object, length: int = CHARACTERS) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value).strip()
    return storable(f"{text[:length]}…" if len(text) > length else text)
