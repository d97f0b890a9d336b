"""Stores the records of an import in small transactions, and keeps count."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import groupby
from typing import Self

from dashboard.batches.outcomes import Outcome, Status
from dashboard.batches.records import Origin
from dashboard.ingest import pipeline
from dashboard.projects.models import Project
from dashboard.transfer.choices import NEW
from dashboard.transfer.duplicates import earlier_readers, replaced
from dashboard.transfer.duplicates.positions import Entry, Positions
from dashboard.transfer.duplicates.versions import Version
from dashboard.transfer.files import File
from dashboard.transfer.questions import WhichFile
from dashboard.transfer.reading import Reading
from dashboard.transfer.tables import records
from dashboard.transfer.tables.records import Candidate


@dataclass(frozen=True, slots=True)
class Rejection:
    # The file's position among those of the import.
    file: int
    line: int
    cause: str

    def located(self, file_name: str) -> str:
        return printable(f"{file_name}:{self.line}: {self.cause}")


@dataclass(slots=True)
class Tally:
    counts: Counter[str] = field(default_factory=lambda: Counter(pipeline.tally([])))
    # Why records were skipped, and how many for each reason.
    skips: Counter[str] = field(default_factory=Counter)


class Entries(ExitStack):
    """All the records of an import, each with the identity under which it is stored.

    Enter it first. While any file has a question for the user, no file gives a record.
    """

    def __init__(self, project: Project, reading: Reading) -> None:
        super().__init__()
        self._project, self._reading = project, reading
        self._versions = {file.number: Version(project, file) for file in reading.files}

    def __enter__(self) -> Self:
        reading = self._reading
        if reading.asking or not (self._project.pk and self._project.batches.exists()):
            return self
        for file in reading.files:
            version = self.enter_context(closing(self._versions[file.number]))
            try:
                with reading.checking():
                    version.settle(self._marked(file, asks=True))
            except WhichFile as question:
                file.fault, file.is_readable = question, False
        return self

    def __iter__(self) -> Iterator[Entry]:
        for file in self._reading.asking or self._reading.files:
            yield from self._versions[file.number].identified(self._marked(file, asks=False))

    def remember(self, step: Sequence[Entry], outcomes: list[Outcome], import_id: int) -> None:
        for number, pairs in groupby(zip(step, outcomes, strict=True), lambda pair: pair[0].file):
            self._versions[number].remember(list(pairs), import_id)

    def _marked(self, file: File, *, asks: bool) -> Iterator[Entry]:
        entries = _placed(self._reading, file)
        if file.choices.again == NEW:
            return entries
        return earlier_readers.marked(self._project, file, entries, asks=asks)


def followed(project: Project, reading: Reading, file: File) -> Iterator[Entry]:
    """Nobody is there to ask about a followed file, so its records are known by their places."""
    return earlier_readers.marked(project, file, _placed(reading, file), asks=False)


def _placed(reading: Reading, file: File) -> Iterator[Entry]:
    positions = Positions()
    for candidate in reading.candidates(file):
        entry = positions.entry(candidate)
        entry.file = file.number
        yield entry


def store(
    project: Project,
    step: Sequence[Entry],
    tally: Tally,
    origin: Origin,
    entries: Entries | None = None,
) -> list[Rejection]:
    items = [entry.item for entry in step if not entry.is_stored]
    if origin.import_id and any(item.replaces for item in items):
        replaced.keep(project, items, origin.import_id)
    outcomes = _outcomes(step, pipeline.ingest(project, items, origin))
    if entries and origin.import_id:
        entries.remember(step, outcomes, origin.import_id)
    return _count(step, outcomes, tally)


def dry_run(project: Project, step: Sequence[Entry], tally: Tally) -> list[Rejection]:
    """Count as `store` would, but write nothing."""
    items = [entry.item for entry in step if not entry.is_stored]
    return _count(step, _outcomes(step, pipeline.dry_run(project, items)), tally)


def printable(text: str) -> str:
    """Spell out what would end a line, steer a terminal or upset a database."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def _outcomes(step: Sequence[Entry], decided: list[Outcome]) -> list[Outcome]:
    rest = iter(decided)
    return [Outcome(Status.DUPLICATE) if entry.is_stored else next(rest) for entry in step]


def _count(step: Sequence[Entry], outcomes: list[Outcome], tally: Tally) -> list[Rejection]:
    tally.counts.update(pipeline.tally(outcomes))
    tally.skips.update(each.reason for each in outcomes if each.status is Status.SKIPPED)
    pairs = zip(step, outcomes, strict=True)
    return [_rejection(entry, each) for entry, each in pairs if each.status is Status.REJECTED]


def _rejection(entry: Entry, outcome: Outcome) -> Rejection:
    item = entry.item
    blamed = isinstance(item, Candidate) and records.blamed(item)
    if blamed and outcome.field == "phase_responses":
        part, cause = blamed
        return Rejection(part.file, part.line, printable(f"{cause} (its whole batch is left out)"))
    said = [entry.number and f"record {entry.number}", outcome.field, outcome.reason]
    cause = ": ".join(str(each) for each in said if each)
    return Rejection(item.file if isinstance(item, Candidate) else 0, item.line, printable(cause))
