"""Links that let one person into a project, once. Only a hash of each is stored."""

from datetime import timedelta
from typing import cast

from django.contrib.auth.models import User
from django.http import HttpRequest
from django.utils import timezone

from dashboard.projects import audit_log, members, tokens
from dashboard.projects.models import Invitation, Membership, Project

DAYS = 7


class Unusable(Exception):
    """The invitation was used, withdrawn or replaced a moment ago."""


def create(
    request: HttpRequest, project: Project, email: str, role: str, key: str
) -> tuple[Invitation, bool]:
    """Return the key's invitation, and whether it is new. It replaces any other to that address."""
    with members.as_owner(request, project):
        if earlier := find(key):
            return earlier, False
        project.invitations.filter(email__iexact=email, used_at=None).delete()
        invitation = Invitation.objects.create(
            project=project,
            email=email,
            role=role,
            digest=tokens.digest(key),
            invited_by=cast(User, request.user),
            expires_at=timezone.now() + timedelta(days=DAYS),
        )
        audit_log.record(request, project, "members", f"Invited {email} as {members.a_role(role)}.")
    return invitation, True


def withdraw(request: HttpRequest, project: Project, invitation: Invitation) -> bool:
    """Return False if it has been used in the meantime."""
    with members.as_owner(request, project):
        removed, _ = project.invitations.filter(pk=invitation.pk, used_at=None).delete()
        if removed:
            text = f"Withdrew the invitation of {invitation.email}."
            audit_log.record(request, project, "members", text)
    return bool(removed)


def find(key: str) -> Invitation | None:
    """Return the invitation with this key, whether or not it is still usable."""
    found = Invitation.objects.filter(digest=tokens.digest(key), project__is_deleted=False)
    return found.select_related("project", "invited_by").first()


def is_usable(invitation: Invitation) -> bool:
    return Invitation.objects.usable().filter(pk=invitation.pk).exists()


def accept(invitation: Invitation, user: User) -> None:
    """Use the invitation up, and let the user in. It never lowers a role."""
    project = invitation.project
    with Project.locked(project.pk):
        if not Invitation.objects.usable().filter(pk=invitation.pk).update(used_at=timezone.now()):
            raise Unusable
        membership, _ = project.memberships.get_or_create(user=user)
        if invitation.role == Membership.Role.OWNER:
            membership.role = invitation.role
            membership.save()
        text = (
            f"Joined as {members.a_role(membership.role)}, "
            f"by {invitation.invited_by}’s invitation of {invitation.email}."
        )
        audit_log.record(user, project, "members", text)
