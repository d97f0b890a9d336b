"""Reads the files of one import together, and says how it read them."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import accumulate
from operator import attrgetter
from typing import NamedTuple, Self

from dashboard.batches.identity import hash64
from dashboard.common.errors import BadValue, Unreadable
from dashboard.common.limits import LABEL_CHARACTERS
from dashboard.common.values import shown, storable
from dashboard.ingest.items import Malformed
from dashboard.transfer.choices import Choices, Doubted, Question, Unclear, WhichFile
from dashboard.transfer.duplicates.positions import Entry, Positions
from dashboard.transfer.files import File, Progress
from dashboard.transfer.sources import Source, natural_order
from dashboard.transfer.tables import records
from dashboard.transfer.tables.grouping import RowGrouper
from dashboard.transfer.tables.layout import Shape
from dashboard.transfer.tools.base import Together


class Note(NamedTuple):
    # The files that it is about.
    subject: str
    text: str
    is_warning: bool


class Reading(ExitStack):
    """Enter it, and then take the entries of each of its `files`."""

    def __init__(
        self,
        sources: Sequence[Source],
        choices: Choices,
        progress: Progress = lambda stage, share: None,
        most_rows: int | None = None,
    ) -> None:
        """Raises BadValue if the user has named a column that no file has."""
        super().__init__()
        self.progress = progress
        self.files = []
        together = Together(sources, choices)
        for number, source in enumerate(sources):
            self.files.append(File(number, source, choices, together, most_rows))
            progress("Opening", number / len(sources))
        self._left_out = _beside_logs(self.files)
        self.files = [file for file in self.files if file not in self._left_out]
        _check_columns(self.files, choices)
        _label(self.files)
        _join_lists(self.files)
        self._groupers: dict[int, RowGrouper] = {}
        kinds = defaultdict(list)
        for file in self.files:
            if file.is_readable and file.layout.is_grouped:
                kinds[_kind(file)].append(file)
        # In the order of their names, so that the order in which they were given changes no batch.
        self._kinds = [sorted(files, key=_by_name) for files in kinds.values()]
        for files in self._kinds:
            for slot, file in zip(sorted(map(self.files.index, files)), files, strict=True):
                self.files[slot] = file
        _spread(self.files)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            for files in self._kinds:
                grouper = stack.enter_context(closing(RowGrouper(files)))
                try:
                    grouper.fill(self.progress)
                    self._groupers |= dict.fromkeys(grouper.files, grouper)
                except (Unreadable, sqlite3.OperationalError) as error:
                    for file in files:
                        file.fault, file.is_readable = _unreadable(error), False
            self.push(stack.pop_all())
        return self

    def entries(self, file: File, stage: str = "Storing") -> Iterator[Entry]:
        """Whatever is wrong with a row or with the file comes out as an entry with an error."""
        positions, entry = Positions(), None
        try:
            for entry in self._records(file, stage) if file.is_readable else ():
                yield positions.placed(entry)
        except (Unreadable, sqlite3.OperationalError) as error:
            file.fault = _unreadable(error)
        if file.fault:
            kept = "; the records up to this line were read, and none after" if entry else ""
            line = max(file.last_line if file.is_readable else 0, 1)
            fault = Malformed(f"{file.fault}{kept}")
            yield positions.placed(Entry(error=fault, line=line, file=file.number))

    @property
    def asking(self) -> list[File]:
        """The files about which the user has to say more."""
        return [file for file in self.files if isinstance(file.fault, Question)]

    @property
    def columns_hash(self) -> int:
        return hash64(ascii(sorted({column for file in self.files for column in file.columns})))

    @property
    def can_update(self) -> bool:
        return all(f.fault.can_update for f in self.files if isinstance(f.fault, WhichFile))

    @property
    def is_doubted(self) -> bool:
        return any(isinstance(file.fault, Doubted) for file in self.files)

    @property
    def has_guessed(self) -> bool:
        """Whether there is more to say than that the files hold whole records."""
        is_plain = (Shape.RECORDS, Shape.BATCHES)
        return any(f.layout.shape not in is_plain or f.notes or f.warnings for f in self.files)

    @property
    def notes(self) -> list[Note]:
        about: defaultdict[tuple[str, bool], list[str]] = defaultdict(list)
        for file in self.files:
            grouper = self._groupers.get(file.number)
            notes = [file.described(), *file.notes, *(grouper.notes if grouper else ())]
            warnings = [*file.warnings.values(), *(grouper.warnings if grouper else ())]
            for text in [*notes, *warnings] if file.is_readable else ():
                about[text, text in warnings].append(storable(file.source.name))
        for file in self._left_out:
            about["Left out, since no responses were found.", True] += [storable(file.source.name)]
        return [Note(listed(files), text, is_bad) for (text, is_bad), files in about.items()]

    def _records(self, file: File, stage: str) -> Iterator[Entry]:
        def progress(share: float) -> None:
            self.progress(stage, file.share_of_all(share))

        if grouper := self._groupers.get(file.number):
            return grouper.batches(file, progress)
        return (records.of_row(row, file) for row in file.rows(progress))


def listed(names: Sequence[str]) -> str:
    return " and ".join(names) if len(names) < 3 else f"{names[0]} and {len(names) - 1:,} more"


def without_flags(text: str) -> str:
    """A message may end in the flags that would change the reading, which a page has no use for."""
    return re.sub(r" \(--(map|set|encoding|group-by) .*\)(?=\.?$)", "", text)


def _check_columns(files: list[File], choices: Choices) -> None:
    paths = [*dict.fromkeys(path for file in files for path in file.paths)]
    for column in choices.named if paths else ():
        if not any(column in file.chosen for file in files):
            there_are = ", ".join(map(shown, paths[:20]))
            raise BadValue("--map", f"there is no column {shown(column)}, only {there_are}")


def _beside_logs(files: list[File]) -> list[File]:
    """A tool keeps its settings and its totals in the folder of its logs."""
    unknown = (f for f in files if isinstance(f.fault, Unclear) and not f.tool)
    has_logs = any(file.tool for file in files)
    return [file for file in unknown if has_logs and file.source.name.endswith(".json")]


def _kind(file: File) -> tuple[object, ...]:
    """Rows can only be in one batch if the same things tell their batches apart."""
    fields = file.layout.fields
    task = next((name for name in ("prompt", "task_id", "id") if name in fields), "")
    return file.tool, "" if file.tool else task, "step" in fields


def _by_name(file: File) -> str:
    return natural_order(str(file.source.folder / file.source.stem))


def _label(files: list[File]) -> None:
    """Where there is a folder for each model or run, files and folders may have the same name."""
    labels, runs = _apart(files, attrgetter("label")), _apart(files, attrgetter("run_name"))
    for file, label, run_name in zip(files, labels, runs, strict=True):
        file.label, file.run_name = label, run_name


def _apart(files: list[File], name_of: Callable[[File], str]) -> list[str]:
    """Put before each name the nearest folder that tells it from its namesakes."""
    folders: defaultdict[str, set[tuple[str, ...]]] = defaultdict(set)
    for file in files:
        folders[name_of(file)].add(file.source.folder.parts[::-1])
    names = []
    for file in files:
        name, own = name_of(file), file.source.folder.parts[::-1]
        alike = folders[name]
        telling = [
            part for at, part in enumerate(own) if any(f[at : at + 1] != (part,) for f in alike)
        ]
        depths = range(1, len(own) + 1)
        depth = next((n for n in depths if sum(f[:n] == own[:n] for f in alike) == 1), len(own))
        shown_folders = [part for part in own[:depth] if part in telling]
        names.append("/".join([*reversed(shown_folders), name])[-LABEL_CHARACTERS:])
    return names


def _join_lists(files: list[File]) -> None:
    """Several files whose rows hold lists are each one student's, as files of single rows are."""
    tables = [f for f in files if f.layout.shape in (Shape.LISTS, Shape.RESPONSES) and not f.tool]
    for file in tables if len(tables) > 1 else ():
        file.layout.is_joined = file.layout.has_task and "step" not in file.layout.fields


def _spread(files: list[File]) -> None:
    ends = list(accumulate(max(file.source.size, 1) for file in files))
    for file, start, end in zip(files, [0, *ends], ends, strict=False):
        file.span = (start / ends[-1], end / ends[-1])


def _unreadable(error: Exception) -> Unreadable:
    if isinstance(error, Unreadable):
        return error
    return Unreadable(f"the rows cannot be grouped in a temporary file: {error}")
