"""The form under an import's preview, where the user says which column is which."""

from typing import Any

from django import forms

from dashboard.common.errors import BadValue
from dashboard.common.limits import LABEL_CHARACTERS
from dashboard.transfer.choices import Choices
from dashboard.transfer.models import Import

TITLES = {
    "prompt": "Prompt",
    "student": "Student",
    "model": "Model",
    "expected": "Right answer",
    "answer": "Final answer",
    "correct": "Right or wrong",
    "reward": "Reward",
    "id": "Batch id",
    "task_id": "Task id",
    "run": "Run",
    "step": "Step",
    "domain": "Domain",
    "timestamp": "Time",
}
CONSTANTS = {"domain": "Name the domain", "run": "Name the run"}
ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp1252": "Western (Windows-1252)",
    "mac-roman": "Western (Mac Roman)",
    "cp1250": "Central European (Windows-1250)",
    "cp1251": "Cyrillic (Windows-1251)",
    "cp1253": "Greek (Windows-1253)",
    "cp1254": "Turkish (Windows-1254)",
    "cp1255": "Hebrew (Windows-1255)",
    "cp1256": "Arabic (Windows-1256)",
    "cp1257": "Baltic (Windows-1257)",
    "cp1258": "Vietnamese (Windows-1258)",
    "cp874": "Thai (Windows-874)",
    "cp932": "Japanese (Shift-JIS, CP932)",
    "gb18030": "Simplified Chinese (GBK, GB18030)",
    "cp950": "Traditional Chinese (Big5, CP950)",
    "cp949": "Korean (CP949)",
}
_LISTS = {"": None, "several": True, "whole": False}
# A column is spelt with a sign in front, since it may have any name.
_AS_FOUND, _NONE, _COLUMN = "", "none", "="


class ColumnsForm(forms.Form):
    responses = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Tick several if there is a column for each student.",
    )
    lists = forms.ChoiceField(
        label="A list in a cell is",
        required=False,
        choices=[("", "Automatic"), ("several", "Several responses"), ("whole", "One response")],
    )
    encoding = forms.ChoiceField(
        label="Encoding", required=False, choices=[("", "Automatic"), *ENCODINGS.items()]
    )
    alerts = forms.BooleanField(label="Let these batches open alerts", required=False)

    def __init__(self, job: Import, data: Any = None) -> None:
        super().__init__(data)
        self._before, preview = Choices(**job.choices), job.preview
        columns = [(_COLUMN + column, column) for column in preview.get("columns", [])]
        self._responses = self._before.responses or preview.get("responses", [])
        self.has_columns, self.is_tools = bool(columns), preview.get("is_tools")
        self.fields["responses"].choices = columns  # type: ignore[attr-defined]
        self.initial = {
            "responses": [_COLUMN + column for column in self._responses],
            "lists": next(
                key for key, value in _LISTS.items() if value is self._before.splits_lists
            ),
            "encoding": self._before.encoding,
            "alerts": not job.is_quiet,
        }
        for name, title in TITLES.items():
            chosen = self._before.columns.get(name)
            found = chosen is None and preview.get("fields", {}).get(name)
            ways = [(_AS_FOUND, f"{found} (automatic)" if found else "Automatic"), (_NONE, "None")]
            self.fields[name] = forms.ChoiceField(
                label=title, choices=ways + columns, required=False
            )
            self.initial[name] = (
                _COLUMN + chosen if chosen else _AS_FOUND if chosen is None else _NONE
            )
        for name, title in CONSTANTS.items():
            field = forms.CharField(label=title, max_length=LABEL_CHARACTERS, required=False)
            self.fields[f"set_{name}"] = field
            self.initial[f"set_{name}"] = self._before.constants.get(name, "")

    @property
    def column_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in [*TITLES, "lists"]] if self.has_columns else []

    @property
    def file_fields(self) -> list[forms.BoundField]:
        return [*(self[f"set_{name}"] for name in CONSTANTS), self["encoding"]]

    @property
    def changes_reading(self) -> bool:
        return self.choices != self._before

    def clean(self) -> None:
        given = self.cleaned_data
        ticked = [column.removeprefix(_COLUMN) for column in given.get("responses", [])]
        self.choices = Choices(
            columns={
                name: "" if given[name] == _NONE else given[name].removeprefix(_COLUMN)
                for name in TITLES
                if given.get(name)
            },
            responses=self._before.responses if set(ticked) == set(self._responses) else ticked,
            splits_lists=_LISTS[given.get("lists", "")],
            constants={
                name: given[f"set_{name}"] for name in CONSTANTS if given.get(f"set_{name}")
            },
            encoding=given.get("encoding", ""),
        )
        try:
            self.choices.check()
        except BadValue as error:
            raise forms.ValidationError(str(error)) from None
