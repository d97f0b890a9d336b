"""The Decision Log: append-only JSON Lines, which any number of processes may share."""

import os
import uuid
from pathlib import Path
from typing import Any

from diversity.common.locks import locked
from diversity.records import STOPPED_EARLY, json_line, phases_of, plain, usable_answers


class DecisionLog:
    """A log file, created with its folder if need be.

    Raises OSError if the file cannot be written, and ValueError if it holds a JSON array.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a+b") as file:
            file.seek(0)
            start = file.read(256).lstrip(b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n")
        if start.startswith(b"["):
            raise ValueError(
                f"{self.path} holds a JSON array, which appending would break; "
                "give the Decision Log a file of its own"
            )

    def append(self, record: dict[str, Any]) -> None:
        """Write the diversity decision of a run record, without any of its text."""
        line = json_line(plain(_entry(record)))
        with (
            locked(self.path, wait=True) as descriptor,
            open(descriptor, "a+b", closefd=False) as file,
        ):
            if file.seek(0, os.SEEK_END):
                file.seek(-1, os.SEEK_END)
                # A writer that died mid-line must not take this entry with it.
                if file.read(1) != b"\n":
                    line = b"\n" + line
            file.write(line)


def _entry(record: dict[str, Any]) -> dict[str, Any]:
    phases = phases_of(record) or []
    answers = usable_answers(phases)
    names = [phase["student"] for phase in phases]
    # An entry has no responses, so a reader counts `students` to tell a failure from a collapse.
    context = {"domain": record["domain"], "students": [names[index] for index in answers]}
    if failed := [name for index, name in enumerate(names) if index not in answers]:
        context["failed_students"] = failed
    if STOPPED_EARLY in record["tags"]:
        context["tags"] = {STOPPED_EARLY: record["tags"][STOPPED_EARLY]}
    return {
        "id": uuid.uuid4().hex[:8],
        "timestamp": record["timestamp"],
        "type": "context_retrieved",
        "agent": record["agent"],
        "context": context,
        "choice": {
            "isolated_phases": record["isolated_phases"],
            "vendi_score": round(record["vendi_score"], 4),
            "collapsed": record["collapsed"],
            "selected_student": record["selected_student"],
            "batch_id": record["id"],
        },
        "expected": "",
        "task_id": "",
        "outcome": None,
        "score_delta": None,
        "success": None,
    }
