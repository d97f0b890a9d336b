"""What the channels that post JSON share."""

import socket
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from typing import ClassVar
from urllib.parse import urlsplit

from dashboard.alerts.channels import deadline, guard, http_post
from dashboard.alerts.channels.base import Failure, Gone, Refused, Transport, Unanswered
from dashboard.alerts.channels.http_post import Answer

URL_CHARACTERS = 2_000
_WORTH_ANOTHER_TRY = (408, 425, 429)
# A gateway in front of the receiver has given up on it, maybe after passing the message on.
_FROM_A_GATEWAY = (502, 504)
_PHRASES = {status.value: f" {status.phrase}" for status in HTTPStatus}


class Poster(Transport):
    # The statuses by which this kind of receiver says that the address is no more.
    gone_statuses: ClassVar[tuple[int, ...]] = (410,)

    def read_target(self, text: str) -> str:
        url = text.strip().strip("<>\"'")
        if len(url) > URL_CHARACTERS:
            raise ValueError(f"The address is past the limit of {URL_CHARACTERS:,} characters.")
        host = http_post.host_of(url)
        # Only what is plainly private is refused here: a name is checked at each connection.
        try:
            with suppress(socket.gaierror):
                guard.permitted_addresses(host, look_up=host == "localhost")
        except Refused as refusal:
            raise ValueError(str(refusal)) from None
        return url

    def label(self, target: str) -> str:
        return urlsplit(target).netloc.rpartition("@")[2]

    def post(self, url: str, body: bytes, headers: dict[str, str] | None = None) -> str:
        return self.outcome(self.answer_to(url, body, headers))

    def answer_to(self, url: str, body: bytes, headers: dict[str, str] | None = None) -> Answer:
        # A chat cannot tell a retry from a new message, so it gets longer to answer the first.
        patience = deadline.PAGE_SECONDS if self.gathers else deadline.STEP_SECONDS
        return http_post.post(url, body, headers or {}, patience)

    def outcome(self, answer: Answer) -> str:
        """Say how a message was taken, or raise Failure."""
        status = answer.status
        # The receiver's own words are never kept: they may repeat the address or the message.
        result = f"Answered {status}{_PHRASES.get(status, '')}"
        if 200 <= status < 300:
            return f"{result}."
        if status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
            raise Failure(http_post.NOT_SIGNED_IN)
        if status in self.gone_statuses:
            raise Gone(f"{result}, so the channel is switched off until a test succeeds.")
        if 300 <= status < 400:
            raise Refused(f"{result}. Redirects are not followed: add the final address.")
        if 400 <= status < 500 and status not in _WORTH_ANOTHER_TRY:
            raise Refused(f"{result}.")
        kind = Unanswered if status in _FROM_A_GATEWAY else Failure
        raise kind(f"{result}.", self.retry_after(answer))

    def retry_after(self, answer: Answer) -> float:
        """Return the seconds that the receiver asks us to wait."""
        with suppress(ValueError):
            return float(answer.retry_after)
        with suppress(ValueError, OverflowError):
            if date := parsedate_tz(answer.retry_after):
                return mktime_tz(date) - time.time()
        return 0
