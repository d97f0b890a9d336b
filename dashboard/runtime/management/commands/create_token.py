from argparse import ArgumentParser
from typing import Any

from dashboard.projects import tokens
from dashboard.runtime.commands import ProjectCommand, project_to_write


class Command(ProjectCommand):
    help = "Creates an API token, and prints only the token."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--scope",
            choices=tokens.SCOPES,
            action="append",
            help="what the token may do (default: both)",
        )
        parser.add_argument("--name", default="Command line", help="the token's name in Settings")

    def handle(self, *, project: str, scope: list[str] | None, name: str, **_: Any) -> None:
        secret = tokens.issue(project_to_write(project), name[:100], scope or tokens.SCOPES)
        self.stdout.write(secret)
