"""What a reader of any format hands to the pipeline."""

from dataclasses import dataclass

from dashboard.common.errors import BadValue, Code


@dataclass(slots=True)
class Item:
    """One would-be record: a parsed value, or the reason why it could not be parsed."""

    value: object = None
    error: BadValue | None = None
    line: int = 0
    # Tells apart records with neither id nor time; see `RunRecord.place`.
    place: str = ""


class Malformed(BadValue):
    """The bytes at this place are not a value at all."""

    def __init__(self, message: str) -> None:
        super().__init__(None, message, Code.MALFORMED)
