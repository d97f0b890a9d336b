"""Changes who belongs to a project, and always leaves it an owner."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

from dashboard.projects import audit_log
from dashboard.projects.models import Membership, Project


class LastOwner(Exception):
    """The change would leave the project without an owner."""


@contextmanager
def as_owner(request: HttpRequest, project: Project) -> Iterator[None]:
    """Let one owner at a time change the members: the one before may have removed this one."""
    with Project.locked(project.pk):
        if not project.is_managed_by(request.user):
            raise PermissionDenied("You are no longer an owner of the project.")
        yield


def set_role(request: HttpRequest, project: Project, user: User, role: str) -> None:
    """Add the user to the project, or change their role in it."""
    with as_owner(request, project):
        if project.memberships.filter(user=user, role=role).exists():
            return
        _keep_an_owner(request, project, user)
        _, is_new = project.memberships.update_or_create(user=user, defaults={"role": role})
        audit_log.record(request, project, "members", describe(user, role, is_new))


def remove(request: HttpRequest, project: Project, user: User) -> None:
    with as_owner(request, project):
        _keep_an_owner(request, project, user)
        removed, _ = project.memberships.filter(user=user).delete()
        if removed:
            audit_log.record(request, project, "members", f"Removed {user}.")


def describe(user: User, role: str, is_new: bool) -> str:
    return f"Added {user} as {a_role(role)}." if is_new else f"Made {user} {a_role(role)}."


def a_role(role: str) -> str:
    return "an owner" if role == Membership.Role.OWNER else "a member"


def _keep_an_owner(request: HttpRequest, project: Project, leaving: User) -> None:
    """A superuser manages every project, and so may leave one without an owner."""
    owners = project.memberships.filter(role=Membership.Role.OWNER, user__is_active=True)
    is_last = list(owners.values_list("user", flat=True)) == [leaving.pk]
    if is_last and not getattr(request.user, "is_superuser", False):
        raise LastOwner
