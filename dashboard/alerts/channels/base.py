"""What a kind of channel must do, and how it says that it could not."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

from dashboard.alerts.message_text import MessageText
from dashboard.alerts.models import Channel

_CROWDS = re.compile(r"@(?=everyone|here|channel|group)", re.IGNORECASE)


class Failure(Exception):
    """A message did not arrive, and may next time. Pages show the text, so it holds no secret."""

    def __init__(self, reason: str, retry_after: float = 0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class Unanswered(Failure):
    """A message went out, and nobody knows whether the receiver took it."""


class Refused(Failure):
    """The receiver will not take this message until someone mends something."""


class Gone(Refused):
    """Sending anything to this channel again would not help."""


class Transport(ABC):
    title: ClassVar[str]
    # The least time between two messages to one channel.
    spacing_seconds: ClassVar[float] = 0
    # People read it, so alerts that open together go as one message that lists them.
    gathers: ClassVar[bool] = False

    @abstractmethod
    def read_target(self, text: str) -> str:
        """Return the target as it is to be stored. Raises ValueError with the cause."""

    @abstractmethod
    def label(self, target: str) -> str:
        """Return as much of the target as is no secret."""

    @abstractmethod
    def send(self, channel: Channel, message: MessageText) -> str:
        """Send one message and say, in a sentence, how it was taken. Raises Failure."""

    def new_secret(self, seed: bytes) -> str:
        return ""


def fit(text: str, limit: int, escape: Callable[[str], str]) -> str:
    """Escape a user's text for a chat, and cut it to `limit` without splitting an escape."""
    # A zero-width space keeps the word readable, and no chat takes it for a mention.
    pieces = [escape(character) for character in _CROWDS.sub("@\u200b", text[: limit + 1])]
    # Chats count in UTF-16, where an emoji is two.
    sizes = [len(piece.encode("utf-16-le")) // 2 for piece in pieces]
    size = sum(sizes)
    if size <= limit:
        return "".join(pieces)
    while size >= limit:
        size -= sizes.pop()
    return "".join(pieces[: len(sizes)]) + "…"
