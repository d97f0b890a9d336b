"""What a new install needs before anyone can sign in or send a record."""

from django.conf import settings
from django.contrib.auth.models import User

from dashboard.common.db import write_transaction
from dashboard.pages.settings.examples import curl_line
from dashboard.projects import passwords, tokens
from dashboard.runtime.commands import DEFAULT_PROJECT, project_to_write
from dashboard.runtime.database import setup_lock

ADMIN = "admin"


def welcome(address: str) -> str:
    """Create the admin and a token if there is no user yet, and say how to get in."""
    if not settings.PASSWORD_SIGN_IN:
        return _without_passwords(address)
    with setup_lock():
        if User.objects.exists():
            return "Forgot a password? Run: diversity-dashboard changepassword USERNAME"
        admin = User(username=ADMIN, is_staff=True, is_superuser=True)
        password = passwords.set_printed(admin)
        with write_transaction():
            admin.save()
            token = tokens.issue(project_to_write(DEFAULT_PROJECT), "First start")
    return (
        f"Sign in at {address}/accounts/login/ (this is shown only once)\n"
        f"  Username: {ADMIN}\n"
        f"  Password: {password}\n\n"
        f"Send a first record:\n  {curl_line(address, token)}"
    )


def _without_passwords(address: str) -> str:
    administrators = User.objects.filter(is_superuser=True, is_active=True)
    if administrators.exclude(email="", identities=None).exists():
        return f"Sign in with single sign-on at {address}/accounts/login/"
    return (
        "Passwords are off, and no administrator has an address for single sign-on. Run:\n"
        "  diversity-dashboard createsuperuser --noinput --username NAME --email ADDRESS"
    )
