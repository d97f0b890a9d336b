"""What the user says about the files, by flags or on the Import page, and what asks for it."""

import codecs
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from dashboard.common.errors import BadValue, Unreadable
from dashboard.common.values import shown
from dashboard.ingest import shapes
from dashboard.ingest.cleaning import Fields, field_name
from dashboard.transfer import column_names

# Ways to name the column of responses that also say what a list in a cell is.
SEVERAL, WHOLE = "responses", "whole_response"
# What a file is that shares batches or ids with an imported one: its new version, or another file.
UPDATE, NEW = "update", "new"
# Stands for `--group-by` where a field could stand.
GROUP_BY = "group_by"
# One way to settle a question: each field, and the column that would be it.
Answer = list[tuple[str, str]]


@dataclass(slots=True)
class Choices:
    # From a field to its column or dotted path. "" means that no column is this field.
    columns: dict[str, str] = field(default_factory=dict)
    responses: list[str] = field(default_factory=list)
    # Whether a list in a response's cell is that many responses. None leaves it to the file.
    splits_lists: bool | None = None
    constants: dict[str, str] = field(default_factory=dict)
    # Of the text files. "" leaves it to be found.
    encoding: str = ""
    # Columns whose values tell the batches apart.
    group_by: list[str] = field(default_factory=list)
    # UPDATE or NEW. "" leaves it to the rule in `duplicates/versions.py`.
    again: str = ""
    # The reading holds even where the rows speak against it.
    anyway: bool = False

    @classmethod
    def parse(
        cls,
        maps: Iterable[str] = (),
        sets: Iterable[str] = (),
        encoding: str = "",
        group_by: Iterable[str] = (),
        again: str = "",
        anyway: bool = False,
    ) -> "Choices":
        """Read FIELD=COLUMN and FIELD=VALUE. Raises BadValue."""
        choices = cls(group_by=list(group_by), again=again, anyway=anyway)
        choices.encoding = encoding and _codec(encoding)
        for name, column in (_pair("--map", text, SEVERAL, WHOLE) for text in maps):
            if name in ("response", SEVERAL, WHOLE):
                choices.responses += [column] if column not in choices.responses else []
                choices.splits_lists = {SEVERAL: True, WHOLE: False}.get(name)
            elif choices.columns.setdefault(name, column) != column:
                raise BadValue("--map", f"{name} is given twice; only response can be repeated")
        choices.constants = dict(_pair("--set", text) for text in sets)
        choices.check()
        return choices

    def check(self) -> None:
        """A constant that does not fit would reject every record, so it is refused at once."""
        for name, value in self.constants.items():
            part = {name: value} if name in column_names.PHASE_FIELDS else {}
            record = {} if part else Choices(constants={name: value}).applied({})
            try:
                shapes.read({"phase_responses": [{"response": "a", **part}]} | record)
            except BadValue as error:
                raise BadValue("--set", f"{name}: {error}") from None

    @property
    def named(self) -> list[str]:
        return [
            column for column in [*self.columns.values(), *self.responses, *self.group_by] if column
        ]

    def of_columns(self) -> "Choices":
        """Return what would also hold for the next file with the same columns."""
        return replace(self, constants={}, encoding="", again="", anyway=False)

    def answered(self, answer: Answer) -> "Choices":
        """Return these choices with an answer's, whose responses take the place of any others."""
        responses = [column for name, column in answer if name == "response"]
        columns = {name: column for name, column in answer if name not in ("response", GROUP_BY)}
        return replace(
            self,
            columns=self.columns | columns,
            responses=responses or self.responses,
            group_by=self.group_by + [column for name, column in answer if name == GROUP_BY],
        )

    def applied(self, record: Fields) -> Fields:
        """Return a run record with the constants in place of its own values."""
        tags = {name[4:]: text for name, text in self.constants.items() if name.startswith("tag:")}
        plain = {name: text for name, text in self.constants.items() if not name.startswith("tag:")}
        own = {key: value for key, value in record.items() if field_name(key) not in plain}
        if tags:
            had = own.get("tags") or {}
            own["tags"] = had | tags if isinstance(had, dict) else had
        return own | plain


def _codec(name: str) -> str:
    try:
        # Unlike the lookup, this refuses codecs that are not for text, such as base64.
        "a".encode(name)
    except (LookupError, ValueError):
        usual = "utf-8, windows-1252 or shift-jis"
        raise BadValue("--encoding", f"{shown(name)} is not an encoding, such as {usual}") from None
    return codecs.lookup(name).name


def _pair(flag: str, text: str, *also: str) -> tuple[str, str]:
    given, equals, value = text.partition("=")
    if not equals:
        raise BadValue(flag, f"{shown(text)} has no =; write it as in prompt=question")
    name = column_names.spelt(given)
    name = name if name.startswith("tag:") else field_name(name)
    name = "step" if name == "round" else name
    if name not in column_names.FIELDS and name not in also and not name.startswith("tag:"):
        usual = "prompt, response, student, model, expected, correct, reward, run, step, domain"
        raise BadValue(flag, f"{shown(given)} is not a field, such as {usual} or tag:KEY")
    return name, value.strip()


class Question(Unreadable):
    """The file can be read, but in more than one way."""


class Unclear(Question):
    """The user has to say which column is which."""

    def __init__(self, message: str, answers: Iterable[Answer] = ()) -> None:
        """The likeliest answer comes first. `suggestions.py` tries them before any is shown."""
        super().__init__(message)
        self.answers = list(answers)


class Doubted(Unclear):
    """The rows speak against a reading, which the user may still insist on."""


class WhichFile(Question):
    """The user has to say whether this is a new version of an imported file, or another file."""

    def __init__(self, evidence: str, *, can_update: bool = True) -> None:
        super().__init__(f"this may be a new version of a file, or another file: {evidence}")
        self.can_update = can_update


def each_as(field: str, columns: Iterable[str]) -> list[Answer]:
    return [[(field, column)] for column in columns]
