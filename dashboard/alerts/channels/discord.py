"""Discord's webhooks."""

import json
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from dashboard.alerts.channels.base import fit
from dashboard.alerts.channels.http_post import Answer
from dashboard.alerts.channels.posting import Poster
from dashboard.alerts.message_text import MessageText
from dashboard.alerts.models import Channel
from dashboard.common.db import to_json

_COLOURS = {"resolved": 0x46B08C, "test": 0x3B5BDB}
_RED = 0xDC3545
_FORUM_NEEDS_A_THREAD = 220001


class Discord(Poster):
    title = "Discord"
    gathers = True
    gone_statuses = (404, 410)

    def send(self, channel: Channel, message: MessageText) -> str:
        link = fit(f"{message.link_text}: {message.url}", 400, str)
        # The parts' limits add up to less than the 6,000 characters of a whole embed.
        embed = {
            # Discord refuses a whole message whose `url` has a host without a dot.
            "description": f"{fit(message.body, 3_500, _escape)}\n\n{link}",
            "color": _COLOURS.get(message.kind, _RED),
            "fields": [
                {"name": name.capitalize(), "value": fit(text, 1_024, _escape)}
                for name, text in message.texts.items()
            ],
        }
        payload = {
            "content": fit(message.title, 2_000, _escape),
            "embeds": [embed],
            "allowed_mentions": {"parse": []},
        }
        url = _waiting(channel.target)
        answer = self.answer_to(url, to_json(payload).encode())
        if _field(answer, "code") == _FORUM_NEEDS_A_THREAD:
            as_post = {**payload, "thread_name": fit(message.title, 100, str)}
            answer = self.answer_to(url, to_json(as_post).encode())
        return self.outcome(answer)

    def retry_after(self, answer: Answer) -> float:
        with suppress(ValueError, TypeError, OverflowError):
            return max(float(_field(answer, "retry_after")), super().retry_after(answer))
        return super().retry_after(answer)


def _field(answer: Answer, name: str) -> Any:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return json.loads(answer.body)[name]
    return None


def _escape(character: str) -> str:
    return f"\\{character}" if character in "\\*_~`|<>[]#" else character


def _waiting(url: str) -> str:
    """Without `wait`, Discord reports success before it has looked at the message."""
    parts = urlsplit(url)
    return parts._replace(query=urlencode(dict(parse_qsl(parts.query), wait="true"))).geturl()
