"""Passwords that we made up and showed, which their users should replace."""

import secrets
from base64 import urlsafe_b64encode

from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.hashers import make_password
from django.core.exceptions import ValidationError

# The mark is the start of the hash's salt, so that it goes with the password whatever replaces
# that: a page, the admin or a command. Django's own salts have no hyphen.
_MARK = "printed-"


def from_seed(seed: bytes) -> str:
    return urlsafe_b64encode(seed[:15]).decode()


def set_printed(user: AbstractBaseUser, password: str = "") -> str:
    """Give the user this password or a random one, and return it. The caller saves the user."""
    password = password or from_seed(secrets.token_bytes(15))
    user.password = make_password(password, salt=_MARK + secrets.token_hex(12))
    return password


def is_printed(user: object) -> bool:
    return isinstance(user, AbstractBaseUser) and f"${_MARK}" in user.password


class NotPrintedValidator:
    """Setting the printed password again would take its mark off."""

    def validate(self, password: str, user: AbstractBaseUser | None = None) -> None:
        if user and is_printed(user) and user.check_password(password):
            raise ValidationError("This is the first password. Choose one of your own.")

    def get_help_text(self) -> str:
        return ""
