"""Finds the task in a user's message, and the student to whom it is put."""

import re

_TASK_HEADING = re.compile(r"^## Task:?[ \t]*\r?$", re.MULTILINE | re.IGNORECASE)
_FENCE_OR_HEADING = re.compile(r"^(?:```|~~~|## )", re.MULTILINE)
# school-core ends the task's section with this sentence, which differs for each student.
_CLOSING = re.compile(
    r"^Reason from the context above as student (.{1,200}?)\.(?: Do not assume|[ \t\r]*$)",
    re.MULTILINE,
)
# How `build_isolated_prompt` begins.
_OPENING = re.compile(r"# (.{1,200})\n\n## Your context\n")


def task_of(message: str) -> str:
    """Return the `## Task` section, up to the next `##` heading; without one, the message."""
    if (heading := _TASK_HEADING.search(message)) is None:
        return message
    rest, fence = message[heading.end() :].strip(), ""
    if closing := _CLOSING.search(rest):
        return rest[: closing.start()].rstrip() or message
    for found in _FENCE_OR_HEADING.finditer(rest):
        if found[0] != "## ":
            fence = "" if fence == found[0] else fence or found[0]
        elif not fence and found.start():
            return rest[: found.start()].rstrip()
    return rest or message


def addressee_of(message: str) -> str:
    """Return the student that a prompt for an isolated phase names."""
    if not _TASK_HEADING.search(message):
        return ""
    found = _CLOSING.search(message) or _OPENING.match(message)
    return found[1].strip() if found else ""
