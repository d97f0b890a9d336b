"""Changing and resetting a password, by Django's own views."""

from typing import Any

from axes.utils import reset as end_lockout
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import forms, views
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.urls import reverse_lazy

from dashboard.pages.accounts import reset_mails
from dashboard.pages.accounts.sign_in import needs_passwords

SECONDS_BETWEEN_MAILS = 60


class ResetForm(forms.PasswordResetForm):
    def save(self, *arguments: Any, **options: Any) -> None:
        for user in self.get_users(self.cleaned_data["email"]):
            # Anyone can send this form, and must not be able to flood a mailbox with it.
            if cache.add(f"password-reset-{user.pk}", True, SECONDS_BETWEEN_MAILS):
                reset_mails.ask(user)


class Reset(views.PasswordResetView):
    form_class = ResetForm

    def post(self, request: HttpRequest, *arguments: Any, **options: Any) -> HttpResponse:
        answer = super().post if settings.MAIL_SERVER else self.get
        return answer(request, *arguments, **options)


class ResetConfirm(views.PasswordResetConfirmView):
    template_name = "registration/reset_confirm.html"
    success_url = reverse_lazy("login")

    def form_valid(self, form: Any) -> HttpResponse:
        end_lockout(username=form.user.get_username())
        messages.success(self.request, f"The password is set. Sign in as {form.user}.")
        return super().form_valid(form)


_PASSWORD, _RESET = "registration/password.html", "registration/reset.html"
change = needs_passwords(views.PasswordChangeView.as_view(template_name=_PASSWORD))
changed = needs_passwords(views.PasswordChangeDoneView.as_view(template_name=_PASSWORD))
reset = needs_passwords(Reset.as_view(template_name=_RESET))
reset_sent = needs_passwords(views.PasswordResetDoneView.as_view(template_name=_RESET))
reset_confirm = needs_passwords(ResetConfirm.as_view())
