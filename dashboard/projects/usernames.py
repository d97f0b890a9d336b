"""Finds the account that someone means by a name, however they capitalise it."""

from django.contrib.auth.models import User


def meant(typed: str, *, or_address: bool = False) -> str:
    """Return the one username that fits, and else what was typed."""
    if User.objects.filter(username=typed).exists():
        return typed
    # SQLite knows the cases of ASCII only.
    accounts, folded = User.objects.values_list("username", "email"), typed.casefold()
    found = [name for name, _ in accounts if name.casefold() == folded]
    if or_address and not found:
        found = [name for name, address in accounts if address.casefold() == folded]
    return found[0] if len(found) == 1 else typed
