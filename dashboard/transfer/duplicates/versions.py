"""Tells a new version of an imported file from another file, by the batches that they share.

Every imported file leaves a hash of each batch. The batches of a new version take the ids that they
had before, so an unchanged one is a duplicate and a changed one replaces its earlier self.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from django.db.models import QuerySet

from dashboard.batches import canonical, identity, lookup, store
from dashboard.batches.models import Batch
from dashboard.batches.outcomes import Outcome
from dashboard.batches.records import Origin
from dashboard.common.db import insert_rows
from dashboard.common.errors import Code
from dashboard.common.limits import LABEL_CHARACTERS
from dashboard.ingest import pipeline, shapes
from dashboard.ingest.cleaning import Fields
from dashboard.ingest.items import Item
from dashboard.projects.models import Project
from dashboard.transfer.choices import NEW, UPDATE, WhichFile
from dashboard.transfer.duplicates.positions import Entry, steps
from dashboard.transfer.files import File
from dashboard.transfer.models import Import, ImportedBatch, ImportedFile, ReplacedBatch
from dashboard.transfer.tables.layout import Shape

# The share of its batches that a file keeps under the same name, if it was only mended.
_KEPT_BY_MENDING = 0.8
_PAIR = """
    INSERT INTO pairs SELECT now.number, earlier.rowid, ? FROM
    (SELECT number, {0} AS mark, row_number() OVER (PARTITION BY {0} ORDER BY number) AS nth
        FROM now WHERE number NOT IN (SELECT now FROM pairs)) AS now
    JOIN
    (SELECT rowid, {0} AS mark, row_number() OVER (PARTITION BY {0} ORDER BY number) AS nth
        FROM earlier WHERE rowid NOT IN (SELECT earlier FROM pairs)) AS earlier
    USING (mark, nth)
"""


class Version:
    """One file of an import, and the earlier file that it is a version of, if any."""

    def __init__(self, project: Project, file: File) -> None:
        self._project, self._file = project, file
        self._name = PurePath(file.source.name).name.encode(errors="replace").decode()
        self._name = self._name[-LABEL_CHARACTERS:]
        self._earlier: ImportedFile | None = None
        # What makes the ids of this file's batches its own, where another file has taken them.
        self._salt = ""
        self._conflicts = 0
        self._tables: sqlite3.Connection | None = None

    def close(self) -> None:
        if self._tables:
            self._tables.close()

    def settle(self, entries: Iterable[Entry]) -> None:
        """Go through the file once, and decide. Raises WhichFile where the user has to."""
        # SQLite keeps a database without a name in a file that it deletes by itself.
        self._tables = tables = sqlite3.connect("")
        tables.executescript("""
            CREATE TABLE now (number INTEGER PRIMARY KEY, digest, task, is_taken);
            CREATE TABLE earlier (number, digest, task, uid);
            CREATE TABLE pairs (now INTEGER PRIMARY KEY, earlier, is_changed);
        """)
        shared, ending = self._survey(tables, entries)
        again, files = self._file.choices.again, self._files()
        earlier = files.get(pk=max(shared, key=lambda pk: (shared[pk], pk))) if shared else None
        earlier = earlier or (files.filter(name=self._name).last() if again == UPDATE else None)
        if again != NEW and earlier and self._is_version_of(tables, earlier):
            self._earlier = earlier
            self._pair_changed(tables)
        elif self._conflicts and not again:
            raise WhichFile(f"{self._conflicts:,} of its ids are stored with other content")
        else:
            tables.execute("DELETE FROM pairs")
        if (shared or self._conflicts or again == NEW) and (self._earlier or again != UPDATE):
            self._salt = ending
        if not (self._earlier or self._conflicts):
            self.close()
            self._tables = None

    def identify(self, entry: Entry) -> None:
        """Give the entry the id that its batch had, or one that no other file's batch has."""
        if entry.error:
            return
        again, (uid, is_changed, is_taken) = self._file.choices.again, self._found(entry)
        is_apart = again == NEW or is_taken if entry.has_id else not entry.has_time
        if uid:
            entry.uid, entry.replaces = uid, is_changed
        elif self._salt and is_apart and self._is_marked(entry):
            entry.uid = identity.uid_in_file(self._salt, entry.position)
        else:
            entry.replaces = again == UPDATE and entry.has_id

    def remember(self, stored: Sequence[tuple[Entry, Outcome]], import_id: int) -> None:
        marked = [
            (entry, each.uid) for entry, each in stored if each.uid and self._is_marked(entry)
        ]
        if not marked:
            return
        with self._project.writing():
            if self._earlier is None or not self._files().filter(pk=self._earlier.pk).exists():
                self._earlier = ImportedFile(project=self._project)
            self._earlier.name = self._name
            self._earlier.save()
            marks = {
                uid: (self._earlier.pk, uid, import_id, entry.position, entry.digest, entry.task)
                for entry, uid in marked
            }
            insert_rows(
                ImportedBatch._meta.db_table,
                ("file_id", "uid", "import_id", "number", "digest", "task"),
                marks.values(),
                "ON CONFLICT (file_id, uid) DO UPDATE "
                "SET number = excluded.number, digest = excluded.digest, task = excluded.task",
            )

    def _files(self) -> QuerySet[ImportedFile]:
        return ImportedFile.objects.filter(project_id=self._project.pk).order_by("pk")

    def _is_marked(self, entry: Entry) -> bool:
        """A whole record with an id or a time has the identity that it has over HTTP."""
        if entry.error or entry.is_stored or self._file.dialect.is_export:
            return False
        return self._file.layout.shape is not Shape.RECORDS or not (entry.has_id or entry.has_time)

    def _survey(
        self, tables: sqlite3.Connection, entries: Iterable[Entry]
    ) -> tuple[Counter[int], str]:
        """Count the batches that each earlier file shares, and return that with this one's hash."""
        shared, ending = Counter[int](), ""
        ours = set(self._files().values_list("pk", flat=True))
        for step in steps(filter(self._is_marked, entries)):
            taken = self._taken([entry for entry in step if entry.has_id])
            self._conflicts += len(taken)
            rows = [
                (each.position, each.digest, each.task, each.position in taken) for each in step
            ]
            tables.executemany("INSERT INTO now VALUES (?, ?, ?, ?)", rows)
            alike = ImportedBatch.objects.filter(digest__in={entry.digest for entry in step})
            owners = alike.values_list("file", "digest").distinct()
            shared.update(file for file, _ in owners if file in ours)
            ending = step[-1].place
        return shared, ending

    def _taken(self, with_id: list[Entry]) -> set[int]:
        """Return the positions of those whose id names a stored batch with other content."""
        outcomes = pipeline.dry_run(self._project, with_id)
        pairs = zip(with_id, outcomes, strict=True)
        uids = {
            entry.position: identity.uid_of_source(record.source_id)
            for entry, outcome in pairs
            if outcome.code is Code.CONFLICT and (record := shapes.read(entry.value))
        }
        # Two rows of this file may also be in conflict, which only rejects the second.
        stored = lookup.by_uids(self._project, uids.values())
        return {position for position, uid in uids.items() if uid in stored}

    def _is_version_of(self, tables: sqlite3.Connection, earlier: ImportedFile) -> bool:
        marks = earlier.batches.values_list("number", "digest", "task", "uid").iterator()
        tables.executemany("INSERT INTO earlier VALUES (?, ?, ?, ?)", marks)
        tables.execute(_PAIR.format("digest"), [False])
        has, had, kept = (_count(tables, name) for name in ("now", "earlier", "pairs"))
        is_mended = earlier.name == self._name and kept >= _KEPT_BY_MENDING * had
        if kept in (had, has) or is_mended or self._file.choices.again == UPDATE:
            return True
        if 2 * kept > min(had, has):
            raise WhichFile(
                f"{kept:,} of its {has:,} batches are also in {earlier.name}, which was imported "
                f"earlier with {had:,}"
            )
        return False

    def _pair_changed(self, tables: sqlite3.Connection) -> None:
        # Where the prompt itself was mended, only its place still tells the batch.
        changed = sum(
            tables.execute(_PAIR.format(by), [True]).rowcount for by in ("task", "number")
        )
        gone = _count(tables, "earlier") - _count(tables, "pairs")
        if changed:
            self._file.notes.append(
                "This is a new version of a file that was imported earlier. "
                f"Changed batches take the place of the stored ones: {changed:,} of the duplicates."
            )
        if changed and gone:
            self._file.notes.append(f"Batches that it no longer has stay stored: {gone:,}.")

    def _found(self, entry: Entry) -> tuple[str, bool, bool]:
        """Return the id that the batch had, whether it has changed, and whether its id is taken."""
        sql = """SELECT uid, is_changed, is_taken FROM now LEFT JOIN pairs ON pairs.now = now.number
            LEFT JOIN earlier ON earlier.rowid = pairs.earlier WHERE now.number = ?"""
        row = self._tables and self._tables.execute(sql, [entry.position]).fetchone()
        return (row[0] or "", bool(row[1]), bool(row[2])) if row else ("", False, False)


def forget(project: Project, import_id: int) -> None:
    """After an undo, the files are as if they had never come."""
    marks = ImportedBatch.objects.filter(file__project=project, import_id=import_id)
    while some := list(marks.values_list("pk", flat=True)[: store.STEP]):
        with project.writing():
            ImportedBatch.objects.filter(pk__in=some).delete()
    with project.writing():
        ImportedFile.objects.filter(project=project, batches=None).delete()


def _count(tables: sqlite3.Connection, name: str) -> int:
    return int(tables.execute(f"SELECT count(*) FROM {name}").fetchone()[0])


def keep_replaced(project: Project, items: Sequence[Item], import_id: int) -> None:
    """Keep the batches that these items will replace, so that an undo brings them back."""
    uids = [each.uid for each in pipeline.dry_run(project, [i for i in items if i.replaces])]
    kept = ReplacedBatch.objects.filter(upload=import_id)
    files = ImportedFile.objects.filter(project=project)
    for uid, batch in lookup.by_uids(project, uids, related="content").items():
        # After a restart, the batch may be this import's own version already.
        if canonical.content_of(batch) and not kept.filter(uid=uid).exists():
            marks = ImportedBatch.objects.filter(file__in=files, uid=uid)
            with project.writing():
                kept.create(
                    upload_id=import_id,
                    uid=uid,
                    record=_as_sent(batch),
                    digest=batch.digest,
                    marks=list(marks.values_list("pk", "digest", "task")),
                )


def restore_replaced(job: Import) -> int:
    """Returns how many batches are as they were before the import."""
    project, count = job.project, 0
    while old := job.replaced.first():
        later = ReplacedBatch.objects.filter(upload__project=project, uid=old.uid, pk__gt=old.pk)
        with project.writing():
            if newer := later.first():
                # A later import's version stays, and undoing that now goes further back.
                newer.record, newer.digest, newer.marks = old.record, old.digest, old.marks
                newer.save()
            elif batch := lookup.by_uid(project, old.uid):
                item = Item(old.record, uid=old.uid, replaces=True)
                pipeline.ingest(project, [item], Origin(job.pk, is_quiet=True))
                Batch.objects.filter(pk=batch.pk).update(digest=old.digest)
                for pk, digest, task in old.marks:
                    ImportedBatch.objects.filter(pk=pk).update(digest=digest, task=task)
                count += 1
            old.delete()
    return count


def _as_sent(batch: Batch) -> Fields:
    """Leave out what we worked out, which would otherwise count as the sender's word."""
    ours = {
        "vendi_score": batch.is_score_ours,
        "collapsed": batch.is_collapsed_ours,
        "timestamp": not batch.has_own_time,
    }
    return {key: value for key, value in canonical.run_record(batch).items() if not ours.get(key)}
