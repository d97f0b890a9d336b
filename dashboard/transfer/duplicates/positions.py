"""A record with neither id nor time is known by its place in its file."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from dashboard.batches.identity import hash64
from dashboard.common.values import is_absent
from dashboard.ingest.cleaning import field_name, too_deep
from dashboard.ingest.items import Item, Malformed

# Small enough that other writers never wait long, and that memory stays flat.
RECORDS_A_STEP = 500
BYTES_A_STEP = 2 << 20


@dataclass(slots=True)
class Entry:
    item: Item
    # Its position in the file, where the line does not tell it from the record before; else 0.
    number: int
    size: int
    # Equal for equal content, wherever it stands.
    digest: bytes
    # The project has it already, though under an identity that it would not get today.
    is_stored: bool = False
    # Its number among the file's records, and the file's among those of the import.
    position: int = 0
    file: int = 0

    @property
    def mark(self) -> int:
        return int.from_bytes(self.digest[:8], signed=True)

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
        fields = self.item.value if isinstance(self.item.value, dict) else {}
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
            fault = ascii((item.line, number, str(item.error))).encode()
            return Entry(item, number, 0, hashlib.sha256(fault).digest(), position=self._count)
        digest = hashlib.sha256(content).digest()
        self._chain.update(digest)
        item.place = f"file {self._chain.hexdigest()}"
        return Entry(item, number, len(content), digest, position=self._count)
