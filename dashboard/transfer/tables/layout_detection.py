"""Works out a table's layout from the names of its columns, its first rows and the user's word."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from dashboard.batches.records import MODES
from dashboard.common.errors import BadValue
from dashboard.common.values import is_absent, shown
from dashboard.ingest import shapes
from dashboard.ingest.cleaning import Fields, names_in
from dashboard.transfer import column_names
from dashboard.transfer.choices import SEVERAL, WHOLE, Choices
from dashboard.transfer.questions import Unclear
from dashboard.transfer.rows import dig
from dashboard.transfer.tables import list_cells, student_columns
from dashboard.transfer.tables.layout import Layout, Shape

_MEASURES = ("phase_responses", "phases", "vendi_score")
# Datasets give these names to the right answer, and scripts to what they took from a response.
_DOUBTFUL = ("answer", "final_answer", "solution")
_COLUMNS_NAMED = 12
FAN_OUT = "sample each prompt several times, or import the files of several models together"


def are_records(sample: list[Fields], choices: Choices) -> bool:
    """Tell run records in JSON from the rows of a table."""
    if choices.named:
        return False
    keys = {name for row in sample for name in names_in(row)}
    if not sample or not keys.isdisjoint(_MEASURES):
        return True
    # A harness's results that are no fan-outs are records too, and are skipped as such.
    if keys >= {"status", "agent", "domain"}:
        return True
    has_prompt = any(map(column_names.is_prompt, keys))
    if has_prompt and keys.isdisjoint(["choices", "candidates", "choice"]):
        return False
    for row in sample:
        with suppress(BadValue):
            return shapes.read(row) is not None or not has_prompt
    return False


def columns_of(sample: list[Fields]) -> list[str]:
    return list(dict.fromkeys(column for row in sample for column in row))


def find(wanted: str, sample: list[Fields]) -> str | None:
    """Return the column or the path that the user means, if the file has it."""
    columns = columns_of(sample)
    if wanted in columns or any(dig(row, wanted) is not None for row in sample):
        return wanted
    return next(iter(column_names.among(columns, [wanted])), None)


def layout_of(sample: list[Fields], choices: Choices, *, is_sheet: bool) -> Layout:
    """Raises Unclear where the responses, or what tells the tasks apart, cannot be found."""
    return _Detector(sample, choices, is_sheet).layout()


def layout_of_tool(sample: list[Fields], choices: Choices) -> Layout:
    """A tool's rows have our names already."""
    filled = [column for column in columns_of(sample) if not _is_blank(column, sample)]
    own = {column: column for column in (*filled, "response") if column in column_names.FIELDS}
    chosen = choices.columns | ({"response": choices.responses[0]} if choices.responses else {})
    fields = {name: path for name, path in (own | chosen).items() if path}
    return Layout(Shape.RESPONSES, fields, chosen.keys() - fields.keys(), is_open=True)


class _Detector:
    def __init__(self, sample: list[Fields], choices: Choices, is_sheet: bool) -> None:
        self.sample, self.choices, self.is_sheet = sample, choices, is_sheet
        self.columns = columns_of(sample)
        # What the user has named and this file lacks may be meant for another file.
        chosen = {name: find(column, sample) for name, column in choices.columns.items() if column}
        self.responses = [c for c in (find(each, sample) for each in choices.responses) if c]
        self.found = Layout(Shape.RESPONSES, {name: c for name, c in chosen.items() if c})
        self.found.refused = {name for name, column in choices.columns.items() if not column}

    def layout(self) -> Layout:
        found = self.found
        self._take_own(column_names.FIELDS - {"response", "answer", *column_names.PHASE_FACTS})
        self._take_usual(["id", "student", "model", "prompt", "task_id", "expected", "step", "run"])
        self._take_usual(["domain", "timestamp"])
        self._find_responses()
        if found.shape is not Shape.BATCHES:
            for name in set(self._namesakes()) - self.choices.columns.keys():
                found.fields.pop(name, None)
                found.refused.add(name)
        if found.shape in (Shape.RESPONSES, Shape.LISTS):
            self._take_usual(name for name in column_names.PHASE_FACTS if name != "answer")
        self._find_answers()
        found.also_asked = [column for column in self._free() if column_names.is_prompt(column)]
        if found.is_grouped:
            self._check_tasks()
        else:
            self._check_ids()
            self._check_fan_out()
        order = {column: at for at, column in enumerate(self.columns)}
        found.fields = dict(sorted(found.fields.items(), key=lambda f: order.get(f[1], len(order))))
        return found

    def _namesakes(self) -> Iterator[str]:
        """Name our fields that this table has a column for, but uses for something else."""
        if any(str(cell).strip().lower() not in MODES for cell in self._cells("mode")):
            yield "mode"
        traces = [str(cell) for cell in self._cells("trace_id")]
        if len(set(traces)) == len(traces) > 1:
            yield "trace_id"

    def _free(self) -> list[str]:
        taken = {*self.found.fields.values(), *self.responses}
        taken |= {path for student in self.found.students for path in student.fields.values()}
        return [column for column in self.columns if column not in taken]

    def _take(self, name: str, usual: Iterable[str]) -> None:
        if name not in self.found.fields and name not in self.found.refused:
            paths = [path for path in usual if "." in path and find(path, self.sample)]
            for column in [*column_names.among(self._free(), usual), *paths][:1]:
                self.found.fields[name] = column

    def _take_own(self, fields: Iterable[str]) -> None:
        for name in fields:
            self._take(name, [name])

    def _take_usual(self, fields: Iterable[str]) -> None:
        for name in fields:
            self._take(name, column_names.usual(name))

    def _find_responses(self) -> None:
        found, free = self.found, self._free()
        named = column_names.among(
            free, [*column_names.RESPONSE_LISTS[:1], *column_names.usual("response")]
        )
        named += column_names.among(free, column_names.RESPONSE_LISTS)
        if not self.responses and self._is_a_row_a_batch(named):
            found.shape = Shape.BATCHES
            self._take("response", ["response", "selected_response"])
            self._take("phase_responses", column_names.RESPONSE_LISTS)
            return
        candidates = self.responses or named[:1] or self._unusual_responses(free)
        if len(candidates) > 1:
            found.shape = Shape.COLUMNS
            found.students = student_columns.of_columns(candidates, self._free())
            self._note_left_out()
        else:
            found.fields["response"] = candidates[0]
            found.shape = Shape.LISTS if self._holds_lists(candidates[0]) else Shape.RESPONSES

    def _is_a_row_a_batch(self, named: list[str]) -> bool:
        fields = self.found.fields
        if column_names.has_numbered_responses(self.columns) or fields.keys() & _MEASURES[:2]:
            return True
        if self.is_sheet and column_names.among(named, ["responses"]):
            # Its lists are taken apart only where other columns say more of each response.
            usual = [
                name for fact in ("model", "correct", "reward") for name in column_names.usual(fact)
            ]
            says_more = column_names.among(self.columns, [*usual, "models"])
            is_whole = "response" in named or fields.keys() & {"students", "vendi_score"}
            return bool(is_whole or not says_more)
        return "vendi_score" in fields and not (named and "student" in fields)

    def _unusual_responses(self, free: list[str]) -> list[str]:
        last_resorts = column_names.among(free, column_names.LAST_RESORTS)[:1]
        has_names = not self.found.fields.keys().isdisjoint(["student", "model"])
        has_task = not self.found.fields.keys().isdisjoint(["prompt", "task_id", "id"])
        columns = student_columns.likely(
            free, self.sample, are_sure=has_names or bool(last_resorts)
        )
        if has_task and len(columns) > 1:
            return columns
        if last_resorts:
            return last_resorts
        asked = [
            list_cells.structure(cell) for cell in self._cells(self.found.fields.get("prompt", ""))
        ]
        if asked and all(
            list_cells.are_messages(m) and m[-1]["role"] == "assistant" for m in asked
        ):
            return [self.found.fields["prompt"]]
        guess = max(free or ["COLUMN"], key=lambda column: len(str(self._cells(column))))
        raise Unclear(
            f"no column is known to hold the responses, among {self._listed()}. Say which does, "
            f"or name one for each student (--map {_quoted('response', guess)})"
        )

    def _note_left_out(self) -> None:
        left_out = [] if self.responses else student_columns.possible(self._free(), self.sample)
        if left_out:
            self.found.notes.append(
                f"Not taken for students, as they do not look like models: "
                f"{', '.join(map(shown, left_out))} (--map response=COLUMN for each student)."
            )

    def _holds_lists(self, column: str) -> bool:
        if self.choices.splits_lists is not None:
            return self.choices.splits_lists
        cells = self._cells(column)
        is_plural = bool(
            column_names.among([column.rpartition(".")[2]], column_names.RESPONSE_LISTS)
        )
        listed = sum(list_cells.is_list_of_responses(cell) for cell in cells)
        if is_plural and (listed or any(map(list_cells.is_by_student, cells))):
            return True
        if not listed:
            return False
        parts = ("id", "task_id", "prompt", "run", "step")
        keys = [path for name, path in self.found.fields.items() if name in parts]
        tasks = {str([dig(row, key) for key in keys]) for row in self.sample}
        splits = 2 * listed >= len(cells) and (len(tasks) == len(self.sample) or not keys)
        reading, other = ("that many responses", WHOLE) if splits else ("one response", SEVERAL)
        self.found.notes.append(
            f"A list in {shown(column)} was read as {reading} "
            f"(--map {_quoted(other, column)} for the other reading)."
        )
        return splits

    def _find_answers(self) -> None:
        found = self.found
        self._take(
            "answer", [name for name in column_names.usual("answer") if name not in _DOUBTFUL]
        )
        doubtful = column_names.among(self._free(), _DOUBTFUL)[:1]
        if not doubtful or self.found.refused & {"answer", "expected"}:
            return
        if found.shape is Shape.RESPONSES:
            found.doubtful = doubtful[0]
        else:
            # One value for all the responses of a row cannot be each one's own.
            are_lists = any(map(list_cells.is_list_of_responses, self._cells(doubtful[0])))
            self._take(
                "answer" if are_lists and found.shape is Shape.LISTS else "expected", doubtful
            )

    def _check_tasks(self) -> None:
        keys = {"dashboard_id", "id", "task_id", "prompt", "timestamp"}
        if keys.isdisjoint([*self.found.fields, *self.choices.constants]):
            guess = next(iter(student_columns.possible(self._free(), self.sample)), "COLUMN")
            raise Unclear(
                "with one row a response, a prompt or an id column must tell the batches apart. "
                f"Say which of {self._listed()} does (--map {_quoted('prompt', guess)})"
            )

    def _check_ids(self) -> None:
        """Where a row is a batch, an id that repeats or only counts the rows names no batch."""
        fields = self.found.fields
        if "id" not in fields or "id" in self.choices.columns:
            return
        ids = [str(cell).strip() for cell in self._cells(fields["id"])]
        is_record = self.found.shape is Shape.BATCHES
        column, repeats = fields["id"], len(set(ids)) < len(ids)
        if repeats and column_names.letters(column) == "runid":
            fields.setdefault("run", fields.pop("id"))
        elif repeats and "step" in fields:
            fields.setdefault("task_id", fields.pop("id"))
        elif "prompt" in fields and not is_record and all(map(str.isdigit, ids)):
            del fields["id"]

    def _check_fan_out(self) -> None:
        if self.found.shape is Shape.LISTS:
            cells = map(list_cells.structure, self._cells(self.found.fields["response"]))
            if all(isinstance(cell, list) and len(cell) < 2 for cell in cells):
                self.found.notes.append(
                    "There is no fan-out: the first rows have one response each, so their "
                    f"diversity cannot be measured. To get one, {FAN_OUT}."
                )

    def _cells(self, column: str) -> list[Any]:
        return [cell for cell in (dig(row, column) for row in self.sample) if not is_absent(cell)]

    def _listed(self) -> str:
        more = len(self.columns) - _COLUMNS_NAMED
        listed = ", ".join(map(shown, self.columns[:_COLUMNS_NAMED]))
        return f"{listed} and {more} more" if more > 0 else listed


def _is_blank(column: str, sample: list[Fields]) -> bool:
    return all(is_absent(row.get(column)) for row in sample)


def _quoted(name: str, column: str) -> str:
    return shlex.quote(f"{name}={column}")
