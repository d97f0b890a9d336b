"""Plain-text email, through the server that DIVERSITY_SMTP_URL names."""

import re
from contextlib import suppress
from email.utils import format_datetime, parseaddr

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.mail import EmailMessage
from django.core.validators import validate_email

from dashboard.alerts.channels.base import Transport
from dashboard.alerts.channels.smtp import NOT_SET_UP, MailBackend
from dashboard.alerts.message_text import MessageText
from dashboard.alerts.models import Channel
from dashboard.common.values import shown

RECIPIENTS = 20
# A server that is slow to accept a mail has often delivered it (RFC 5321, 4.5.3.2.6).
PATIENCE_SECONDS = 600


class Email(Transport):
    title = "Email"
    gathers = True

    def read_target(self, text: str) -> str:
        # Names are dropped, as in a list pasted from a mail program: Ann <ann@example.com>
        bare = re.sub(r'(?:"[^"]*"\s*|[^,;<>@"]*)<([^<>]*)>', r" \1 ", text[:10_000])
        found = [word.removeprefix("mailto:") for word in re.findall(r"[^\s,;]+", bare)]
        addresses = list(dict.fromkeys(map(_address, found)))
        if not 1 <= len(addresses) <= RECIPIENTS:
            raise ValueError(f"Give from 1 to {RECIPIENTS} email addresses.")
        if settings.MAIL_SERVER is None:
            raise ValueError(NOT_SET_UP)
        return ", ".join(addresses)

    def label(self, target: str) -> str:
        return target

    def send(self, channel: Channel, message: MessageText) -> str:
        backend = MailBackend() if message.kind == "test" else MailBackend(PATIENCE_SECONDS)
        texts = [f"{name.capitalize()}:\n{text}" for name, text in message.texts.items()]
        sender = backend.server.sender
        mail = EmailMessage(
            # Left whole, "=?" in a domain's name would be read as an encoded word.
            subject=message.title.replace("=?", "=\u200b?"),
            body="\n\n".join([message.title, message.body, message.url, *texts]) + "\n",
            from_email=sender,
            to=channel.target.split(", "),
            headers={
                "Date": format_datetime(message.created_at),
                "Message-ID": f"<{message.uid}@{parseaddr(sender)[1].rpartition('@')[2]}>",
                "Auto-Submitted": "auto-generated",
            },
        )
        backend.send_messages([mail])
        refused = ", ".join(backend.refused)
        return f"Accepted by the mail server{', except for ' if refused else ''}{refused}."


def _address(text: str) -> str:
    with suppress(ValidationError, UnicodeError):
        validate_email(text)
        name, _, domain = text.rpartition("@")
        return f"{name}@{domain.encode('idna').decode()}"
    raise ValueError(f"{shown(text)} is not an email address.")
