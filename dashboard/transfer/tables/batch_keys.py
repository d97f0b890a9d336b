"""Decides which rows make a batch, from how the values of whole columns repeat.

A column's name is not enough: an `id` may name a batch, a task, a run, or only the row.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

from dashboard.transfer import column_names
from dashboard.transfer.questions import GROUP_BY
from dashboard.transfer.tables.row_store import RowStore

# What the store knows of each row. `name` is the run that its file's name suggests.
KEYS = (
    "id",
    "task_id",
    "prompt",
    "domain",
    "run",
    "step",
    "timestamp",
    "student",
    "name",
    "answer",
    # The values of the columns that the user groups by, and of those that may be sides to compare.
    "chosen",
    "side",
    # For `checks.py`.
    "response",
    "expected",
    "rivals",
    "unexplained",
    "other_texts",
    "of_the_task",
)
# Groups that are smaller than this on average are not batches, but chance.
_SMALLEST_MEAN = 1.5


@dataclass(slots=True)
class BatchKeys:
    keys: list[str] = field(default_factory=list)
    # Fields that turned out to be something else, and what they are stored as.
    renamed: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Evidence:
    rows: RowStore
    # The fields that the rows have, and those among them that the user or a tool vouches for.
    fields: Collection[str]
    certain: Collection[str]
    id_column: str

    def has_fan_out(self, *keys: str) -> bool:
        return self.rows.count(*keys) < self.rows.length

    def has_batches(self, *keys: str) -> bool:
        return self.rows.count(*keys) * _SMALLEST_MEAN <= self.rows.length


def decide(seen: Evidence) -> BatchKeys:
    found = BatchKeys(["step"] if "step" in seen.fields else [])
    task = _task(seen, found)
    if GROUP_BY in seen.certain:
        found.keys += ["chosen", *_within_chosen(seen)]
        if "id" in seen.fields:
            found.renamed["id"] = "row_id"
    elif "id" in seen.fields and _id_names_batches(seen, found, task):
        found.keys.append("id")
    else:
        found.keys += ["domain", task]
        _add_time(seen, found)
    _add_side(seen, found)
    _add_run(seen, found)
    if "id" in found.keys and "id" not in found.renamed and "id" not in seen.certain:
        _check_id_is_unique(seen, found)
    _add_file(seen, found)
    return found


def _within_chosen(seen: Evidence) -> list[str]:
    """Return what must also be equal, where the user's columns alone would mix tasks.

    Students may each get their own prompt, but not two, nor one that other batches share.
    """
    count, one_student = seen.rows.count, ("step", "chosen", "student", "file")
    task = next((name for name in ("prompt", "task_id", "id") if name in seen.fields), "prompt")
    if count("step", "chosen", task) == count("step", "chosen"):
        return []
    has_two = count(*one_student, task) > count(*one_student)
    is_mixed = has_two or count("chosen", task) > count(task)
    return [task] if is_mixed and (task != "id" or seen.has_fan_out("chosen", "id")) else []


def _add_side(seen: Evidence, found: BatchKeys) -> None:
    """A release or a mode parts batches if the same students answer on each side of it."""
    count, keys = seen.rows.count, found.keys
    repeats = count(*keys, "side", "student") > count(*keys, "student")
    if repeats and (count("student") > 1 or seen.has_batches(*keys, "side")):
        keys.append("side")


def _task(seen: Evidence, found: BatchKeys) -> str:
    if "task_id" not in seen.fields:
        return "prompt"
    if "task_id" in seen.certain or not _holds_many_tasks(seen, "task_id", "prompt"):
        return "task_id"
    found.renamed["task_id"] = "task_group"
    found.notes.append("Each task_id has many prompts, so it was not taken to name one task.")
    return "prompt"


def _id_names_batches(seen: Evidence, found: BatchKeys, task: str) -> bool:
    if "id" in seen.certain or task not in seen.fields:
        return True
    count, column = seen.rows.count, seen.id_column
    if _holds_many_tasks(seen, "id", task):
        found.renamed["id"] = "run_id" if "run" in seen.fields else "run"
        found.notes.append(f"Each {column} has many prompts, so it names a run and not a batch.")
        found.keys += ["id"] if _is_a_run(seen, "id", [*found.keys, task]) else []
        return False
    joins_nothing = not seen.has_fan_out("step", "id")
    # Each file numbers its own rows, so equal numbers join rows that have different tasks.
    joins_wrongly = not seen.has_fan_out("file", "step", "id") and count("id", task) > count("id")
    if joins_nothing or (joins_wrongly and count("step", task) < count("step", "id", task)):
        found.renamed["id"] = "row_id"
        found.notes.append(f"Each row has its own {column}, so that was not taken to name a batch.")
        return False
    return True


def _holds_many_tasks(seen: Evidence, name: str, task: str) -> bool:
    """Students may each get their own prompt, so differing prompts alone do not show that."""
    count = seen.rows.count
    if task not in seen.fields or count("step", name, task) == count("step", name):
        return False
    is_run_id = name == "id" and column_names.letters(seen.id_column) == "runid"
    is_one_a_file = count("file", name) == count("file")
    a_student_repeats = seen.has_fan_out("step", name, "student")
    return a_student_repeats and (
        is_run_id or is_one_a_file or seen.has_batches("step", name, task)
    )


def _add_time(seen: Evidence, found: BatchKeys) -> None:
    """A time may be a batch's, which tells apart repeats of a task, or each response's own."""
    if "timestamp" not in seen.fields or "timestamp" in seen.certain:
        return
    timed = [*found.keys, "timestamp"]
    is_all_there_is = {"prompt", "task_id"}.isdisjoint(seen.fields)
    splits = seen.rows.count(*timed) > seen.rows.count(*found.keys)
    repeats = splits and seen.has_fan_out(*found.keys, "student") and seen.has_batches(*timed)
    if is_all_there_is or repeats:
        found.keys.append("timestamp")


def _add_run(seen: Evidence, found: BatchKeys) -> None:
    if "run" in seen.fields:
        if "run" in seen.certain or _is_a_run(seen, "run", found.keys):
            found.keys.append("run")
        else:
            found.notes.append("Each run has one response to a task, so runs were read as samples.")
    elif "step" in seen.fields:
        # Files that have batches of their own are runs of their own; else each is one student.
        are_students = seen.rows.count("name") > 1 and not seen.has_fan_out(*found.keys, "name")
        found.keys += [] if are_students and seen.has_fan_out(*found.keys) else ["name"]


def _is_a_run(seen: Evidence, name: str, keys: list[str]) -> bool:
    """People also say "run" for one of several tries at a task."""
    return "step" in seen.fields or seen.has_fan_out(*keys, name) or not seen.has_fan_out(*keys)


def _check_id_is_unique(seen: Evidence, found: BatchKeys) -> None:
    """An id that comes again at each step, or once in each model's file, names a task."""
    count = seen.rows.count
    is_once_a_file = count("file") > 1 and not seen.has_fan_out("file", "id")
    if count(*found.keys) > count("id") or is_once_a_file:
        found.renamed["id"] = "group_id" if "task_id" in seen.fields else "task_id"


def _add_file(seen: Evidence, found: BatchKeys) -> None:
    """Files that put the same tasks to the same several students, as on two days, stay apart."""
    count, keys = seen.rows.count, found.keys
    if count("file") == 1 or count(*keys, "file") == count(*keys):
        return
    by_student_and_file = count(*keys, "student", "file")
    if by_student_and_file > max(count(*keys, "student"), count(*keys, "file")):
        found.keys.append("file")
        found.notes.append("The files have the same students, so each gives batches of its own.")
