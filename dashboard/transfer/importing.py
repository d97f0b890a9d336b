"""Stores the records of a file in small transactions, and keeps count."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from dashboard.batches.store import Status
from dashboard.ingest import pipeline
from dashboard.ingest.cleaning import too_deep
from dashboard.ingest.items import Item, Malformed
from dashboard.projects.models import Project

# Small enough that other writers never wait long, and that memory stays flat.
RECORDS_A_STEP = 500
BYTES_A_STEP = 2 << 20


@dataclass(frozen=True, slots=True)
class Entry:
    item: Item
    # Its position in the file, where the line does not tell it from the record before; else 0.
    number: int
    size: int
    # Equal for equal content, wherever it stands.
    digest: bytes


@dataclass(frozen=True, slots=True)
class Rejection:
    line: int
    cause: str

    def located(self, file_name: str) -> str:
        return printable(f"{file_name}:{self.line}: {self.cause}")


@dataclass(slots=True)
class Tally:
    counts: Counter[str] = field(default_factory=lambda: Counter(pipeline.tally([])))
    # Why records were skipped, and how many for each reason.
    skips: Counter[str] = field(default_factory=Counter)


class Places:
    """Gives each record of one file the hash of itself and all records before it.

    Stored batches depend on this hash: never change it.
    """

    def __init__(self) -> None:
        self._chain = hashlib.sha256()
        self._count = self._line = 0

    def entry(self, item: Item) -> Entry:
        self._count += 1
        is_numbered = item.line == self._line and not isinstance(item.error, Malformed)
        number, self._line = self._count if is_numbered else 0, item.line
        try:
            # Parsed content, so that line ends, encodings and the order of keys do not count.
            content = json.dumps(item.value, sort_keys=True).encode()
        except RecursionError:
            item.error = too_deep(None)
        if item.error:
            return Entry(item, number, 0, ascii((item.line, number, str(item.error))).encode())
        digest = hashlib.sha256(content).digest()
        self._chain.update(digest)
        item.place = f"file {self._chain.hexdigest()}"
        return Entry(item, number, len(content), digest)


def entries(items: Iterable[Item]) -> Iterator[Entry]:
    return map(Places().entry, items)


def steps(found: Iterable[Entry]) -> Iterator[list[Entry]]:
    step: list[Entry] = []
    size = 0
    for entry in found:
        step.append(entry)
        size += entry.size
        if len(step) >= RECORDS_A_STEP or size >= BYTES_A_STEP:
            yield step
            step, size = [], 0
    if step:
        yield step


def store(project: Project, step: Sequence[Entry], tally: Tally) -> list[Rejection]:
    outcomes = pipeline.ingest(project, [entry.item for entry in step])
    tally.counts.update(pipeline.tally(outcomes))
    tally.skips.update(each.reason for each in outcomes if each.status is Status.SKIPPED)
    rejections = []
    for entry, outcome in zip(step, outcomes, strict=True):
        if outcome.status is Status.REJECTED:
            parts = [entry.number and f"record {entry.number}", outcome.field, outcome.reason]
            cause = printable(": ".join(str(part) for part in parts if part))
            rejections.append(Rejection(entry.item.line, cause))
    return rejections


def printable(text: str) -> str:
    """Spell out what would end a line, steer a terminal or upset a database."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
