"""Stores the records of an import in small transactions, and keeps count."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from dashboard.batches.records import Origin
from dashboard.batches.store import Outcome, Status
from dashboard.ingest import pipeline
from dashboard.projects.models import Project
from dashboard.transfer.duplicates import earlier_readers
from dashboard.transfer.duplicates.corrected_files import CorrectedFile
from dashboard.transfer.duplicates.positions import Entry, Positions
from dashboard.transfer.files import File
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


class Entries:
    """All the records of an import, each with the identity under which it is stored."""

    def __init__(self, project: Project, reading: Reading) -> None:
        self._project, self._reading = project, reading
        self._corrected = [
            CorrectedFile(project, partial(self._placed, file)) for file in reading.files
        ]

    def __iter__(self) -> Iterator[Entry]:
        for file, corrected in zip(self._reading.files, self._corrected, strict=True):
            yield from earlier_readers.marked(self._project, file, corrected.entries())

    def uncorrected(self) -> Iterator[Entry]:
        """Yield them without looking for an earlier version of the file that had rejections."""
        for file in self._reading.files:
            yield from earlier_readers.marked(self._project, file, self._placed(file))

    def remember(self, tally: Tally) -> None:
        """Call it after the last entry, so that a corrected file will be recognised."""
        for corrected in self._corrected if tally.counts["rejected"] else ():
            corrected.save_fingerprint(tally.counts["rejected"])

    def _placed(self, file: File) -> Iterator[Entry]:
        return map(Positions().entry, self._reading.candidates(file))


def store(project: Project, step: Sequence[Entry], tally: Tally, origin: Origin) -> list[Rejection]:
    items = [entry.item for entry in step if not entry.is_stored]
    return _count(step, pipeline.ingest(project, items, origin), tally)


def dry_run(project: Project, step: Sequence[Entry], tally: Tally) -> list[Rejection]:
    """Count as `store` would, but write nothing."""
    items = [entry.item for entry in step if not entry.is_stored]
    return _count(step, pipeline.dry_run(project, items), tally)


def printable(text: str) -> str:
    """Spell out what would end a line, steer a terminal or upset a database."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def _count(step: Sequence[Entry], decided: list[Outcome], tally: Tally) -> list[Rejection]:
    rest = iter(decided)
    outcomes = [Outcome(Status.DUPLICATE) if entry.is_stored else next(rest) for entry in step]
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
