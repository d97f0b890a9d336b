"""How a table is laid out, and which column is which field. `layout_detection.py` finds out."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum

from dashboard.common.values import shown
from dashboard.ingest.cleaning import Fields, field_name
from dashboard.transfer import column_names
from dashboard.transfer.choices import GROUP_BY
from dashboard.transfer.rows import dig


class Shape(Enum):
    RECORDS = "run records"
    BATCHES = "one row a batch"
    COLUMNS = "one column a student"
    LISTS = "a list of responses in each row"
    RESPONSES = "one row a response"


@dataclass(slots=True)
class Student:
    """A column of responses, with the columns beside it that hold its grade and the like."""

    name: str
    fields: dict[str, str]


@dataclass(slots=True)
class Layout:
    shape: Shape
    # From a field to its column or dotted path.
    fields: dict[str, str] = field(default_factory=dict)
    # Fields that the user says no column is.
    refused: set[str] = field(default_factory=set)
    students: list[Student] = field(default_factory=list)
    # A column such as `answer`, which may hold the right answer or each response's own.
    doubtful: str = ""
    # Columns that also say what the task is, beside the prompt.
    also_asked: list[str] = field(default_factory=list)
    # A tool's rows have our names already, also for fields that its first rows lack.
    is_from_tool: bool = False
    # Columns whose values the user says tell the batches apart.
    group_by: list[str] = field(default_factory=list)
    # Unused columns that might be responses; those among them that are as likely to be as the
    # chosen one; and unused columns that might be the task.
    unexplained: list[str] = field(default_factory=list)
    rivals: list[str] = field(default_factory=list)
    other_texts: list[str] = field(default_factory=list)
    # Columns that one task has only one value of, such as its options and its right answer.
    of_the_task: list[str] = field(default_factory=list)
    # Columns in which an empty cell stands for the one above it.
    merged: list[str] = field(default_factory=list)
    # Rows that hold lists, in one of several files that are each a student's.
    is_joined: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def has_names(self) -> bool:
        return "student" in self.fields or "model" in self.fields

    @property
    def has_task(self) -> bool:
        return not self.fields.keys().isdisjoint(["prompt", "task_id", "id"])

    @property
    def is_grouped(self) -> bool:
        """Whether a batch may be spread over several rows."""
        if self.shape is Shape.RESPONSES or (self.group_by and self.shape is not Shape.BATCHES):
            return True
        return self.shape is Shape.LISTS and (self.has_names or self.is_joined)

    @property
    def response_columns(self) -> set[str]:
        owners = [self.fields, *(student.fields for student in self.students)]
        return {fields["response"] for fields in owners if "response" in fields}

    def unused(self, paths: Iterable[str]) -> list[str]:
        owners = [self.fields, *(student.fields for student in self.students)]
        used = {path for fields in owners for path in fields.values()}
        return [path for path in paths if path not in used]

    def named(self, values: Fields) -> Fields:
        """Return a row with our names for the columns that are fields, and the others as it is."""
        meanings = {column: name for name, column in self.fields.items()}
        theirs = {path for student in self.students for path in student.fields.values()}
        fields: Fields = {}
        for column, value in values.items():
            if column in meanings:
                fields[meanings[column]] = value
            elif column not in theirs:
                is_ours = self.is_from_tool and column not in (*self.fields, *self.refused)
                is_field = field_name(column) in column_names.FIELDS and column != self.doubtful
                # Under its own name it would be taken for the field after all.
                fields[f"{column}_column" if is_field and not is_ours else column] = value
        if self.group_by:
            fields[GROUP_BY] = [dig(values, column) for column in self.group_by]
        return fields | {name: dig(values, column) for name, column in self.fields.items()}

    def cell(self, named: Fields, column: str) -> object:
        """Return a column's cell, from a row that has been through `named`."""
        name = next((name for name, own in self.fields.items() if own == column), None)
        return named.get(name or f"{column}_column") or dig(named, column)

    def described(self) -> str:
        parts = [
            f"{name} from {shown(column)}"
            if column_names.letters(column) != column_names.letters(name)
            else name
            for name, column in self.fields.items()
        ]
        if self.students:
            parts.append("students " + ", ".join(shown(each.name) for each in self.students))
        return ", ".join(parts)
