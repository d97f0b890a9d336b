"""Stores the records of an import in small transactions, and keeps count."""

import pickle
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import groupby
from tempfile import TemporaryFile
from typing import IO, NamedTuple, Self

from dashboard.batches.outcomes import Outcome, Status
from dashboard.batches.records import Origin
from dashboard.common.errors import BadValue
from dashboard.common.values import shown
from dashboard.ingest import pipeline
from dashboard.ingest.cleaning import too_deep
from dashboard.projects.models import Project
from dashboard.transfer.choices import NEW, WhichFile
from dashboard.transfer.duplicates import earlier_readers, versions
from dashboard.transfer.duplicates.positions import Entry
from dashboard.transfer.duplicates.versions import Version
from dashboard.transfer.reading import Reading
from dashboard.transfer.tables import records
from dashboard.transfer.tables.row_store import Part


class Rejection(NamedTuple):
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
        # Holds the entries while it is decided whether their files are new, which takes them all.
        self._spool: IO[bytes] | None = None

    def __enter__(self) -> Self:
        project, reading = self._project, self._reading
        if reading.asking or not (project.pk and project.batches.exists()):
            return self
        self._spool = spool = self.enter_context(TemporaryFile())
        for file in reading.files:
            version = self.enter_context(closing(self._versions[file.number]))
            entries = reading.entries(file, "Checking")
            if file.choices.again != NEW:
                entries = earlier_readers.marked(project, file, entries, asks=True)
            try:
                version.settle(_copied_to(spool, entries))
            except WhichFile as question:
                file.fault, file.is_readable = question, False
        return self

    def __iter__(self) -> Iterator[Entry]:
        reading, spool = self._reading, self._spool
        if reading.asking or not spool:
            for file in reading.asking or reading.files:
                yield from reading.entries(file)
            return
        size = spool.tell()
        spool.seek(0)
        while spool.tell() < size:
            entry = pickle.load(spool)
            self._versions[entry.file].identify(entry)
            reading.progress("Storing", spool.tell() / size)
            yield entry

    def remember(self, step: Sequence[Entry], outcomes: list[Outcome], import_id: int) -> None:
        for number, pairs in groupby(zip(step, outcomes, strict=True), lambda pair: pair[0].file):
            self._versions[number].remember(list(pairs), import_id)


def _copied_to(spool: IO[bytes], entries: Iterable[Entry]) -> Iterator[Entry]:
    for entry in entries:
        try:
            data = pickle.dumps(entry)
        except RecursionError:
            entry.value, entry.parts, entry.error = None, (), too_deep(None)
            data = pickle.dumps(entry)
        try:
            spool.write(data)
            spool.flush()
        except OSError as error:
            cause = f"the records cannot be kept in a temporary file: {error.strerror}"
            raise BadValue("TMPDIR", cause) from None
        yield entry


def store(
    project: Project,
    step: Sequence[Entry],
    tally: Tally,
    origin: Origin,
    entries: Entries | None = None,
) -> list[Rejection]:
    new = [entry for entry in step if not entry.is_stored]
    if origin.import_id and any(entry.replaces for entry in new):
        versions.keep_replaced(project, new, origin.import_id)
    outcomes = _outcomes(step, pipeline.ingest(project, new, origin))
    if entries and origin.import_id:
        entries.remember(step, outcomes, origin.import_id)
    return _count(step, outcomes, tally)


def dry_run(project: Project, step: Sequence[Entry], tally: Tally) -> list[Rejection]:
    """Count as `store` would, but write nothing."""
    new = [entry for entry in step if not entry.is_stored]
    return _count(step, _outcomes(step, pipeline.dry_run(project, new)), tally)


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
    place: Entry | Part = entry
    said = [f"record {entry.position}" if entry.shares_line else "", outcome.field, outcome.reason]
    if outcome.field == "phase_responses" and (blamed := records.blamed(entry)):
        place, cause = blamed
        said = [f"{cause} (its whole batch is left out)"]
    said.insert(0, place.sheet and f"sheet {shown(place.sheet)}")
    return Rejection(place.file, place.line, printable(": ".join(filter(None, said))))
