"""Reads files of one row a response together, and gives their batches."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise

from dashboard.common.errors import Unreadable
from dashboard.common.limits import STUDENTS_A_BATCH
from dashboard.common.values import is_absent, shown
from dashboard.ingest.cleaning import Fields
from dashboard.transfer import column_names
from dashboard.transfer.choices import GROUP_BY, Doubted, Unclear, each_as
from dashboard.transfer.column_names import ID_FIELDS
from dashboard.transfer.duplicates.positions import Entry
from dashboard.transfer.files import File, Progress, run_note
from dashboard.transfer.tables import cells, checks, records
from dashboard.transfer.tables.batch_keys import BatchKeys
from dashboard.transfer.tables.cells import as_key
from dashboard.transfer.tables.layout_detection import FAN_OUT
from dashboard.transfer.tables.row_store import KEYS, Part, RowStore

_TASK = (*ID_FIELDS, "task_id", "prompt")
_PLACING = (*_TASK, "timestamp")
# Keys that are the value of one field.
_OWN_KEYS = (*ID_FIELDS, "task_id", "run", "timestamp", "response", "expected")
# The share of batches in which a column must vary to be each response's own answer, and the
# share of responses that must lack its text for it to be the right answer.
_VARYING, _LACKING = 0.05, 0.1
_WORD = re.compile(r"\w+")

_MERGED_CELLS = (*ID_FIELDS, "task_id", "prompt", "timestamp", "domain", "run", "step")
# What merged cells may add to the temporary file, beyond what full batches would.
_FILLED_CHARACTERS = 32 << 20


class RowGrouper:
    def __init__(self, files: list[File]) -> None:
        self.files = {file.number: file for file in files}
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self._rows = RowStore()
        self._first = files[0]
        self._fields = {name for file in files for name in file.layout.fields}
        self._fields |= self._first.choices.constants.keys()
        self._facts = set(column_names.PHASE_FACTS) - ({"answer"} - self._fields)
        # What the rows of a batch have in common, and fields that turn out to be something else.
        self._shared: list[str] = []
        self._renamed: dict[str, str] = {}
        self._doubtful_is = ""
        self._lacking = self._unplaced = 0
        self._sides: set[str] = set()

    def close(self) -> None:
        self._rows.close()

    def fill(self, progress: Progress) -> None:
        """Read every file, and decide what makes a batch. Raises Unclear if nothing does."""
        for file in self.files.values():
            try:
                for part in self._parts(file, progress):
                    self._rows.add(part, self._keys(part, file))
            except Unreadable as fault:
                file.fault = fault
        if not self._rows.length:
            return
        first = self._first
        found = BatchKeys(self._rows, self._fields, first.layout, first.choices)
        self._shared, self._renamed = found.keys, found.renamed
        self._rows.group(found.keys)
        if warning := checks.all_rows(found, first.layout, first.choices):
            first.warnings[checks.SAME] = warning
        if not (first.tool or first.choices.anyway):
            self._check_copies()
        self._settle_sides()
        self._describe(found.notes)
        self._settle_doubtful()
        for file in self.files.values():
            if file.fault:
                self._rows.drop_unsure(file.number)

    def batches(self, file: File, progress: Callable[[float], None]) -> Iterator[Entry]:
        run = file.run_name if "name" in self._shared else self._shared_run_name()
        given, total = 0, max(self._rows.rows_from(file.number), 1)
        for parts in self._rows.batches(file.number):
            for part in parts:
                self._rename(part)
            given += len(parts)
            progress(given / total)
            yield records.of_parts(parts, self.files, run, self._facts)

    def _parts(self, file: File, progress: Progress) -> Iterator[Part]:
        merged = _MergedCells()
        # Where other rows have a prompt, a time alone does not place a row.
        placing: tuple[str, ...] = _PLACING if self._fields.isdisjoint(_TASK) else _TASK
        placing += (GROUP_BY,)
        for row in file.rows(lambda share: progress("Reading", file.share_of_all(share))):
            parts = records.parts_of(row, file)
            if file.dialect.is_text and row.values:
                merged.fill(parts)
            for part in parts:
                if not part.error and all(map(is_absent, map(part.cells.get, placing))):
                    part.error = "the row has no prompt or id, so its batch is not known"
                yield part

    def _keys(self, part: Part, file: File) -> dict[str, int]:
        """A key that is left out counts as 0, as that of empty cells does."""
        row, layout = part.cells, file.layout
        keys = {name: _hash(row[name]) for name in _OWN_KEYS if name in row}
        sides = sorted(name for name in row if name.startswith("tag:") or name == "mode")
        self._sides.update(sides)
        # A tag that the user has chosen always parts batches.
        tags = [name for name in sides if name in file.choices.columns]
        prompt = _hash(row.get("prompt"), *map(row.get, layout.also_asked))
        domain = _hash(row.get("domain"), *map(row.get, tags))
        given_id = keys.pop("dashboard_id", 0) or keys.get("id")
        keys |= {
            "id": given_id or hash((prompt, domain, keys.get("timestamp", 0))),
            "task_id": keys.get("task_id") or prompt,
            "prompt": prompt,
            "domain": domain,
            "student": _hash(row.get("student") or row.get("model")),
            "name": hash(file.run_name),
            "chosen": _hash(*row.pop(GROUP_BY, ())),
            "side": _hash(*map(row.get, sides)),
        }
        if "step" in row:
            keys["step"] = _hash(cells.typed({"step": row["step"]})[0]["step"])
        for name in ("rivals", "unexplained", "other_texts", "of_the_task"):
            if given := [layout.cell(row, column) for column in getattr(layout, name)]:
                # Merged cells leave a task's own empty in all of its rows but the first.
                is_merged = name == "of_the_task" and any(map(is_absent, given))
                keys[name] = 0 if is_merged else _hash(*given)
        if layout.doubtful:
            keys["answer"] = _hash(row.get(layout.doubtful))
            self._lacking += _lacks(row.get("response"), row.get(layout.doubtful))
        if part.error and all(is_absent(row.get(name)) for name in _PLACING):
            # A row that cannot be placed must not be taken for a part of another such row.
            self._unplaced += 1
            place = hash((part.file, part.sheet, part.line))
            return dict.fromkeys(KEYS, place) | {"name": keys["name"]}
        return keys

    def _check_copies(self) -> None:
        """A tool may save its results twice, as in `samples.jsonl` and `samples_graded.json`."""
        alike, sums = defaultdict(list), self._rows.checksums("response")
        for file in sorted(self.files.values(), key=lambda file: file.source.stem):
            alike[file.source.folder, sums.get(file.number, file)].append(file.source)
        for one, other in (pair for sources in alike.values() for pair in pairwise(sources)):
            if other.stem.startswith(one.stem) and one.name != other.name:
                raise Doubted(
                    f"{shown(other.name)} has the very responses of {shown(one.name)}, "
                    "and would agree with them; import only one of the two"
                )

    def _describe(self, notes: list[str]) -> None:
        keys, renamed = self._shared, self._renamed
        batches = self._rows.count(*keys) - self._unplaced
        singles = self._rows.singles() - self._unplaced
        is_placed = self._first.tool or "chosen" in keys or not self._fields.isdisjoint(_TASK)
        if 1 < singles == batches and not is_placed:
            raise Unclear(
                "no two rows share their timestamp, so each would be a batch of one answer; "
                "add an id column that names each row's batch, or say which column holds the "
                "prompt",
                each_as("prompt", self._first.layout.other_texts),
            )
        shared = [renamed.get(key, key) for key in reversed(keys) if key in self._fields]
        shared += map(shown, self._first.layout.group_by)
        if "side" in keys:
            sides = (name for name in self._sides if name not in self._first.choices.constants)
            shared += sorted(name.removeprefix("tag:") for name in sides)
        if not self._first.tool:
            self.notes.append(f"Rows with the same {' and '.join(shared or ['id'])} make a batch.")
        self.notes += notes
        if "step" in self._fields and "run" not in {*self._fields, *renamed.values()}:
            runs = {file.run_name for file in self.files.values()}
            named = sorted(runs) if "name" in keys else [self._shared_run_name()]
            self.notes.append(run_note(named))
        advice = self._first.tool.FAN_OUT if self._first.tool else FAN_OUT
        if singles == batches > 0:
            self.warnings.append(
                f"There is no fan-out: each of the {batches:,} batches has one response, so their "
                f"diversity cannot be measured. To get one, {advice}."
            )
        elif singles:
            are = "has" if singles == 1 else "have"
            self.warnings.append(f"{singles:,} of the {batches:,} batches {are} only one response.")

    def _settle_sides(self) -> None:
        """What differs from student to student, as `mode` may, is theirs and no tag."""
        keys = self._shared
        if self._rows.count(*keys, "side") > self._rows.count(*keys):
            guessed = self._first.layout.fields.keys() - self._first.choices.columns.keys()
            for name in self._sides & guessed - {"mode"}:
                self._renamed[name] = "mode_column" if name == "tag:mode" else name[len("tag:") :]

    def _settle_doubtful(self) -> None:
        column = next((f.layout.doubtful for f in self.files.values() if f.layout.doubtful), "")
        if not column:
            return
        keys = self._shared
        batches = self._rows.count(*keys)
        varying = self._rows.count(*keys, "answer") - batches
        if varying > _VARYING * (batches - self._rows.singles()):
            self._doubtful_is, reason = "answer", "each response's own: it varies within batches"
            self._facts.add("answer")
        elif self._lacking >= _LACKING * self._rows.length:
            self._doubtful_is = "expected"
            reason = "the right answer: it is the same within a batch, and some responses lack it"
        if self._doubtful_is and self._doubtful_is not in self._fields:
            self.notes.append(f"The column {shown(column)} was taken for {reason}.")
            return
        self._doubtful_is = ""
        if "expected" not in self._fields:
            self.warnings.append(
                f"The column {shown(column)} may be the right answer or each response's own, so "
                f"it is not used until you say (--map expected={column} or --map answer={column})."
            )

    def _rename(self, part: Part) -> None:
        layout, renamed = self.files[part.file].layout, self._renamed
        if renamed:
            part.cells = {renamed.get(name, name): cell for name, cell in part.cells.items()}
        if self._doubtful_is and layout.doubtful in part.cells:
            part.cells[self._doubtful_is] = part.cells.pop(layout.doubtful)

    def _shared_run_name(self) -> str:
        differ = any(file.run_name != self._first.run_name for file in self.files.values())
        return (differ and self._first.source.folder.name) or self._first.run_name


def _hash(*values: object) -> int:
    keys = tuple(map(as_key, values))
    return hash(keys) if any(keys) else 0


def _lacks(response: object, answer: object) -> bool:
    if is_absent(response) or is_absent(answer):
        return False
    return _words(answer) not in _words(response)


def _words(value: object) -> str:
    return " ".join(["", *_WORD.findall(str(value).lower()), ""])


class _MergedCells:
    """Merged cells are saved in their first row only, so the rows below get their values."""

    def __init__(self) -> None:
        self._above: Fields = {}
        self._merged: set[str] = set()
        self._room = _FILLED_CHARACTERS

    def fill(self, parts: list[Part]) -> None:
        row, above = parts[0].cells, self._above
        own = {name: row[name] for name in _MERGED_CELLS if not is_absent(row.get(name))}
        differs = any(as_key(cell) != as_key(above.get(name)) for name, cell in own.items())
        if differs or not own.keys().isdisjoint(ID_FIELDS):
            # A run or a step may be merged over many tasks.
            self._above = {name: above[name] for name in self._merged & above.keys()} | own
        else:
            self._merged |= (above.keys() - own.keys()) & {"run", "step"}
        self._room += STUDENTS_A_BATCH * _characters(row) - _characters(self._above)
        if self._room < 0:
            raise Unreadable(
                f"the merged cells repeat more than {STUDENTS_A_BATCH} times the text of the rows"
            )
        for part in parts:
            part.cells |= self._above | own


def _characters(row: Fields) -> int:
    return sum(len(cell) for cell in row.values() if isinstance(cell, str))
