"""Works out a table's layout from the names of its columns, its first rows and the user's word."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from dashboard.batches.records import MODES
from dashboard.common.errors import BadValue
from dashboard.common.values import shown
from dashboard.ingest import shapes
from dashboard.ingest.cleaning import Fields, names_in
from dashboard.transfer import column_names
from dashboard.transfer.choices import SEVERAL, WHOLE, Answer, Choices, Doubted, Unclear, each_as
from dashboard.transfer.column_names import RESPONSE_LISTS, among, usual
from dashboard.transfer.rows import dig
from dashboard.transfer.tables import checks, contents, list_cells, student_columns
from dashboard.transfer.tables.cells import is_grade, is_verdict, read_grade
from dashboard.transfer.tables.contents import Contents, Kind
from dashboard.transfer.tables.layout import Layout, Shape

_MEASURES = ("phase_responses", "phases", "vendi_score")
# Datasets give these names to the right answer, and scripts to what they took from a response.
_DOUBTFUL = ("answer", "final_answer", "solution")
_MOST_SIDES = 20
_ONE_VALUE = ("id", "task_id", "run", "step", "domain", "student", "model", "reward")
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


def layout_of(seen: Contents, choices: Choices, *, is_sheet: bool, is_alone: bool) -> Layout:
    """Raises Unclear where the responses, or what tells the tasks apart, cannot be found."""
    return _Detector(seen, choices, is_sheet, is_alone).layout()


def layout_of_tool(sample: list[Fields], choices: Choices) -> Layout:
    """A tool's rows have our names already."""
    seen = Contents(sample)
    filled = [column for column in seen.columns if seen.cells(column)]
    own = {column: column for column in (*filled, "response") if column in column_names.FIELDS}
    chosen = choices.columns | ({"response": choices.responses[0]} if choices.responses else {})
    fields = {name: path for name, path in (own | chosen).items() if path}
    return Layout(
        Shape.RESPONSES,
        fields,
        chosen.keys() - fields.keys(),
        is_from_tool=True,
        group_by=choices.group_by,
    )


class _Detector:
    def __init__(self, seen: Contents, choices: Choices, is_sheet: bool, is_alone: bool) -> None:
        self.seen, self.choices, self.is_sheet, self.is_alone = seen, choices, is_sheet, is_alone
        # What the user has named and this file lacks may be meant for another file.
        chosen = {name: seen.find(column) for name, column in choices.columns.items() if column}
        self.responses = list(filter(None, map(seen.find, choices.responses)))
        self.found = Layout(Shape.RESPONSES, {name: c for name, c in chosen.items() if c})
        self.found.refused = {name for name, column in choices.columns.items() if not column}
        self.found.group_by = list(filter(None, map(seen.find, choices.group_by)))

    def layout(self) -> Layout:
        found = self.found
        for name in column_names.FIELDS - {"response", *column_names.PHASE_FACTS}:
            self._take(name, [name])
        self._take_usual(["id", "student", "model", "prompt", "task_id", "expected", "step", "run"])
        self._take_usual(["domain", "timestamp"])
        self._find_responses()
        if found.shape is not Shape.BATCHES:
            for name in set(self._namesakes()) - self.choices.columns.keys():
                found.fields.pop(name, None)
                found.refused.add(name)
            for name in column_names.SIDES:
                self._take_tag(name, among(self._free(), [name]))
            for column in found.group_by:
                self._take_tag(column, [column] * (column in found.unused(self.seen.paths)))
        if found.shape in (Shape.RESPONSES, Shape.LISTS):
            self._find_grades()
            self._take_usual(set(column_names.PHASE_FACTS) - {"answer", "correct"})
        self._find_answers()
        found.also_asked = [column for column in self._free() if column_names.is_prompt(column)]
        checks.first_rows(found, self.seen, self.choices)
        if not found.is_grouped:
            self._drop_false_id()
        order = {column: at for at, column in enumerate(self.seen.columns)}
        found.fields = dict(sorted(found.fields.items(), key=lambda f: order.get(f[1], len(order))))
        return found

    def _namesakes(self) -> Iterator[str]:
        """Name our fields that this table has a column for, but uses for something else."""
        if any(str(cell).strip().lower() not in MODES for cell in self.seen.cells("mode")):
            yield "mode"
        traces = list(map(str, self._cells_of("trace_id")))
        if len(set(traces)) == len(traces) > 1:
            yield "trace_id"

    def _free(self) -> list[str]:
        return [each for each in self.found.unused(self.seen.columns) if each not in self.responses]

    def _take(self, name: str, names: Iterable[str]) -> None:
        if name not in self.found.fields and name not in self.found.refused:
            paths = [path for path in names if "." in path and self.seen.find(path)]
            columns = [*among(self._free(), names), *paths]
            for column in [each for each in columns if self._fits(name, each)][:1]:
                self.found.fields[name] = column

    def _fits(self, name: str, column: str) -> bool:
        """A name is not enough: `run` may hold a whole trace, and `instruction` nothing."""
        if name == "prompt":
            return column == name or bool(self.seen.cells(column))
        return name not in _ONE_VALUE or self.seen.kind(column) is not Kind.OBJECTS

    def _take_tag(self, key: str, columns: list[str]) -> None:
        """Only a few short values make sides that can be compared."""
        for column in columns:
            values = self.seen.cells(column)
            are_labels = all(
                not isinstance(v, dict | list) and len(str(v)) < contents.LONG for v in values
            )
            is_free = ":" not in key and f"tag:{key}" not in self.found.refused
            if values and are_labels and len(set(values)) <= _MOST_SIDES and is_free:
                self.found.fields.setdefault(f"tag:{key}", column)

    def _take_usual(self, fields: Iterable[str]) -> None:
        for name in fields:
            self._take(name, usual(name))

    def _find_responses(self) -> None:
        found, free = self.found, self._free()
        named = among(free, ["responses", *usual("response"), *RESPONSE_LISTS])
        if not self.responses and self._is_a_row_a_batch(named):
            found.shape = Shape.BATCHES
            self._take("response", ["response", "selected_response"])
            self._take("phase_responses", RESPONSE_LISTS)
            return
        candidates = self.responses or named[:1] or self._unusual_responses(free)
        if len(candidates) > 1:
            found.shape = Shape.COLUMNS
            found.students = student_columns.of_columns(candidates, self._free(), self.seen)
            misfit = self.responses and student_columns.misfit(candidates, self.seen)
            if misfit and not self.choices.anyway:
                raise Doubted(f"{misfit}, so it may be no student")
            return
        column = found.fields["response"] = candidates[0]
        if self._holds_lists(column):
            found.shape = Shape.LISTS
            # Beside a list of models, a single one is whichever made the row, such as a judge.
            for each in self._free() if "model" not in self.choices.columns else ():
                if each.endswith("_models") and list_cells.is_list_of_responses(self._first(each)):
                    found.fields["model"] = each
        elif not self.responses and column != "response" and _is_wrapping(self._first(column)):
            inner = [path for path in self.seen.paths if path.startswith(f"{column}.")]
            inner = self.seen.like_responses(filter(contents.ends_responding, inner))
            raise Unclear(
                f"{shown(column)} holds objects, which may be the responses or only contain them",
                each_as("response", inner or [column]),
            )

    def _is_a_row_a_batch(self, named: list[str]) -> bool:
        fields = self.found.fields
        if column_names.has_numbered_responses(self.seen.columns) or fields.keys() & _MEASURES[:2]:
            return True
        if self.is_sheet and among(named, ["responses"]):
            # Its lists are taken apart only where other columns or files say more of a response.
            facts = [*usual("model"), *usual("correct"), *usual("reward"), "models"]
            is_joined = not self.is_alone and list_cells.is_list_of_responses(self._first(named[0]))
            is_whole = "response" in named or fields.keys() & {"students", "vendi_score"}
            return bool(is_whole or not (is_joined or among(self.seen.columns, facts)))
        return "vendi_score" in fields and not (named and "student" in fields)

    def _unusual_responses(self, free: list[str]) -> list[str]:
        last_resorts = among(free, column_names.LAST_RESORTS)[:1]
        # Only people head a column with a bare name; in JSON such keys can be anything.
        needs_sign = self.found.has_names or bool(last_resorts) or not self.is_sheet
        students = self.found.has_task and student_columns.likely(free, self.seen, needs_sign)
        if students or last_resorts:
            return students or last_resorts
        if (asked := self._cells_of("prompt")) and all(map(_ends_in_an_answer, asked)):
            return [self.found.fields["prompt"]]
        answers = each_as("response", self.seen.like_responses(self.found.unused(self.seen.paths)))
        models = list(filter(column_names.is_model, student_columns.possible(free, self.seen)))
        together: list[Answer] = [[("response", column) for column in models]]
        raise Unclear(
            "no column is known to hold the responses", together * (len(models) > 1) + answers
        )

    def _find_grades(self) -> None:
        """A name is not enough, since `passed` may count tests, and `status` may hold PASS."""
        graded = [column for column in self._free() if self.seen.kind(column) is Kind.GRADES]
        named = among(self._free(), ["correct"]) + among(graded, usual("correct"))
        # A count, or the number of the right option, is no grade even where it is 0 or 1.
        self._take("correct", [c for c in named if not any(map(_is_count, self.seen.values(c)))])
        for column in among(graded, ["score", "scores", "grade", "result", "status"]):
            values = self.seen.values(column)
            # A `status` of "failed" alone would be about the call.
            has_passed = any(map(read_grade, filter(is_grade, values)))
            is_of_call = column_names.letters(column) == "status" and not has_passed
            if not is_of_call and all(isinstance(v, bool) or is_verdict(v) for v in values):
                self._take("correct", [column])
        if {*self.found.fields, *self.found.refused}.isdisjoint(["correct", "expected"]):
            for column in [each for each in graded if self._may_be_grade(each)][:1]:
                self.found.notes.append(
                    f"The column {shown(column)} holds yes or no, but was not taken for the grade "
                    f"(--map {_quoted('correct', column)} if it is)."
                )

    def _may_be_grade(self, column: str) -> bool:
        values = set(map(str, self.seen.values(column)))
        # In training, a score of 0 or 1 is meant as a reward.
        is_mark = bool(among([column], ["score"])) and "step" not in self.found.fields
        return len(values) == 2 and (is_mark or not any(value[0].isdigit() for value in values))

    def _holds_lists(self, column: str) -> bool:
        if self.choices.splits_lists is not None:
            return self.choices.splits_lists
        cells = self.seen.cells(column)
        is_plural = bool(among([column.rpartition(".")[2]], RESPONSE_LISTS))
        listed = sum(list_cells.is_list_of_responses(cell) for cell in cells)
        if is_plural and (listed or any(map(list_cells.is_by_student, cells))):
            return True
        if not listed:
            return False
        parts = ("id", "task_id", "prompt", "run", "step")
        keys = [path for name, path in self.found.fields.items() if name in parts]
        tasks = {str([dig(row, key) for key in keys]) for row in self.seen.rows}
        splits = 2 * listed >= len(cells) and (len(tasks) == len(self.seen.rows) or not keys)
        reading, other = ("that many responses", WHOLE) if splits else ("one response", SEVERAL)
        self.found.notes.append(
            f"A list in {shown(column)} was read as {reading} "
            f"(--map {_quoted(other, column)} for the other reading)."
        )
        return splits

    def _find_answers(self) -> None:
        found = self.found
        self._take("answer", [name for name in usual("answer") if name not in _DOUBTFUL])
        doubtful = among(self._free(), _DOUBTFUL)[:1]
        if not doubtful or self.found.refused & {"answer", "expected"}:
            return
        is_beside_own = "answer" in found.fields and doubtful == ["answer"]
        if found.shape is Shape.RESPONSES and not is_beside_own:
            found.doubtful = doubtful[0]
        else:
            # One value for all the responses of a row, or one beside `pred`, is not their own.
            are_lists = any(map(list_cells.is_list_of_responses, self.seen.cells(doubtful[0])))
            is_own = are_lists and found.shape is Shape.LISTS
            self._take("answer" if is_own else "expected", doubtful)

    def _drop_false_id(self) -> None:
        """Where a row is a batch, an id that repeats or only counts the rows names no batch."""
        fields = self.found.fields
        if "id" not in fields or "id" in self.choices.columns:
            return
        ids = [str(cell).strip() for cell in self._cells_of("id")]
        is_record = self.found.shape is Shape.BATCHES
        column, repeats = fields["id"], len(set(ids)) < len(ids)
        if repeats and column_names.letters(column) == "runid":
            fields.setdefault("run", fields.pop("id"))
        elif repeats and "step" in fields:
            fields.setdefault("task_id", fields.pop("id"))
        elif "prompt" in fields and not is_record and all(map(str.isdigit, ids)):
            del fields["id"]

    def _cells_of(self, field: str) -> list[Any]:
        return self.seen.cells(self.found.fields[field]) if field in self.found.fields else []

    def _first(self, column: str) -> Any:
        return next(iter(self.seen.cells(column)), None)


def _is_wrapping(cell: object) -> bool:
    return isinstance(cell, dict) and list_cells.FROM_AN_API.isdisjoint(cell)


def _ends_in_an_answer(cell: object) -> bool:
    messages = list_cells.structure(cell)
    return list_cells.are_messages(messages) and messages[-1]["role"] == "assistant"


def _is_count(value: object) -> bool:
    return str(value).isdigit() and not is_grade(value)


def _quoted(name: str, column: str) -> str:
    return shlex.quote(f"{name}={column}")
