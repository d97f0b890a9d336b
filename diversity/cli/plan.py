"""The tasks and students of a run, from its files and options."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import cycle
from typing import Any

from diversity.chat import Student
from diversity.cli.files import known_fields, read_number, read_values
from diversity.conductor import Task

_TASK_FIELDS = (
    *("prompt", "domain", "difficulty", "context_blocks", "tags"),
    *("expected", "pinned", "dropped", "task_id"),
)
STUDENT_FIELDS = ("name", "model", "temperature", "top_p", "system_prompt")
_DEFAULT_STUDENTS = "4"
_MOST_STUDENTS = 256
_LONGEST_LABEL = 200


def read_tasks(values: list[Any], arguments: argparse.Namespace) -> list[Task]:
    """Read the whole file first, so that a bad line costs no model call."""
    common_tags = read_tags(arguments)
    tasks = []
    for number, value in enumerate(values, 1):
        with _blaming(f"{arguments.tasks}, task {number}"):
            tasks.append(_task(value, common_tags))
    if not tasks:
        raise ValueError(f"{arguments.tasks}: there are no tasks in it")
    check_blocks(arguments, tasks)
    return [_with_blocks(task, arguments.pin, arguments.drop) for task in tasks]


def read_tags(arguments: argparse.Namespace) -> dict[str, str]:
    return dict(map(_tag, arguments.tag))


def check_blocks(arguments: argparse.Namespace, tasks: list[Task]) -> None:
    known = sorted({name for task in tasks for name in task.context_blocks})
    for option, names in (("--pin", arguments.pin), ("--drop", arguments.drop)):
        for name in names:
            if name not in known:
                there = f"the blocks are: {', '.join(known)}" if known else "none has any"
                raise ValueError(f"{option} {name}: no task has a block of that name; {there}")
    if both := set(arguments.pin) & set(arguments.drop):
        raise ValueError(f"the block {min(both)} cannot be both pinned and dropped")


def given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the fields of a `Student` that the options set, but for its model."""
    names = ("temperature", "top_p", "system_prompt", "avoid_cache")
    given = {name: getattr(arguments, name) for name in names}
    given = {
        name: None if value == "" else value for name, value in given.items() if value is not None
    }
    Student("any", **given)
    return given


def read_students(arguments: argparse.Namespace) -> dict[str, Student]:
    """`--students` is a count or a file. The other options fill in what a student leaves out."""
    source = arguments.students or _DEFAULT_STUDENTS
    if source.lstrip("-").isdecimal():
        values: list[Any] = [{}] * min(int(source), _MOST_STUDENTS + 1)
    else:
        values = read_values(source)
    if not 2 <= len(values) <= _MOST_STUDENTS:
        raise ValueError(f"--students {source}: a batch needs 2 to {_MOST_STUDENTS} students")
    settings, models = given_settings(arguments), cycle(arguments.model or [None])
    students = {}
    for number, value in enumerate(values, 1):
        with _blaming(f"student {number}"):
            fields = settings | {"model": next(models)} | known_fields(value, STUDENT_FIELDS)
            name = _label("name", fields.pop("name", f"student-{number}"))
            if name in students:
                raise ValueError(f"the name {name!r} is used twice")
            students[name] = _student(fields)
    return students


def _student(fields: dict[str, Any]) -> Student:
    if fields["model"] is None:
        raise ValueError("no model is named; give --model")
    fields |= {name: read_number(fields, name) for name in ("temperature", "top_p")}
    return Student(**fields)


def _task(value: Any, common_tags: dict[str, str]) -> Task:
    fields = known_fields({"prompt": value} if isinstance(value, str) else value, _TASK_FIELDS)
    if not str(fields.get("prompt", "")).strip():
        raise ValueError("it has no prompt")
    for key in fields.keys() & {"domain", "difficulty", "task_id"}:
        fields[key] = _label(key, fields[key])
    tags = fields.get("tags", {})
    if not isinstance(tags, dict) or any(isinstance(tag, dict | list) for tag in tags.values()):
        raise ValueError('tags must be a flat object, such as {"release": "v12"}')
    fields["tags"] = tags | common_tags
    for key in ("pinned", "dropped"):
        if isinstance(fields.get(key), str):
            fields[key] = [fields[key]]
    return Task(**fields)


def _with_blocks(task: Task, pins: list[str], drops: list[str]) -> Task:
    """An option wins over what the task itself says of a block."""
    blocks = task.context_blocks
    return replace(
        task,
        pinned=[name for name in blocks if name in (*task.pinned, *pins) and name not in drops],
        dropped=[name for name in blocks if name in (*task.dropped, *drops) and name not in pins],
    )


def _label(field: str, value: Any) -> str:
    label = "" if isinstance(value, dict | list) else str(value).strip()
    if not 0 < len(label) <= _LONGEST_LABEL:
        raise ValueError(f"{field} must be text of 1 to {_LONGEST_LABEL} characters")
    return label


def _tag(option: str) -> tuple[str, str]:
    key, colon, value = option.partition(":")
    if not (key.strip() and colon):
        raise ValueError(f"--tag {option}: expected KEY:VALUE")
    return key.strip(), value.strip()


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise ValueError(f"{place}: {error}") from None
