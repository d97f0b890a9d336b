"""Unsent records on disk, one file each.

A file appears whole, by renaming, and is removed only once the server has answered for it. So
writers need no lock, and a process may die at any moment.
"""

import logging
import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from diversity.common.locks import locked

logger = logging.getLogger("diversity.reporter")

PENDING = "pending"
REJECTED = "rejected"
UNAUTHORIZED = "unauthorized"
GRADES = "grades"
REJECTED_GRADES = "rejected-grades"

# Time in nanoseconds, a random part and the size: a listing gives the order and the total.
_NAME = re.compile(r"\d{20}-[0-9a-f]{12}-(\d+)\.json")
_BLOCK = 4096
_MEMORY_BYTES = 16 * 2**20
_ABANDONED_AFTER_NS = 3600 * 10**9


class Spool:
    """One process's view of a spool folder. Make a new one after a fork."""

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self.folder = folder
        self.dropped = 0
        self._max_bytes = max_bytes
        self._room = 0
        self._last_stamp = 0
        self._guard = threading.RLock()
        self._in_memory: dict[tuple[str, str], bytes] = {}

    def put(self, line: bytes, shelf: str = PENDING) -> None:
        """Keep a record. Once this returns, it survives the death of the process."""
        with self._guard:
            cost = _disk_cost(len(line))
            if cost > self._max_bytes:
                self._drop(1, f"it is larger than the spool's cap of {self._max_bytes} bytes")
                return
            if cost > self._room:
                self._make_room(cost)
            self._room -= cost
            self._last_stamp = max(time.time_ns(), self._last_stamp + 1)
            name = f"{self._last_stamp:020}-{os.urandom(6).hex()}-{len(line)}.json"
            try:
                self._write(shelf, name, line)
            except OSError as error:
                self._hold_in_memory(shelf, name, line, error)

    def pending(self, shelf: str = PENDING) -> list[str]:
        """Return the names of the unsent records of every process, oldest first."""
        in_memory = [name for held_for, name in self._in_memory.copy() if held_for == shelf]
        return sorted([*self._names(shelf), *in_memory])

    def waiting(self) -> list[str]:
        """Return the names of the records and grades that a sender has yet to deliver."""
        return self.pending() + self.pending(GRADES)

    def read(self, name: str, shelf: str) -> bytes | None:
        """Return a record, or None if it has gone since it was listed."""
        try:
            return self._in_memory.get((shelf, name)) or (self.folder / shelf / name).read_bytes()
        except FileNotFoundError:
            return None

    def remove(self, name: str, shelf: str) -> None:
        if self._in_memory.pop((shelf, name), None) is None:
            (self.folder / shelf / name).unlink(missing_ok=True)

    def set_aside(self, name: str, source: str, target: str) -> None:
        if (line := self._in_memory.pop((source, name), None)) is not None:
            self._write(target, name, line)
        else:
            self._move(name, source, target)

    def recover(self) -> None:
        """Queue again what an earlier token could not send, and clear half-written files."""
        with suppress(OSError):
            for name in self._names(UNAUTHORIZED):
                self._move(name, UNAUTHORIZED, PENDING)
            for path in self.folder.glob("*/*.json.part"):
                is_ours = _NAME.fullmatch(path.stem)
                if is_ours and time.time_ns() - path.stat().st_mtime_ns > _ABANDONED_AFTER_NS:
                    path.unlink()

    @contextmanager
    def turn_to_send(self) -> Iterator[bool]:
        """Yield False while another reporter is sending from this spool."""
        with ExitStack() as stack:
            ours = True
            try:
                stack.enter_context(locked(self.folder / "sender.lock", wait=False))
            except BlockingIOError:
                ours = False
            except OSError:
                # Where there can be no lock, the dashboard still knows a repeat by its id.
                pass
            yield ours

    def _names(self, shelf: str) -> list[str]:
        return names_in(self.folder / shelf)

    def _files(self, *shelves: str) -> list[tuple[str, str]]:
        return sorted((name, shelf) for shelf in shelves for name in self._names(shelf))

    def _make_shelf(self, shelf: str) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.folder / shelf).mkdir(mode=0o700, exist_ok=True)

    def _write(self, shelf: str, name: str, line: bytes) -> None:
        path = os.path.join(self.folder, shelf, name)
        if not os.path.isdir(os.path.dirname(path)):
            self._make_shelf(shelf)
        try:
            with open(f"{path}.part", "wb") as file:
                file.write(line)
            os.replace(f"{path}.part", path)
        except OSError:
            with suppress(OSError):
                os.unlink(f"{path}.part")
            raise

    def _move(self, name: str, source: str, target: str) -> None:
        self._make_shelf(target)
        with suppress(FileNotFoundError):
            os.replace(self.folder / source / name, self.folder / target / name)

    def _hold_in_memory(self, shelf: str, name: str, line: bytes, error: OSError) -> None:
        held = self._in_memory.copy()
        if sum(map(len, held.values())) + len(line) > _MEMORY_BYTES:
            self._drop(1, f"the spool cannot be written ({error}) and 16 MiB wait in memory")
            return
        if not held:
            logger.warning("The spool cannot be written, so records wait in memory: %s", error)
        self._in_memory[shelf, name] = line

    def _make_room(self, cost: int) -> None:
        """Measure the spool and, if it is full, drop rejected records first, then the oldest."""
        files = self._files(REJECTED, REJECTED_GRADES) + self._files(UNAUTHORIZED, PENDING, GRADES)
        free = self._max_bytes - sum(_disk_cost(size_of(name)) for name, _ in files)
        # Other processes write here too, so each takes only a slice before it measures again.
        allowance = max(cost, self._max_bytes // 20)
        if free < cost:
            count = 0
            while free < allowance and count < len(files):
                name, shelf = files[count]
                with suppress(OSError):
                    (self.folder / shelf / name).unlink()
                free += _disk_cost(size_of(name))
                count += 1
            self._drop(count, f"{self.folder} has reached its cap of {self._max_bytes} bytes")
        self._room = min(free, allowance)

    def _drop(self, count: int, reason: str) -> None:
        self.dropped += count
        logger.error("Dropped %d record(s): %s", count, reason)


def names_in(shelf: Path) -> list[str]:
    try:
        return [name for name in os.listdir(shelf) if _NAME.fullmatch(name)]
    except OSError:
        return []


def size_of(name: str) -> int:
    return int(name.removesuffix(".json").rpartition("-")[2])


def spooled_at(name: str) -> float:
    return int(name.partition("-")[0]) / 10**9


def _disk_cost(size: int) -> int:
    return -(-size // _BLOCK) * _BLOCK
