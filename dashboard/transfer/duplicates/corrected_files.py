"""Lets a corrected file add only what was corrected.

Correcting a record changes the place of every record after it. So a file with rejections leaves a
fingerprint, the places of its records, and the records of its next version take those places again.
"""

import struct
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import islice

from dashboard.common.db import write_transaction
from dashboard.projects.models import Project
from dashboard.transfer.duplicates.positions import Entry
from dashboard.transfer.models import FileFingerprint

MOST_RECORDS = 200_000
# A corrected file has one of the fingerprint's records among this many of its first.
_FIRST_RECORDS = 500
# The start of a record's digest, and its place.
_MARK = struct.Struct("8s32s")


class CorrectedFile:
    """One file's entries, with the places that they had in the file that it corrects, if any."""

    def __init__(self, project: Project, read: Callable[[], Iterator[Entry]]) -> None:
        self._project, self._read = project, read
        self._marks = bytearray()
        self._earlier: FileFingerprint | None = None

    def entries(self) -> Iterator[Entry]:
        self._earlier = self._find_earlier()
        places: defaultdict[bytes, list[bytes]] = defaultdict(list)
        for digest, place in reversed(_marks_of(self._earlier) if self._earlier else []):
            places[digest].append(place)
        for entry in self._read():
            item, earlier = entry.item, places.get(entry.digest[:8])
            if earlier and item.place:
                item.place = f"file {earlier.pop().hex()}"
            if len(self._marks) < MOST_RECORDS * _MARK.size:
                place = bytes.fromhex(item.place.removeprefix("file "))
                self._marks += _MARK.pack(entry.digest, place)
            yield entry

    def save_fingerprint(self, rejected: int) -> None:
        """Call it when all entries have been read. It replaces that of an earlier version."""
        if len(self._marks) > _MARK.size:
            fingerprint = self._earlier or FileFingerprint(project=self._project)
            fingerprint.marks, fingerprint.rejected = bytes(self._marks), rejected
            with write_transaction():
                fingerprint.save()

    def _find_earlier(self) -> FileFingerprint | None:
        fingerprints = FileFingerprint.objects.filter(project_id=self._project.pk).order_by("-pk")
        ids = list(fingerprints.values_list("pk", flat=True))
        first = {entry.digest[:8] for entry in islice(self._read(), _FIRST_RECORDS)} if ids else ()
        for fingerprint in (each for pk in ids for each in fingerprints.filter(pk=pk)):
            had = Counter(digest for digest, _ in _marks_of(fingerprint))
            if had.keys().isdisjoint(first):
                continue
            digests = (entry.digest[:8] for entry in islice(self._read(), 2 * MOST_RECORDS))
            gone = (had - Counter(digest for digest in digests if digest in had)).total()
            # Correcting a row may also change the batch that the row belongs to.
            if (
                gone <= 2 * fingerprint.rejected
                and had.total() - gone > gone - fingerprint.rejected
            ):
                return fingerprint
        return None


def _marks_of(fingerprint: FileFingerprint) -> list[tuple[bytes, bytes]]:
    return list(_MARK.iter_unpack(fingerprint.marks))
