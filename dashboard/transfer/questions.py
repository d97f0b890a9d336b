"""Why an import stops before it stores anything, until the user has answered."""

from collections.abc import Iterable

from dashboard.common.errors import Unreadable

# Stands for `--group-by` where a field could stand.
GROUP_BY = "group_by"
# One way to settle a question: each field, and the column that would be it.
Answer = list[tuple[str, str]]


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
