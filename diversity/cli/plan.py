"""The tasks and students of a run, from its files and options."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from diversity.chat import Student
from diversity.cli.files import known_fields, read_values
from diversity.conductor import Task

_TASK_FIELDS = (
    *("prompt", "domain", "difficulty", "context_blocks", "tags"),
    *("expected", "pinned", "task_id"),
)
_STUDENT_FIELDS = ("name", "model", "temperature", "system_prompt")
_MOST_STUDENTS = 256
_LONGEST_LABEL = 200


def read_tasks(name: str, tags: list[str], pins: list[str]) -> list[Task]:
    """Read the whole file first, so that a bad line costs no model call."""
    common_tags = dict(map(_tag, tags))
    tasks = []
    for number, value in enumerate(read_values(name), 1):
        with _blaming(f"{name}, task {number}"):
            tasks.append(_task(value, common_tags, pins))
    if not tasks:
        raise ValueError(f"{name}: there are no tasks in it")
    for pin in pins:
        if not any(pin in task.pinned for task in tasks):
            raise ValueError(f"--pin {pin}: no task has a context block of that name")
    return tasks


def read_students(arguments: argparse.Namespace) -> dict[str, Student]:
    """`--students` is a count or a file. The other options fill in what a student leaves out."""
    source = arguments.students
    if source.lstrip("-").isdecimal():
        values: list[Any] = [{}] * min(int(source), _MOST_STUDENTS + 1)
    else:
        values = read_values(source)
    if not 2 <= len(values) <= _MOST_STUDENTS:
        raise ValueError(f"--students {source}: a batch needs 2 to {_MOST_STUDENTS} students")
    defaults = {key: getattr(arguments, key) for key in ("model", "temperature", "system_prompt")}
    students = {}
    for number, value in enumerate(values, 1):
        with _blaming(f"student {number}"):
            fields = defaults | known_fields(value, _STUDENT_FIELDS)
            name = _label("name", fields.pop("name", f"student-{number}"))
            if name in students:
                raise ValueError(f"the name {name!r} is used twice")
            students[name] = _student(fields)
    return students


def _student(fields: dict[str, Any]) -> Student:
    if fields["model"] is None:
        raise ValueError("no model is named; give --model")
    if isinstance(fields["temperature"], str):
        try:
            fields["temperature"] = float(fields["temperature"])
        except ValueError:
            raise ValueError(f"temperature {fields['temperature']!r} is not a number") from None
    return Student(**fields)


def _task(value: Any, common_tags: dict[str, str], pins: list[str]) -> Task:
    fields = known_fields({"prompt": value} if isinstance(value, str) else value, _TASK_FIELDS)
    if not str(fields.get("prompt", "")).strip():
        raise ValueError("it has no prompt")
    for key in fields.keys() & {"domain", "difficulty", "task_id"}:
        fields[key] = _label(key, fields[key])
    tags = fields.get("tags", {})
    if not isinstance(tags, dict) or any(isinstance(tag, dict | list) for tag in tags.values()):
        raise ValueError('tags must be a flat object, such as {"release": "v12"}')
    fields["tags"] = tags | common_tags
    if isinstance(fields.get("pinned"), str):
        fields["pinned"] = [fields["pinned"]]
    task = Task(**fields)
    return replace(task, pinned=[*task.pinned, *task.context_blocks.keys() & pins])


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
