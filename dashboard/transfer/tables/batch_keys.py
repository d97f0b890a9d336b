"""Decides which rows make a batch, from how the values of whole columns repeat.

A column's name is not enough: an `id` may name a batch, a task, a run, or only the row.
"""

import shlex

from dashboard.transfer import column_names
from dashboard.transfer.choices import GROUP_BY, Choices
from dashboard.transfer.tables.layout import Layout
from dashboard.transfer.tables.row_store import RowStore

# Groups that are smaller than this on average are not batches, but chance.
_SMALLEST_MEAN = 1.5


class BatchKeys:
    def __init__(self, rows: RowStore, fields: set[str], layout: Layout, choices: Choices) -> None:
        self.rows, self.count, self._id_column = rows, rows.count, layout.fields.get("id", "id")
        self._run_column = layout.fields.get("run", "run")
        # The fields that the rows have, and those that the user or a tool vouches for.
        self.fields = {"id" if name == "dashboard_id" else name for name in fields}
        self.certain = {*choices.columns, *choices.constants}
        if layout.is_from_tool:
            self.certain |= {"task_id", "timestamp"}
        if layout.group_by:
            self.certain.add(GROUP_BY)
        if "dashboard_id" in fields:
            self.certain.add("id")
        # What the rows of one batch have in common.
        self.keys = ["step"] if "step" in fields else []
        # Fields that turned out to be something else, and what they are stored as.
        self.renamed: dict[str, str] = {}
        self.notes: list[str] = []
        self._decide()

    def has_fan_out(self, *keys: str) -> bool:
        return self.count(*keys) < self.rows.length

    def _has_batches(self, *keys: str) -> bool:
        return self.count(*keys) * _SMALLEST_MEAN <= self.rows.length

    def _decide(self) -> None:
        task = self._task()
        if GROUP_BY in self.certain:
            self.keys += ["chosen", *self._within_chosen()]
            if "id" in self.fields:
                self.renamed["id"] = "row_id"
        elif "id" in self.fields and self._id_names_batches(task):
            self.keys.append("id")
        else:
            self.keys += ["domain", task]
            self._add_time()
        self._add_side()
        self._add_run()
        if "id" in self.keys and "id" not in self.renamed and "id" not in self.certain:
            self._check_id_is_unique()
        self._add_file()

    def _within_chosen(self) -> list[str]:
        """Return what must also be equal, where the user's columns alone would mix tasks.

        Students may each get their own prompt, but not two, nor one that other batches share.
        """
        count, one_student = self.count, ("step", "chosen", "student", "file")
        task = next((name for name in ("prompt", "task_id", "id") if name in self.fields), "prompt")
        if count("step", "chosen", task) == count("step", "chosen"):
            return []
        has_two = count(*one_student, task) > count(*one_student)
        is_mixed = has_two or count("chosen", task) > count(task)
        return [task] if is_mixed and (task != "id" or self.has_fan_out("chosen", "id")) else []

    def _add_side(self) -> None:
        """A release or a mode parts batches if the same students answer on each side of it."""
        count, keys = self.count, self.keys
        repeats = count(*keys, "side", "student") > count(*keys, "student")
        if repeats and (count("student") > 1 or self._has_batches(*keys, "side")):
            keys.append("side")

    def _task(self) -> str:
        if "task_id" not in self.fields:
            return "prompt"
        if "task_id" in self.certain or not self._holds_many_tasks("task_id", "prompt"):
            return "task_id"
        self.renamed["task_id"] = "task_group"
        self.notes.append("Each task_id has many prompts, so it was not taken to name one task.")
        return "prompt"

    def _id_names_batches(self, task: str) -> bool:
        if "id" in self.certain or task not in self.fields:
            return True
        count, column = self.count, self._id_column
        if self._holds_many_tasks("id", task):
            self.renamed["id"] = "run_id" if "run" in self.fields else "run"
            self.notes.append(f"Each {column} has many prompts, so it names a run and not a batch.")
            self.keys += ["id"] if self._is_a_run("id", [*self.keys, task]) else []
            return False
        joins_nothing = not self.has_fan_out("step", "id")
        # Each file numbers its own rows, so equal numbers join rows that have different tasks.
        joins_wrongly = not self.has_fan_out("file", "step", "id") and count("id", task) > count(
            "id"
        )
        if joins_nothing or (joins_wrongly and count("step", task) < count("step", "id", task)):
            self.renamed["id"] = "row_id"
            self.notes.append(
                f"Each row has its own {column}, so that was not taken to name a batch."
            )
            return False
        return True

    def _holds_many_tasks(self, name: str, task: str) -> bool:
        """Students may each get their own prompt, so differing prompts alone do not show that."""
        count = self.count
        if task not in self.fields or count("step", name, task) == count("step", name):
            return False
        is_run_id = name == "id" and column_names.letters(self._id_column) == "runid"
        is_one_a_file = count("file", name) == count("file")
        a_student_repeats = self.has_fan_out("step", name, "student")
        return a_student_repeats and (
            is_run_id or is_one_a_file or self._has_batches("step", name, task)
        )

    def _add_time(self) -> None:
        """A time may be a batch's, which tells apart repeats of a task, or each response's own."""
        if "timestamp" not in self.fields or "timestamp" in self.certain:
            return
        timed = [*self.keys, "timestamp"]
        is_all_there_is = {"prompt", "task_id"}.isdisjoint(self.fields)
        splits = self.count(*timed) > self.count(*self.keys)
        repeats = splits and self.has_fan_out(*self.keys, "student") and self._has_batches(*timed)
        if is_all_there_is or repeats:
            self.keys.append("timestamp")

    def _add_run(self) -> None:
        if "run" in self.fields:
            if "run" in self.certain or "step" in self.fields:
                self.keys.append("run")
            elif self._is_a_run("run", self.keys):
                if self.count(*self.keys, "run") > self.count(*self.keys):
                    self.notes.append(
                        "Each run of a task is a batch of its own "
                        "(--map run= to read the runs as samples in one batch)."
                    )
                self.keys.append("run")
            else:
                self.notes.append(
                    "Each run has one response to a task, so runs were read as samples "
                    f"(--map {shlex.quote(f'run={self._run_column}')} to keep them apart)."
                )
        elif "step" in self.fields:
            # Files that have batches of their own are runs of their own; else each is one student.
            are_students = self.count("name") > 1 and not self.has_fan_out(*self.keys, "name")
            self.keys += [] if are_students and self.has_fan_out(*self.keys) else ["name"]

    def _is_a_run(self, name: str, keys: list[str]) -> bool:
        """People also say "run" for one of several tries at a task."""
        return "step" in self.fields or self.has_fan_out(*keys, name) or not self.has_fan_out(*keys)

    def _check_id_is_unique(self) -> None:
        """An id that comes again at each step, or once in each model's file, names a task."""
        count = self.count
        is_once_a_file = count("file") > 1 and not self.has_fan_out("file", "id")
        if count(*self.keys) > count("id") or is_once_a_file:
            self.renamed["id"] = "group_id" if "task_id" in self.fields else "task_id"

    def _add_file(self) -> None:
        """Files with the same tasks and the same several students, as on two days, stay apart."""
        count, keys = self.count, self.keys
        if count("file") == 1 or count(*keys, "file") == count(*keys):
            return
        by_student_and_file = count(*keys, "student", "file")
        if by_student_and_file > max(count(*keys, "student"), count(*keys, "file")):
            self.keys.append("file")
            self.notes.append("The files have the same students, so each gives batches of its own.")
