from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError
from django.db.models import Q

from dashboard.projects import tokens
from dashboard.runtime.commands import ProjectCommand, project_to_read


class Command(ProjectCommand):
    help = "Revokes a token. Whatever uses it stops working at once."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("token", help="the token, or its start or name from list_tokens")

    def handle(self, *, project: str, token: str, **_: Any) -> None:
        token = token.strip()
        meant = Q(hint=token.rstrip("….")) | Q(name=token) | Q(digest=tokens.digest(token))
        found = list(project_to_read(project).tokens.filter(meant, revoked_at=None))
        # The messages never repeat the argument, which may be a whole token.
        if not found:
            raise CommandError(f"The project {project} has no such token. See list_tokens.")
        if len(found) > 1:
            starts = ", ".join(each.hint for each in found)
            raise CommandError(f"{len(found)} tokens match. Name one by its start: {starts}.")
        tokens.revoke(found[0])
        self.stdout.write(f"The token {found[0].hint} ({found[0].name}) no longer works.")
