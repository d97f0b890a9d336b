"""Consistent copies of the SQLite database, taken while others write to it."""

import logging
import os
import re
import sqlite3
import tempfile
import time
from contextlib import closing, suppress
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError

from dashboard.common.limits import DATABASE_WAIT_SECONDS

logger = logging.getLogger(__name__)

# Time enough to go back after a bad upgrade. Retention and deletion do not reach a copy's texts.
UPGRADE_COPY_KEPT = timedelta(days=7)
_UPGRADE_COPY = re.compile(r"before-upgrade-\d+\.sqlite3")
_SQLITE_HEADER = b"SQLite format 3\0"


def keep_before_upgrade(database: Path, state: int) -> None:
    # Named by its state, so that a start that fails again and again makes one copy.
    target = settings.DATA_DIR / f"before-upgrade-{state}.sqlite3"
    for abandoned in settings.DATA_DIR.glob("before-upgrade-*.partial*"):
        abandoned.unlink()
    logger.info("Copying the database to %s, to be kept %d days.", target, UPGRADE_COPY_KEPT.days)
    copy(database, target)


def delete_expired() -> bool:
    """The worker's step. It deletes only the copies that upgrades made, never a user's backup."""
    made_before = time.time() - UPGRADE_COPY_KEPT.total_seconds()
    for file in settings.DATA_DIR.glob("before-upgrade-*"):
        with suppress(FileNotFoundError):  # Another worker got there first.
            if _UPGRADE_COPY.fullmatch(file.name) and file.stat().st_mtime < made_before:
                file.unlink()
                logger.info("Deleted %s, the copy from before an upgrade.", file)
    return False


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
