"""Django's SMTP backend, with a time limit for each reply. All mail goes through it."""

import smtplib
import ssl
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends.smtp import EmailBackend

from dashboard.alerts.channels import deadline
from dashboard.alerts.channels.base import Failure, Refused, Unanswered

NOT_SET_UP = "Email needs a mail server: set DIVERSITY_SMTP_URL and restart."
_START_MAIL_INPUT = 354


class MailBackend(EmailBackend):
    """Reads its server from the settings, and raises Failure, whose text a page may show."""

    def __init__(self, patience: float = deadline.PAGE_SECONDS, **_: Any) -> None:
        if settings.MAIL_SERVER is None:
            raise Failure(NOT_SET_UP)
        self.server = server = settings.MAIL_SERVER
        super().__init__(
            server.host,
            server.port,
            server.user,
            server.password,
            use_tls=server.scheme == "smtp+tls",
            use_ssl=server.scheme == "smtps",
            timeout=deadline.STEP_SECONDS,
        )
        # How long the server may take to accept a mail that it has been given.
        self.patience = patience
        # The recipients that were refused, where others were not.
        self.refused: list[str] = []

    @property
    def connection_class(self) -> Any:
        return partial(_SecureConnection if self.use_ssl else _Connection, self)

    def send_messages(self, email_messages: Sequence[EmailMessage]) -> int:
        if not (self.server.user + self.server.password).isascii():
            raise Refused(
                "The user and password in DIVERSITY_SMTP_URL may hold only ASCII characters. "
                "Change them on the mail server, or use an app password."
            )
        with closing(self):
            try:
                return super().send_messages(email_messages)
            except smtplib.SMTPRecipientsRefused as error:
                raise _failure(min(code for code, _ in error.recipients.values())) from None
            except smtplib.SMTPResponseException as error:
                raise _failure(error.smtp_code) from None
            except smtplib.SMTPNotSupportedError:
                raise Refused("The mail server does not offer TLS or sign-in as set up.") from None
            except OSError as error:
                raise Failure(deadline.explain(error)) from None

    def close(self) -> None:
        # A mail that was accepted must not count as failed because the goodbye was.
        with suppress(Failure, OSError):
            super().close()


class _Connection(smtplib.SMTP):
    def __init__(self, backend: MailBackend, *arguments: Any, **options: Any) -> None:
        self._backend, self._has_sent_mail = backend, False
        super().__init__(*arguments, **options)

    def getreply(self) -> tuple[int, bytes]:
        has_sent_mail, self._has_sent_mail = self._has_sent_mail, False
        seconds = self._backend.patience if has_sent_mail else deadline.STEP_SECONDS
        if self.sock:
            self.sock.settimeout(seconds)
        with deadline.limited(seconds, lambda: self.sock, Unanswered if has_sent_mail else Failure):
            code, text = super().getreply()
        self._has_sent_mail = code == _START_MAIL_INPUT
        return code, text

    def login(self, user: str, password: str, **options: Any) -> Any:
        # A password never goes in the clear to a server that can do better.
        self.ehlo_or_helo_if_needed()
        if self.has_extn("starttls") and not isinstance(self.sock, ssl.SSLSocket):
            self.starttls(context=deadline.tls())
        return super().login(user, password, **options)

    def sendmail(self, *arguments: Any, **options: Any) -> Any:
        refused = super().sendmail(*arguments, **options)
        self._backend.refused += refused
        return refused


class _SecureConnection(_Connection, smtplib.SMTP_SSL):
    pass


def _failure(code: int) -> Failure:
    return (Refused if code >= 500 else Failure)(f"The mail server answered {code}.")
