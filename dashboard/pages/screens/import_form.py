"""The form of an import's preview, where the user says which column is which."""

from dataclasses import replace
from typing import Any

from django import forms
from django.utils.text import capfirst

from dashboard.common.errors import BadValue
from dashboard.common.limits import LABEL_CHARACTERS
from dashboard.transfer.choices import GROUP_BY, NEW, UPDATE, Answer, Choices
from dashboard.transfer.models import Import

ROLES = {
    "": "Not used",
    "prompt": "Prompt",
    "response": "Response",
    "student": "Student",
    "model": "Model",
    "expected": "Right answer",
    "answer": "Final answer",
    "correct": "Right or wrong",
    "reward": "Reward",
    "cost": "Cost in dollars",
    GROUP_BY: "Tells batches apart",
    "id": "Batch id",
    "task_id": "Task id",
    "run": "Run",
    "step": "Step",
    "domain": "Domain",
    "timestamp": "Time",
}
MOST_MENUS = 120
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


class ColumnsForm(forms.Form):
    lists = forms.ChoiceField(
        label="A list in a cell is",
        required=False,
        choices=[("", "Automatic"), ("several", "Several responses"), ("whole", "One response")],
    )
    encoding = forms.ChoiceField(
        label="Encoding", required=False, choices=[("", "Automatic"), *ENCODINGS.items()]
    )
    alerts = forms.BooleanField(label="Let these batches open alerts", required=False)
    # These are buttons.
    anyway = forms.BooleanField(required=False)
    suggestion = forms.TypedChoiceField(coerce=int, empty_value=None, required=False)
    again = forms.ChoiceField(choices=[(UPDATE, UPDATE), (NEW, NEW)], required=False)

    def __init__(self, job: Import, data: Any = None) -> None:
        super().__init__(data)
        self._before, self._suggestions = Choices(**job.choices), job.preview.get("suggestions", [])
        self._columns = job.preview.get("columns", [])[:MOST_MENUS]
        self.fields["suggestion"].choices = [(n, n) for n in range(len(self._suggestions))]  # type: ignore[attr-defined]
        self.initial = {
            "lists": next(
                key for key, value in _LISTS.items() if value is self._before.splits_lists
            ),
            "encoding": self._before.encoding,
            "alerts": not job.is_quiet,
        }
        for number, column in enumerate(self._columns):
            role, name = column["role"], f"column_{number}"
            roles = ROLES | {role: ROLES.get(role) or capfirst(role.replace("_", " "))}
            if not (role or job.preview.get("shows_roles")):
                roles[""] = "Automatic"
            self.fields[name] = forms.ChoiceField(
                label=column["path"], choices=roles.items(), required=False
            )
            self.initial[name] = role
        for name, title in CONSTANTS.items():
            field = forms.CharField(label=title, max_length=LABEL_CHARACTERS, required=False)
            self.fields[f"set_{name}"] = field
            self.initial[f"set_{name}"] = self._before.constants.get(name, "")

    @property
    def menus(self) -> list[tuple[forms.BoundField, dict[str, Any]]]:
        return [(self[f"column_{n}"], column) for n, column in enumerate(self._columns)]

    @property
    def file_fields(self) -> list[forms.BoundField]:
        names = [*(f"set_{name}" for name in CONSTANTS), "encoding"]
        return [self[name] for name in names + ["lists"] * bool(self._columns)]

    @property
    def has_choices(self) -> bool:
        return self._before != Choices()

    @property
    def changes_reading(self) -> bool:
        return self.choices != self._before

    def clean(self) -> None:
        given = self.cleaned_data
        self.choices = replace(
            self._with_roles(),
            splits_lists=_LISTS[given.get("lists", "")],
            constants={
                name: given[f"set_{name}"] for name in CONSTANTS if given.get(f"set_{name}")
            },
            encoding=given.get("encoding", ""),
            again=given.get("again") or self._before.again,
        )
        # Insisting holds for one reading only.
        is_same = self.choices.of_columns() == self._before.of_columns()
        self.choices.anyway = given["anyway"] or (self._before.anyway and is_same)
        if given.get("suggestion") is not None:
            self.choices = self.choices.answered(self._suggestions[given["suggestion"]]["answer"])
        if "reset" in self.data:
            self.choices = Choices()
        try:
            self.choices.check()
        except BadValue as error:
            raise forms.ValidationError(str(error)) from None

    def _with_roles(self) -> Choices:
        """Only a menu that was changed counts as the user's word. The rest is still worked out."""
        was = {column["path"]: column["role"] for column in self._columns}
        now = {path: self.cleaned_data.get(f"column_{n}", was[path]) for n, path in enumerate(was)}
        changed = [path for path in was if now[path] != was[path]]
        touched = {roles[path] for roles in (was, now) for path in changed}
        fields = ROLES.keys() - {"", "response", GROUP_BY}
        choices = replace(
            self._before,
            columns=self._before.columns
            | {was[path]: "" for path in changed if was[path] in fields}
            | {now[path]: path for path in changed if now[path] in fields},
        )
        if "response" in touched:
            choices.responses = [path for path in now if now[path] == "response"]
        if GROUP_BY in touched:
            choices.group_by = [path for path in now if now[path] == GROUP_BY]
        return choices


def worded(answer: Answer) -> list[tuple[str, str]]:
    """Return the words for each part of a suggestion, with its column."""
    return [
        ("to tell batches apart" if name == GROUP_BY else f"as the {ROLES[name].lower()}", column)
        for name, column in answer
    ]
