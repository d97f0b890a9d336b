"""Decides which account, if any, belongs to a person for whom the OpenID provider vouches."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import IntegrityError
from django.http import HttpRequest

from dashboard.common.db import write_transaction
from dashboard.projects import audit_log, invitations
from dashboard.projects.models import Identity, Invitation

BACKEND = "dashboard.projects.identities.SignOnBackend"
_USERNAME_CHARACTERS = 150
GOOGLE = ("https://accounts.google.com", "accounts.google.com")
_GMAIL = ("@gmail.com", "@googlemail.com")
# Microsoft Entra ID has a claim of its own.
_VERIFICATIONS = ("email_verified", "xms_edov")


class Refused(Exception):
    """The person may not enter. The message is written for them."""


class StaleAnswer(Refused):
    """The provider's answer belongs to no sign-in that this browser has under way."""


class ProviderFailure(Exception):
    """The provider is out of reach, or its answer cannot be used. The message is for the log."""


class SignOnBackend(ModelBackend):
    """Keeps the sessions that single sign-on began, and takes no password."""

    def authenticate(self, request: HttpRequest | None, *_: Any, **__: Any) -> None:
        return None


def account_for(issuer: str, subject: str, claims: Mapping[str, Any]) -> User:
    """An address matters only the first time. After that, the provider's own id does."""
    try:
        with write_transaction():
            known = Identity.objects.filter(issuer=issuer, subject=subject).first()
            if known and not known.is_confirmed:
                _confirm(known, claims)
            user = (
                known.user if known else _admit(issuer, subject, _verified_address(issuer, claims))
            )
            if not user.is_active:
                raise Refused("Your account is switched off. An administrator can switch it on.")
    except (IntegrityError, invitations.Unusable):
        raise Refused("Another sign-in crossed this one. Try again.") from None
    return user


def _confirm(identity: Identity, claims: Mapping[str, Any]) -> None:
    """The address must be the account's own: a personal account can add one at Gmail."""
    if _verified_address(identity.issuer, claims) != identity.user.email.lower():
        raise Refused(
            "Your account here has another address than the provider gives. "
            "Ask an administrator to check that it is yours, and to set the address."
        )
    identity.is_confirmed = True
    identity.save(update_fields=["is_confirmed"])


def _verified_address(issuer: str, claims: Mapping[str, Any]) -> str:
    if reason := objection(issuer, claims):
        raise Refused(reason)
    address: str = claims["email"]
    # Outside ASCII, two addresses can differ and yet be equal but for case.
    if address.isascii() and len(address) <= _USERNAME_CHARACTERS:
        with suppress(ValidationError):
            validate_email(address)
            return address.lower()
    raise Refused(f"The address {address} cannot be used here.")


def _admit(issuer: str, subject: str, address: str) -> User:
    """Trust `User.email`: only administrators set one without proof that it is the user's."""
    users = list(User.objects.filter(email__iexact=address))
    invited = Invitation.objects.usable().filter(email__iexact=address).order_by("project")
    if len(users) > 1:
        raise Refused(f"Several accounts have the address {address}. Ask an administrator.")
    if users and users[0].identities.filter(issuer=issuer).exists():
        raise Refused(
            f"The account with the address {address} belongs to another user of the provider. "
            "Ask an administrator."
        )
    user = users[0] if users else _create(address, invited.exists())
    user.identities.create(issuer=issuer, subject=subject)
    if users:
        audit_log.record(user, None, "members", f"Joined {user} to {address} at {issuer}.")
    for invitation in invited:
        invitations.accept(invitation, user)
    return user


def _create(address: str, is_invited: bool) -> User:
    assert settings.OIDC_PROVIDER
    if not is_invited and not settings.OIDC_PROVIDER.allows(address):
        raise Refused(f"{address} has no access. Ask a project’s owner to invite that address.")
    if User.objects.filter(username__iexact=address).exists():
        raise Refused(
            f"An account is named {address}, but does not have that email address. "
            "If it is yours, ask an administrator to set the address."
        )
    return User.objects.create_user(address, address)


def objection(issuer: str, claims: Mapping[str, Any]) -> str | None:
    """Say why the claims do not prove the address in them, or return None if they do."""
    address = claims.get("email")
    if not address or not isinstance(address, str):
        return "The provider did not give your email address, which a first sign-in needs."
    said = [claims[name] for name in _VERIFICATIONS if claims.get(name) is not None]
    # Providers send true, "true" and "1".
    if not said or any(str(value).lower() not in ("true", "1") for value in said):
        return f"The provider does not say that {address} is verified. Verify it there."
    # Google checked any other address only once, and its mailbox may have changed hands since.
    if issuer in GOOGLE and not (claims.get("hd") or address.lower().endswith(_GMAIL)):
        return (
            f"That is a personal Google account, so Google does not vouch for {address}. "
            "Use a Google Workspace or Gmail account."
        )
    return None
