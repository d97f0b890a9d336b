"""Signing in and out, by the ways that the settings allow."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib import admin
from django.contrib.admin.forms import AdminAuthenticationForm
from django.contrib.auth import views as auth
from django.contrib.auth.forms import AuthenticationForm
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from django.urls import path, reverse

from dashboard.pages.access import View
from dashboard.projects import passwords, usernames


def template_context(request: HttpRequest) -> dict[str, bool | Callable[[], bool]]:
    return {
        "passwords_are_on": settings.PASSWORD_SIGN_IN,
        "sign_on_is_on": settings.OIDC_PROVIDER is not None,
        "mail_is_on": settings.MAIL_SERVER is not None,
        "has_printed_password": lambda: (
            settings.PASSWORD_SIGN_IN and passwords.is_printed(request.user)
        ),
    }


def needs_passwords(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest, *arguments: Any, **options: Any) -> HttpResponseBase:
        if not settings.PASSWORD_SIGN_IN:
            raise PermissionDenied("Passwords are switched off here. Use single sign-on.")
        return view(request, *arguments, **options)

    return guarded


class SignInForm(AuthenticationForm):
    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": "No account has that name or address with that password.",
    }

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.fields["username"].label = "Username or email address"

    def clean_username(self) -> str:
        # Done before the password is tried, so that all spellings share one lockout.
        return usernames.meant(self.cleaned_data["username"], or_address=True)


class AdminSignInForm(AdminAuthenticationForm, SignInForm):
    pass


admin.site.login_form = AdminSignInForm


class SignIn(auth.LoginView):
    form_class = SignInForm

    def post(self, request: HttpRequest, *arguments: Any, **options: Any) -> Any:
        return needs_passwords(super().post)(request, *arguments, **options)


def admin_sign_in(request: HttpRequest) -> HttpResponseBase:
    """The admin's own form knows nothing of single sign-on."""
    if settings.OIDC_PROVIDER is None:
        return admin.site.login(request)
    if request.user.is_authenticated and not admin.site.has_permission(request):
        raise PermissionDenied("Only administrators can open the admin.")
    return auth.redirect_to_login(request.GET.get("next") or reverse("admin:index"))


ROUTES = [
    path("login/", SignIn.as_view(), name="login"),
    path("logout/", auth.LogoutView.as_view(), name="logout"),
]
