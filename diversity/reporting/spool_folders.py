"""The default spools: one for each address and token, so no record lands in another project.

When either changes, the old spool is stranded. Only its owner can say where its records belong.
"""

import hashlib
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from diversity.common.locks import locked
from diversity.reporting.spool import GRADES, PENDING, UNAUTHORIZED, names_in, spooled_at

_IN_USE = "in-use.lock"


@dataclass(frozen=True)
class Unsent:
    """What waits in one spool."""

    folder: Path
    records: list[str]
    grades: list[str]

    @classmethod
    def of(cls, folder: Path) -> Self:
        records = names_in(folder / UNAUTHORIZED) + names_in(folder / PENDING)
        return cls(folder, records, names_in(folder / GRADES))

    def __len__(self) -> int:
        return len(self.records) + len(self.grades)

    def __str__(self) -> str:
        return f"{len(self.records)} record(s) and {len(self.grades)} grade(s)"

    def last_reported(self) -> str:
        moment = time.localtime(spooled_at(max(self.records + self.grades)))
        return time.strftime("%Y-%m-%d %H:%M", moment)


def default_spool(url: str, token: str) -> Path:
    destination = hashlib.sha256(ascii((url.rstrip("/"), token)).encode()).hexdigest()[:16]
    variable = "LOCALAPPDATA" if sys.platform == "win32" else "XDG_STATE_HOME"
    state = os.environ.get(variable) or os.path.expanduser("~/.local/state")
    if state.startswith("~"):  # A container's user may have no home.
        state = tempfile.gettempdir()
    return Path(state, "diversity", "spool", destination)


def stranded_beside(folder: Path) -> list[Unsent]:
    """Return what waits in the other default spools, if no reporter is running on them."""
    try:
        others = sorted(other for other in folder.parent.iterdir() if other != folder)
    except OSError:
        return []
    return [unsent for unsent in map(Unsent.of, others) if unsent and not is_in_use(unsent.folder)]


@contextmanager
def in_use(folder: Path) -> Iterator[None]:
    """Show that a reporter is running on this spool, for as long as its process lives."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked(folder / _IN_USE, wait=True, shared=True):
        yield


def is_in_use(folder: Path) -> bool:
    with suppress(OSError):
        try:
            with locked(folder / _IN_USE, wait=False):
                pass
        except BlockingIOError:
            return True
    return False


def send_command(folder: Path) -> str:
    quoted = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return quoted(["python", "-m", "diversity", "send", str(folder)])
