"""A record of a file. One with neither id nor time is known by its place there."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from dashboard.batches.identity import hash64
from dashboard.common.values import is_absent
from dashboard.ingest.cleaning import field_name, too_deep
from dashboard.ingest.items import Item, Malformed
from dashboard.transfer.tables.row_store import Part

# Small enough that other writers never wait long, and that memory stays flat.
RECORDS_A_STEP = 500
BYTES_A_STEP = 2 << 20


@dataclass(slots=True)
class Entry(Item):
    # The file's position among those of the import, and the rows that the record was made of.
    file: int = 0
    parts: Sequence[Part] = ()
    # The sheet that its line is in, in a workbook of several.
    sheet: str = ""
    # Its number among the file's records, and whether it shares its line with the one before.
    position: int = 0
    shares_line: bool = False
    size: int = 0
    # Equal for equal content, wherever it stands.
    digest: int = 0
    # The project has it already, though under an identity that it would not get today.
    is_stored: bool = False

    @property
    def has_id(self) -> bool:
        return bool(self._said("id", "dashboard_id"))

    @property
    def has_time(self) -> bool:
        return bool(self._said("timestamp"))

    @property
    def task(self) -> int | None:
        """Equal for two versions of a batch whose responses differ."""
        task = self._said("id") or self._said("task_id") or self._said("prompt")
        setting = self._said("run", "step", "domain", "mode", "tags", "timestamp")
        return hash64(ascii([task, setting])) if task else None

    def _said(self, *names: str) -> list[object]:
        fields = self.value if isinstance(self.value, dict) else {}
        return [v for key, v in fields.items() if field_name(key) in names and not is_absent(v)]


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


class Positions:
    """Gives each record of one file the hash of itself and all records before it.

    Stored batches depend on this hash: never change it.
    """

    def __init__(self) -> None:
        self._chain = hashlib.sha256()
        self._count, self._line = 0, ("", 0)

    def placed(self, entry: Entry) -> Entry:
        self._count += 1
        entry.position = self._count
        line = entry.sheet, entry.line
        entry.shares_line = line == self._line and not isinstance(entry.error, Malformed)
        self._line = line
        try:
            # Parsed content, so that line ends, encodings and the order of keys do not count.
            content = json.dumps(entry.value, sort_keys=True).encode()
        except RecursionError:
            entry.error = too_deep(None)
        if entry.error:
            entry.digest = hash((entry.line, entry.shares_line and self._count, str(entry.error)))
            return entry
        digest = hashlib.sha256(content).digest()
        self._chain.update(digest)
        entry.place, entry.size = f"file {self._chain.hexdigest()}", len(content)
        entry.digest = int.from_bytes(digest[:8], signed=True)
        return entry
