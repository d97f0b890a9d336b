"""Plain-text email, through the server that DIVERSITY_SMTP_URL names."""

import re
import smtplib
import socket
from contextlib import closing, suppress
from email import policy
from email.message import EmailMessage
from email.utils import format_datetime, parseaddr

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from dashboard.alerts.channels.base import Failure, Refused, Transport
from dashboard.alerts.channels.deadline import Deadline, tls
from dashboard.alerts.environment import MailServer
from dashboard.alerts.letters import Letter
from dashboard.alerts.models import Channel
from dashboard.common.values import shown

RECIPIENTS = 20
_NOT_SET_UP = "Email needs a mail server: set DIVERSITY_SMTP_URL and restart."


class Email(Transport):
    title = "Email"

    def read_target(self, text: str) -> str:
        # Names are dropped, as in a list pasted from a mail program: Ann <ann@example.com>
        bare = re.sub(r'(?:"[^"]*"\s*|[^,;<>@"]*)<([^<>]*)>', r" \1 ", text[:10_000])
        found = [word.removeprefix("mailto:") for word in re.findall(r"[^\s,;]+", bare)]
        addresses = list(dict.fromkeys(map(_address, found)))
        if not 1 <= len(addresses) <= RECIPIENTS:
            raise ValueError(f"Give from 1 to {RECIPIENTS} email addresses.")
        if settings.MAIL_SERVER is None:
            raise ValueError(_NOT_SET_UP)
        return ", ".join(addresses)

    def label(self, target: str) -> str:
        return target

    def send(self, channel: Channel, letter: Letter) -> str:
        if (server := settings.MAIL_SERVER) is None:
            raise Failure(_NOT_SET_UP)
        with Deadline() as deadline:
            try:
                refused = _hand_over(server, _mail(server, channel, letter), deadline)
            except smtplib.SMTPRecipientsRefused as error:
                raise _failure(min(code for code, _ in error.recipients.values())) from None
            except smtplib.SMTPResponseException as error:
                raise _failure(error.smtp_code) from None
            except smtplib.SMTPNotSupportedError:
                raise Refused("The mail server does not offer TLS or sign-in as set up.") from None
        return f"Accepted by the mail server{', except for ' if refused else ''}{refused}."


class _Client(smtplib.SMTP):
    def __init__(self, server: MailServer, deadline: Deadline) -> None:
        self._server, self._deadline = server, deadline
        super().__init__(server.host, server.port, socket.gethostname())

    def _get_socket(self, host: str, port: int, timeout: object) -> socket.socket:
        connection = self._deadline.connect([host], port)
        if self._server.scheme == "smtps":
            return tls().wrap_socket(connection, server_hostname=host)
        return connection


def _hand_over(server: MailServer, mail: EmailMessage, deadline: Deadline) -> str:
    """Returns the recipients that were refused, where others were not."""
    with closing(_Client(server, deadline)) as client:
        client.ehlo_or_helo_if_needed()
        # A password never goes in the clear to a server that can do better.
        if server.scheme == "smtp+tls" or (
            server.scheme == "smtp" and server.user and client.has_extn("starttls")
        ):
            client.starttls(context=tls())
        if server.user:
            client.login(server.user, server.password)
        refused = client.send_message(mail)
        with suppress(OSError):  # The mail is accepted: a failed goodbye must not send it again.
            client.quit()
    return ", ".join(refused)


def _mail(server: MailServer, channel: Channel, letter: Letter) -> EmailMessage:
    mail = EmailMessage(policy.SMTP.clone(cte_type="7bit"))
    # Left whole, "=?" in a domain's name would be read as an encoded word.
    mail["Subject"] = letter.title.replace("=?", "=\u200b?")
    mail["From"], mail["To"] = server.sender, channel.target
    mail["Date"] = format_datetime(letter.created_at)
    mail["Message-ID"] = f"<{letter.uid}@{parseaddr(server.sender)[1].rpartition('@')[2]}>"
    mail["Auto-Submitted"] = "auto-generated"
    texts = [f"{name.capitalize()}:\n{text}" for name, text in letter.texts.items()]
    mail.set_content("\n\n".join([letter.title, letter.body, letter.url, *texts]))
    return mail


def _address(text: str) -> str:
    with suppress(ValidationError, UnicodeError):
        validate_email(text)
        name, _, domain = text.rpartition("@")
        return f"{name}@{domain.encode('idna').decode()}"
    raise ValueError(f"{shown(text)} is not an email address.")


def _failure(code: int) -> Failure:
    return (Refused if code >= 500 else Failure)(f"The mail server answered {code}.")
