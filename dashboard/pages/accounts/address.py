"""Setting one's own email address. It counts only once a link mailed to it has been opened."""

from typing import Any, cast

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.core import signing
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from dashboard.alerts.channels.base import Failure
from dashboard.common.db import write_transaction
from dashboard.common.links import absolute_url
from dashboard.pages.accounts import mail
from dashboard.pages.accounts.passwords import SECONDS_BETWEEN_MAILS
from dashboard.pages.accounts.sign_in import needs_passwords


class AddressForm(forms.Form):
    email = forms.EmailField(label="New email address", max_length=254, validators=[mail.is_plain])
    password = forms.CharField(
        label="Your password",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )

    def __init__(self, user: User, data: Any) -> None:
        super().__init__(data)
        self.user = user

    def clean_password(self) -> None:
        # The address can reset the password, so an open session must not be enough to change it.
        if not self.user.check_password(self.cleaned_data["password"]):
            raise forms.ValidationError("That is not your password.")


@needs_passwords
@login_required
def address_page(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    form = AddressForm(user, request.POST or None)
    if settings.MAIL_SERVER and form.is_valid():
        address = form.cleaned_data["email"]
        try:
            _send_link(user, address)
        except Failure as failure:
            form.add_error(None, f"The mail was not sent. {failure}")
        else:
            messages.success(request, f"Open the link that was sent to {address}, within an hour.")
            return redirect("address")
    return render(request, "registration/address.html", {"form": form})


@needs_passwords
@login_required
def confirm(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    try:
        key, lifetime = request.GET.get("key", ""), settings.PASSWORD_RESET_TIMEOUT
        address = signing.loads(key, salt=_salt(user), max_age=lifetime)
    except signing.BadSignature:
        messages.error(request, "That link is used, expired or meant for another account.")
        return redirect("address")
    with write_transaction():
        if User.objects.filter(email__iexact=address).exclude(pk=user.pk).exists():
            messages.error(request, f"Another account already has the address {address}.")
        else:
            User.objects.filter(pk=user.pk).update(email=address)
            messages.success(request, "The address is confirmed.")
    return redirect("address")


def _send_link(user: User, address: str) -> None:
    recent = f"address-{user.pk}-{address}"
    if cache.get(recent):
        return
    link = f"{absolute_url('address-confirm')}?key={signing.dumps(address, salt=_salt(user))}"
    context = {"user": user, "link": link}
    mail.send(address, "Confirm your email address", "registration/mail/address.txt", context)
    cache.set(recent, True, SECONDS_BETWEEN_MAILS)


def _salt(user: User) -> str:
    """Tie a link to one account, until its address or its password changes."""
    return f"address:{user.pk}:{user.email}:{user.password}"
