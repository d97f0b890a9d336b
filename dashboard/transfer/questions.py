"""Why an import stops before it stores anything, until the user has answered."""

from dashboard.common.errors import Unreadable


class Question(Unreadable):
    """The file can be read, but in more than one way."""


class Unclear(Question):
    """The user has to say which column is which."""


class WhichFile(Question):
    """The user has to say whether this is a new version of an imported file, or another file."""

    def __init__(self, evidence: str) -> None:
        super().__init__(f"this may be a new version of a file, or another file: {evidence}")
