"""The page that an invitation's link opens. Opening it changes nothing: mail scanners do that."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from dashboard.common.db import write_transaction
from dashboard.projects import invitations, members
from dashboard.projects.models import Invitation, Project


class AccountForm(UserCreationForm):  # type: ignore[type-arg]
    def __init__(self, invitation: Invitation, data: Any) -> None:
        # An owner who was shown the link could open it, so that proves no address.
        address = invitation.email if invitation.is_mailed else ""
        super().__init__(data, instance=User(email=address))
        self.fields["username"].help_text = "Letters, digits and . + - _"
        self.fields["password2"].help_text = ""

    def clean_username(self) -> str:
        username = super().clean_username()
        if username and "@" in User.normalize_username(username):
            # Single sign-on names accounts by their addresses, and nobody may pose as one.
            raise forms.ValidationError("Choose a name without @.")
        return username


@never_cache
def invitation_page(request: HttpRequest) -> HttpResponse:
    # The key is in the query string, which the server never logs.
    invitation = invitations.find(request.GET.get("key", "").strip())
    if invitation is None or not invitations.is_usable(invitation):
        return _unusable(request, invitation)
    has_account = User.objects.filter(email__iexact=invitation.email).exists()
    form = None
    # Where a link proves its address, a second account with it would make that ambiguous.
    if settings.PASSWORD_SIGN_IN and not (has_account and invitation.is_mailed):
        form = AccountForm(invitation, request.POST if "username" in request.POST else None)
    try:
        if request.method == "POST" and request.user.is_authenticated:
            invitations.accept(invitation, request.user)
            return _welcome(request, invitation.project)
        if form and form.is_valid():
            _create_account(request, invitation, form)
            return _welcome(request, invitation.project)
    except (invitations.Unusable, IntegrityError):  # Another request got there first.
        return redirect(request.get_full_path())
    context = {"invitation": invitation, "role": members.a_role(invitation.role), "form": form}
    return render(request, "registration/invitation.html", context)


def _create_account(request: HttpRequest, invitation: Invitation, form: AccountForm) -> None:
    user = form.save(commit=False)  # Hashing is slow, and so comes before the transaction.
    with write_transaction():
        user.save()
        invitations.accept(invitation, user)
    auth.login(request, user, "django.contrib.auth.backends.ModelBackend")


def _welcome(request: HttpRequest, project: Project) -> HttpResponse:
    messages.success(request, f"You have joined {project.name}.")
    return redirect(project)


def _unusable(request: HttpRequest, invitation: Invitation | None) -> HttpResponse:
    visible = Project.objects.visible_to(request.user)
    if invitation and invitation.used_at and visible.filter(pk=invitation.project_id).exists():
        return redirect(invitation.project)
    context = {"is_used": invitation and invitation.used_at, "days": invitations.DAYS}
    return render(request, "registration/invitation_gone.html", context, status=410)
