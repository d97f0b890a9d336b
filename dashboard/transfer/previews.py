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
from dashboard.transfer import storing, suggestions
from dashboard.transfer.choices import GROUP_BY, Choices, WhichFile
from dashboard.transfer.duplicates.positions import Entry, steps
from dashboard.transfer.files import File, Progress
from dashboard.transfer.reading import Reading, without_flags
from dashboard.transfer.sources import Source
from dashboard.transfer.storing import Entries, Rejection, Tally
from dashboard.transfer.tables.layout import Shape
from diversity.records import DEFAULT_DOMAIN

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


@dataclass(slots=True)
class Column:
    path: str
    # The field that it was taken for, if any.
    role: str
    examples: list[str]


def add_samples(samples: list[Sample], step: list[Entry]) -> None:
    for entry in step:
        if len(samples) < BATCHES and not entry.error:
            with suppress(BadValue):
                record = shapes.read(entry.value)
                samples += [sample_of(record)] if record else []


def sample_of(record: RunRecord) -> Sample:
    facts = {
        "id": record.source_id,
        "time": record.timestamp and iso(record.timestamp),
        "domain": None if record.domain == DEFAULT_DOMAIN else record.domain,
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
    tally, is_whole, replaced = Tally(), True, 0
    samples: list[Sample] = []
    rejections: list[Rejection] = []
    try:
        reading = Reading(sources, choices, lambda _, share: progress("Reading", share))
    except BadValue as error:
        plain = Reading(sources, Choices(encoding=choices.encoding))
        return {
            "error": str(error),
            "columns_hash": plain.columns_hash,
            "columns": list(map(asdict, columns(plain.files))),
        }
    with reading, Entries(project, reading) as entries:
        for number, step in enumerate(steps(entries)):
            if number == STEPS:
                is_whole = False
                break
            add_samples(samples, step)
            replaced += sum(entry.replaces for entry in step)
            rejections += storing.dry_run(project, step, tally)
    return {
        "columns_hash": reading.columns_hash,
        "replaced": replaced,
        "notes": reading.notes,
        "counts": tally.counts,
        "skips": tally.skips,
        "question": next((without_flags(str(file.fault)) for file in reading.asking), ""),
        "asks_which_file": any(isinstance(file.fault, WhichFile) for file in reading.files),
        "is_doubted": reading.is_doubted,
        "can_update": reading.can_update,
        "shows_roles": all(file.is_readable and not file.tool for file in reading.files),
        "suggestions": [{"answer": s.answer, "gives": s.gives} for s in suggestions.tried(reading)],
        "is_whole": is_whole,
        "samples": [asdict(sample) for sample in samples],
        "rejections": [
            {"file_name": sources[file].name, "line": line, "cause": without_flags(cause)}
            for file, line, cause in rejections[:REJECTIONS]
        ],
        "columns": list(map(asdict, columns(reading.files))),
    }


def columns(files: list[File]) -> list[Column]:
    """List the columns that there are to choose from, and what each was taken for."""
    found: dict[str, Column] = {}
    for file in files:
        layout = file.layout
        if layout.shape is Shape.RECORDS and file.is_readable:
            continue
        # A file with a question has no reading yet, but for what the user has said.
        fields = layout.fields if file.is_readable and not file.tool else file.choices.columns
        roles = dict.fromkeys(file.choices.group_by, GROUP_BY)
        roles |= {column: name for name, column in fields.items() if column not in roles}
        roles |= dict.fromkeys(file.choices.responses, "response")
        for student in layout.students if file.is_readable else ():
            roles |= {
                column: f"{name} of {student.name}" for name, column in student.fields.items()
            }
            roles[student.fields["response"]] = "response"
        for path in file.paths:
            has_inner = any(other.startswith(f"{path}.") for other in file.paths)
            is_offered = path in roles or path in file.columns or not has_inner
            if is_offered and path == storable(path):
                found.setdefault(
                    path, Column(path, storable(roles.get(path, "")), file.examples[path])
                )
    return list(found.values())
