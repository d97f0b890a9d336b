"""The log of who changed what."""

import getpass
from typing import Literal, get_args

from django.contrib.auth.models import User
from django.forms import BaseForm
from django.http import HttpRequest

from dashboard.common.db import write_transaction
from dashboard.common.names import named
from dashboard.common.values import storable
from dashboard.projects.models import Change, Project

Topic = Literal["members", "tokens", "rules", "channels", "data", "project"]
TOPICS: tuple[Topic, ...] = get_args(Topic)
# A user stands for a request in which they are not signed in yet.
Author = HttpRequest | User | None


def record(by: Author, project: Project | None, topic: Topic, text: str) -> None:
    """Log a change in one sentence, such as "Deleted the rule “Silence”."

    `by` is a view's request, or None in a command. The text is kept for as long as the project,
    so it must hold no secret and no prompt or answer.
    """
    actor, via = _name_and_way(by)
    with write_transaction():
        Change.objects.create(
            project=project, actor=storable(actor), via=via, topic=topic, text=storable(text)
        )


def project_deleted(by: Author, project: Project) -> None:
    """The project's own log goes with it, so this line goes to the administrators."""
    record(by, None, "data", f"Deleted the project “{project.name}” ({project.slug}).")


def of_forms(*forms: BaseForm) -> str:
    """Say what valid forms changed, with the values before and after. Pass none with a secret."""
    return " ".join(
        f"{form[name].label}: "
        f"from {_shown(form[name].initial)} to {_shown(form.cleaned_data[name])}."
        for form in forms
        for name in form.changed_data
    )


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or value == "":
        return "none"
    return f"“{named(value)}”" if isinstance(value, str) else str(value)


def _name_and_way(by: Author) -> tuple[str, Change.Via]:
    if by is None:
        return _system_user(), Change.Via.COMMAND
    if isinstance(by, User):
        return by.username, Change.Via.PAGE
    in_admin = by.resolver_match and by.resolver_match.app_name == "admin"
    return by.user.get_username(), Change.Via.ADMIN if in_admin else Change.Via.PAGE


def _system_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unknown"
