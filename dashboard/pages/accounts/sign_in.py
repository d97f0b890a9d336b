"""Signing in: by password, or by leaving for the provider of single sign-on and coming back."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib import admin, auth, messages
from django.contrib.admin.forms import AdminAuthenticationForm
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView, redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache

from dashboard.common.links import absolute_url
from dashboard.pages.access import View
from dashboard.projects import identities, passwords, usernames

logger = logging.getLogger(__name__)

_NEXT = "sign_on_next"
_FAILED = (
    "Single sign-on failed: the provider is out of reach, or its answer cannot be used. "
    "Try again. If it goes on, an administrator finds the cause in the server’s log."
)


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


class SignIn(LoginView):
    form_class = SignInForm

    def post(self, request: HttpRequest, *arguments: Any, **options: Any) -> Any:
        return needs_passwords(super().post)(request, *arguments, **options)


def admin_sign_in(request: HttpRequest) -> HttpResponseBase:
    """The admin's own form knows nothing of single sign-on."""
    if settings.OIDC_PROVIDER is None:
        return admin.site.login(request)
    if request.user.is_authenticated and not admin.site.has_permission(request):
        raise PermissionDenied("Only administrators can open the admin.")
    return redirect_to_login(request.GET.get("next") or reverse("admin:index"))


def _sign_on_step(view: View) -> View:
    """Lead back to the sign-in page, with the cause, when a step fails."""

    @never_cache
    @wraps(view)
    def guarded(request: HttpRequest) -> HttpResponseBase:
        if settings.OIDC_PROVIDER is None:
            raise Http404
        try:
            return view(request)
        except identities.StaleAnswer as refusal:
            if request.user.is_authenticated:  # The Back button, or a second tab
                return redirect(_destination(request))
            messages.error(request, str(refusal))
        except identities.Refused as refusal:
            messages.error(request, str(refusal))
        except identities.ProviderFailure as failure:
            logger.warning("Single sign-on failed: %.300s", failure)
            messages.error(request, _FAILED)
        return redirect_to_login(_destination(request))

    return guarded


@_sign_on_step
def begin_sign_on(request: HttpRequest) -> HttpResponse:
    from dashboard.pages.accounts import openid

    wanted = request.GET.get("next", "")
    is_ours = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None)
    request.session[_NEXT] = wanted if is_ours else ""
    return openid.begin(request, absolute_url("sign-on-callback", request=request))


@_sign_on_step
def finish_sign_on(request: HttpRequest) -> HttpResponse:
    from dashboard.pages.accounts import openid

    destination = _destination(request)
    auth.login(request, identities.account_for(*openid.finish(request)), identities.BACKEND)
    return redirect(destination)


def _destination(request: HttpRequest) -> str:
    return request.session.get(_NEXT) or reverse("home")
