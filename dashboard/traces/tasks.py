"""Finds the task in a user's message."""

import re

_TASK_HEADING = re.compile(r"^## Task:?[ \t]*\r?$", re.MULTILINE | re.IGNORECASE)
_FENCE_OR_HEADING = re.compile(r"^(?:```|~~~|## )", re.MULTILINE)


def task_of(message: str) -> str:
    """Return the `## Task` section, up to the next `##` heading; without one, the message."""
    if (heading := _TASK_HEADING.search(message)) is None:
        return message
    rest, fence = message[heading.end() :].strip(), ""
    for found in _FENCE_OR_HEADING.finditer(rest):
        if found[0] != "## ":
            fence = "" if fence == found[0] else fence or found[0]
        elif not fence and found.start():
            return rest[: found.start()].rstrip()
    return rest or message
