"""Clears the last traces of deleted texts from SQLite's files.

`secure_delete` zeroes the rows themselves. Their words stay in the search index until it is
merged into one piece, and old pages stay in the write-ahead log until it is cut. And where
SQLite has moved a row, a copy can stay in the unused part of a page until the file is rebuilt.
"""

from dashboard.batches import search
from dashboard.common.db import is_sqlite, query, write_transaction
from dashboard.common.limits import DATABASE_WAIT_SECONDS
from dashboard.projects.models import Project

PAGES_A_STEP = 200
# In SQLite 3.40 each whole merge adds a level to the index, two bytes in its structure record,
# and at 2,000 levels the index cannot be read. So it is built afresh at about half of that.
LARGEST_STRUCTURE_BYTES = 2_000
# Other writes wait for the whole of a rebuild, which takes under a second up to this size.
LARGEST_REBUILT_BYTES = 32 << 20


def request(project: Project) -> None:
    """Note that texts were deleted. The caller holds the project."""
    if is_sqlite():
        Project.objects.filter(pk=project.pk).update(scrub=Project.Scrub.DUE)


def request_for_log(project_id: int) -> None:
    """Note that texts were deleted which no search could find, so the index is left alone."""
    if is_sqlite():
        project = Project.objects.filter(pk=project_id).exclude(scrub=Project.Scrub.DUE)
        project.update(scrub=Project.Scrub.LOG_DUE)


def advance() -> bool:
    """Do one step, and return whether there was one to do."""
    if not Project.objects.exclude(scrub=Project.Scrub.DONE).exists():
        return False
    running = Project.objects.filter(scrub=Project.Scrub.RUNNING)
    if is_sqlite():
        with write_transaction():
            due = Project.objects.filter(scrub=Project.Scrub.DUE)
            if due.update(scrub=Project.Scrub.RUNNING):
                _start()
                return True
            Project.objects.filter(scrub=Project.Scrub.LOG_DUE).update(scrub=Project.Scrub.RUNNING)
            if _merge(PAGES_A_STEP):
                return True
        if not _clear_files():
            return False
    with write_transaction():
        (running if is_sqlite() else Project.objects).update(scrub=Project.Scrub.DONE)
    return True


def _start() -> None:
    structure = query("SELECT length(block) FROM batches_search_data WHERE id = 10")[0][0]
    if structure < LARGEST_STRUCTURE_BYTES:
        _merge(-PAGES_A_STEP)  # A negative count starts a merge of the whole index.
    else:
        query("INSERT INTO batches_search (batches_search) VALUES ('delete-all')")
        search.queue_all()


def _merge(pages: int) -> bool:
    """Return whether there was anything to merge, which FTS5 shows by two changes or more."""
    before: int = query("SELECT total_changes()")[0][0]
    query("INSERT INTO batches_search (batches_search, rank) VALUES ('merge', %s)", [pages])
    after: int = query("SELECT total_changes()")[0][0]
    return after - before >= 2


def _clear_files() -> bool:
    # While a reader holds the log, each rebuild would only add the whole database to it.
    if not _cut_log():
        return False
    pages = query("PRAGMA page_count")[0][0] - query("PRAGMA freelist_count")[0][0]
    if pages * query("PRAGMA page_size")[0][0] > LARGEST_REBUILT_BYTES:
        return True
    query("VACUUM")
    return _cut_log()


def _cut_log() -> bool:
    # Writers wait while this waits for readers, so it gives up soon and is tried again later.
    query("PRAGMA busy_timeout = 250")
    try:
        return not query("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]
    finally:
        query(f"PRAGMA busy_timeout = {DATABASE_WAIT_SECONDS * 1000}")
