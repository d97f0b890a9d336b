"""Consistent copies of the SQLite database, taken while others write to it."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from django.core.management import CommandError

from dashboard.common.limits import DATABASE_WAIT_SECONDS

_SQLITE_HEADER = b"SQLite format 3\0"


def copy(database: Path, target: Path) -> None:
    """Write one file that only its owner can read. `target` appears whole or not at all."""
    try:
        _check_target(database, target)
        descriptor, draft = tempfile.mkstemp(".partial", f"{target.name}.", target.parent)
        os.close(descriptor)
        try:
            _write(database, draft)
            os.replace(draft, target)
        finally:
            Path(draft).unlink(missing_ok=True)
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise CommandError(f"Cannot back the database up to {target}: {cause}.") from None


def _check_target(database: Path, target: Path) -> None:
    if not target.exists():
        return
    if target.samefile(database) or Path(f"{target}-wal").exists():
        raise OSError("it is a database in use")
    if not target.is_file():
        raise OSError("it is not a file")
    with target.open("rb") as file:
        if file.read(len(_SQLITE_HEADER)) not in (b"", _SQLITE_HEADER):
            raise OSError("it exists, and is not an earlier backup")


def _write(database: Path, draft: str) -> None:
    with (
        closing(sqlite3.connect(database, timeout=DATABASE_WAIT_SECONDS)) as source,
        closing(sqlite3.connect(draft)) as copied,
    ):
        # All pages in one step: a copy in several starts again whenever someone writes.
        source.backup(copied, pages=-1)
        copied.execute("PRAGMA journal_mode = DELETE")
