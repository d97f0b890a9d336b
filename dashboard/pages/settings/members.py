"""The settings tab for a project's members and invitations."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from dashboard.alerts.channels.base import Failure
from dashboard.common.db import write_transaction
from dashboard.common.links import absolute_url, base_url
from dashboard.pages.access import member_page, owner_action, require_owner
from dashboard.pages.accounts import mail
from dashboard.pages.form_secrets import seed_of
from dashboard.pages.rendering import render_page
from dashboard.projects import invitations, members, passwords, usernames
from dashboard.projects.models import Invitation, Membership, Project

_KEEP_AN_OWNER = "The project needs an owner. Make someone else one first."


class RoleForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Membership
        fields = ["role"]


class MemberForm(RoleForm):
    username = forms.CharField(max_length=150, validators=[UnicodeUsernameValidator()])
    field_order = ["username"]


class InvitationForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Invitation
        fields = ["email", "role"]

    def __init__(self, data: Any = None) -> None:
        super().__init__(data, auto_id="invitation_%s")
        self.fields["email"].validators.append(mail.is_plain)


@member_page
def members_page(request: HttpRequest, project: Project) -> HttpResponse:
    return _add(request, project) if request.method == "POST" else _render(request, project)


def _add(request: HttpRequest, project: Project) -> HttpResponse:
    """Add a user. An administrator can create the account on the way."""
    require_owner(request, project)
    form = MemberForm(request.POST)
    if not form.is_valid():
        return _render(request, project, member_form=form)
    username, role = usernames.meant(form.cleaned_data["username"]), form.cleaned_data["role"]
    user = User.objects.filter(username=username).first()
    if held := project.memberships.filter(user=user).exclude(role=role).first():
        return _render(request, project, held=held, asked_role=role)
    # The first of two clicks may have made this very user since the query above.
    namesakes = User.objects.filter(username__iexact=username).exclude(username=username)
    if user is None and namesakes.exists():
        form.add_error(
            "username", "Several usernames differ only in capitals. Type theirs exactly."
        )
        return _render(request, project, member_form=form)
    password = passwords.from_seed(seed_of(request))
    if user and not (passwords.is_printed(user) and user.check_password(password)):
        return _set_role(request, project, user, role)
    # Its creator knows its password, and would get into every project that later adds it.
    if not _creates_accounts(request):
        form.add_error("username", "There is no such user. Invite them instead.")
        return _render(request, project, member_form=form)
    draft = User()
    passwords.set_printed(draft, password)
    with write_transaction():
        user, _ = User.objects.get_or_create(
            username=username, defaults={"password": draft.password}
        )
        members.set_role(request, project, user, role)
    shown = password if user.check_password(password) else ""
    return _render(request, project, new_user=user, new_password=shown)


@owner_action
def change_role(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    membership = get_object_or_404(project.memberships, pk=pk)
    form = RoleForm(request.POST)
    if not form.is_valid():
        return _back(request, project, messages.ERROR, "There is no such role.")
    return _set_role(request, project, membership.user, form.cleaned_data["role"])


@owner_action
def remove(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    user = get_object_or_404(project.memberships, pk=pk).user
    try:
        members.remove(request, project, user)
    except members.LastOwner:
        return _back(request, project, messages.ERROR, _KEEP_AN_OWNER)
    if user == request.user:
        return redirect("home")
    return _back(request, project, messages.SUCCESS, f"{user} is no longer a member.")


@owner_action
def invite(request: HttpRequest, project: Project) -> HttpResponse:
    form = InvitationForm(request.POST)
    if not form.is_valid():
        return _render(request, project, invitation_form=form)
    key = seed_of(request)[:24].hex()
    invitation, is_new = invitations.create(request, project, key=key, **form.cleaned_data)
    if invitation.is_mailed:
        return _mailed(request, project, invitation)
    mail_failure = ""
    if is_new and settings.MAIL_SERVER and "show_link" not in request.POST:
        try:
            _mail(invitation, key)
            return _mailed(request, project, invitation)
        except Failure as failure:
            mail_failure = str(failure)
    link = f"{absolute_url('invitation', request=request)}?key={key}"
    return _render(request, project, invited=invitation, link=link, mail_failure=mail_failure)


@owner_action
def withdraw(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    invitation = get_object_or_404(project.invitations, pk=pk)
    if invitations.withdraw(request, project, invitation):
        text = f"The link for {invitation.email} no longer works."
        return _back(request, project, messages.SUCCESS, text)
    text = f"The link for {invitation.email} has been used. Remove the member instead."
    return _back(request, project, messages.ERROR, text)


def _mail(invitation: Invitation, key: str) -> None:
    context = {
        "invitation": invitation,
        "role": members.a_role(invitation.role),
        "link": f"{absolute_url('invitation')}?key={key}",
        "days": invitations.DAYS,
    }
    subject = f"Join {invitation.project.name} on Diversity Dashboard"
    mail.send(invitation.email, subject, "registration/mail/invitation.txt", context)
    with write_transaction():
        Invitation.objects.filter(pk=invitation.pk).update(is_mailed=True)


def _mailed(request: HttpRequest, project: Project, invitation: Invitation) -> HttpResponse:
    text = f"The invitation is sent to {invitation.email}."
    if base_url() == base_url(request):
        return _back(request, project, messages.SUCCESS, text)
    advice = (
        f"Its link leads to {base_url()}. If they cannot reach that, get a link instead, "
        "or have DIVERSITY_BASE_URL set."
    )
    return _back(request, project, messages.WARNING, f"{text} {advice}")


def _set_role(request: HttpRequest, project: Project, user: User, role: str) -> HttpResponse:
    try:
        members.set_role(request, project, user, role)
    except members.LastOwner:
        return _back(request, project, messages.ERROR, _KEEP_AN_OWNER)
    return _back(request, project, messages.SUCCESS, f"{user} is now a project {role}.")


def _creates_accounts(request: HttpRequest) -> bool:
    return settings.PASSWORD_SIGN_IN and getattr(request.user, "is_superuser", False)


def _render(request: HttpRequest, project: Project, **overrides: Any) -> HttpResponse:
    context = {
        "memberships": project.memberships.select_related("user").order_by("user__username"),
        "invitations": Invitation.objects.usable().filter(project=project).order_by("email"),
        "member_form": MemberForm(),
        "invitation_form": InvitationForm(),
        "creates_accounts": _creates_accounts(request),
        "days": invitations.DAYS,
    }
    return render_page(request, project, "settings/members.html", context | overrides)


def _back(request: HttpRequest, project: Project, level: int, text: str) -> HttpResponse:
    messages.add_message(request, level, text)
    return redirect("members", project.slug)
