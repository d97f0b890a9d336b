"""Mails links for new passwords. One that the mail server cannot take now is sent when it can."""

import logging
from datetime import timedelta

from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.utils import timezone
from django.utils.http import urlsafe_base64_encode

from dashboard.alerts.channels.base import Failure, Refused, Unanswered
from dashboard.common.db import write_transaction
from dashboard.common.links import absolute_url
from dashboard.pages.accounts import mail
from dashboard.projects.models import ResetMail

logger = logging.getLogger(__name__)

BETWEEN_TRIES = timedelta(minutes=1)
WORTH_SENDING = timedelta(days=1)


def ask(user: User) -> None:
    now = timezone.now()
    times = {"asked_at": now, "due_at": now + BETWEEN_TRIES}
    with write_transaction():
        owed, _ = ResetMail.objects.update_or_create(user=user, defaults=times)
    _try(owed)


def send_next() -> bool:
    """The worker's step. Returns whether more may be waiting."""
    now = timezone.now()
    due = ResetMail.objects.filter(due_at__lte=now)
    if (owed := due.select_related("user").order_by("due_at").first()) is None:
        return False
    with write_transaction():
        is_ours = due.filter(pk=owed.pk).update(due_at=now + BETWEEN_TRIES)
    if is_ours:
        _try(owed)
    return True


def _try(owed: ResetMail) -> None:
    try:
        if _is_wanted(owed):
            _send(owed.user)
    except Failure as failure:
        logger.warning("The mail to reset the password of %s failed. %s", owed.user, failure)
        # An unanswered mail may have arrived, and trying on would flood the mailbox.
        if not isinstance(failure, Refused | Unanswered):
            return
    with write_transaction():
        ResetMail.objects.filter(pk=owed.pk, asked_at=owed.asked_at).delete()


def _is_wanted(owed: ResetMail) -> bool:
    user = owed.user
    got_in = user.last_login is not None and user.last_login > owed.asked_at
    is_recent = timezone.now() - owed.asked_at < WORTH_SENDING
    can_reset = user.is_active and bool(user.email) and user.has_usable_password()
    return is_recent and can_reset and not got_in


def _send(user: User) -> None:
    """The link is made now, so that its hour starts when it is sent."""
    uid = urlsafe_base64_encode(str(user.pk).encode())
    link = absolute_url("password_reset_confirm", uid, default_token_generator.make_token(user))
    subject = "Reset your Diversity Dashboard password"
    mail.send(user.email, subject, "registration/mail/reset.txt", {"user": user, "link": link})
