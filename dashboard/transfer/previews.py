"""Shows what an import would store, and its first batches, before anything is written."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from dashboard.batches.records import RunRecord
from dashboard.common.errors import BadValue
from dashboard.common.times import iso
from dashboard.common.values import is_absent, storable
from dashboard.ingest import shapes
from dashboard.projects.models import Project
from dashboard.transfer import storing
from dashboard.transfer.choices import Choices
from dashboard.transfer.duplicates.positions import Entry, steps
from dashboard.transfer.files import File, Progress
from dashboard.transfer.questions import Unclear
from dashboard.transfer.reading import Reading, without_flags
from dashboard.transfer.sources import Source
from dashboard.transfer.storing import Entries, Rejection, Tally
from dashboard.transfer.tables.layout import Shape

BATCHES = 3
RESPONSES = 6
CHARACTERS = 240
_OF_A_BATCH = ("run", "step", "task_id", "expected")
_OF_A_RESPONSE = ("answer", "correct", "reward", "finish_reason", "error")

# Scoring is most of an import's work, so a preview counts only this far.
STEPS = 8
REJECTIONS = 10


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


def add_samples(samples: list[Sample], step: list[Entry]) -> None:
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
            phase.student,
            _cut(phase.response or ""),
            _filled({name: phase.fields.get(name) for name in _OF_A_RESPONSE}),
        )
        for phase in phases[:RESPONSES]
    ]
    return Sample(_cut(record.prompt), _filled(facts), answers, len(phases) - len(answers))


def _filled(facts: dict[str, object]) -> dict[str, str]:
    return {name: _cut(value, 60) for name, value in facts.items() if not is_absent(value)}


def _cut(value: object, length: int = CHARACTERS) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value).strip()
    return storable(f"{text[:length]}…" if len(text) > length else text)


def preview(
    project: Project, sources: list[Source], choices: Choices, progress: Progress
) -> dict[str, Any]:
    tally, is_whole = Tally(), True
    samples: list[Sample] = []
    rejections: list[Rejection] = []
    try:
        reading = Reading(sources, choices, lambda _, share: progress("Reading", share))
    except BadValue as error:
        return {
            "error": str(error),
            **_columns(Reading(sources, Choices(encoding=choices.encoding)).files),
        }
    with reading, Entries(project, reading) as entries:
        for number, step in enumerate(steps(entries)):
            if number == STEPS:
                is_whole = False
                break
            add_samples(samples, step)
            rejections += storing.dry_run(project, step, tally)
    return {
        "notes": reading.notes,
        "counts": tally.counts,
        "skips": tally.skips,
        "is_unclear": any(isinstance(file.fault, Unclear) for file in reading.files),
        "is_whole": is_whole,
        "samples": [asdict(sample) for sample in samples],
        "rejections": [
            {
                "file_name": sources[each.file].name,
                "line": each.line,
                "cause": without_flags(each.cause),
            }
            for each in rejections[:REJECTIONS]
        ],
        **_columns(reading.files),
    }


def _columns(files: list[File]) -> dict[str, Any]:
    """Say which columns there are to choose from, and what each was taken for."""
    tables = [f for f in files if f.layout.shape is not Shape.RECORDS or not f.is_readable]
    paths = [path for file in tables for path in file.paths if path == storable(path)]
    layouts = [file.layout for file in tables if not file.tool]
    fields = {name: column for each in reversed(layouts) for name, column in each.fields.items()}
    responses = [student.fields["response"] for each in layouts for student in each.students]
    responses += [each.fields["response"] for each in layouts if "response" in each.fields]
    return {
        "columns": list(dict.fromkeys(paths)),
        "fields": {name: column for name, column in fields.items() if column in paths},
        "responses": [column for column in dict.fromkeys(responses) if column in paths],
        "is_tools": bool(tables) and not layouts,
    }
