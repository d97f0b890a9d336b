from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from dashboard.alerts import channel_changes
from dashboard.alerts.channels import TRANSPORTS
from dashboard.runtime.commands import ProjectCommand, project_to_write


class Command(ProjectCommand):
    help = "Adds a channel to the project's rules. For a webhook, prints only the signing secret."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("kind", type=str.lower, choices=list(TRANSPORTS))
        parser.add_argument("target", help="a URL, email addresses, or PagerDuty's integration key")
        parser.add_argument("--name", default="", help="as the settings page lists it")
        parser.add_argument(
            "--include-text", action="store_true", help="put a prompt and an answer in messages"
        )

    def handle(
        self, *, project: str, kind: str, target: str, name: str, include_text: bool, **_: Any
    ) -> None:
        try:
            channel = channel_changes.add(
                project_to_write(project), kind, target, name, include_text
            )
        except ValueError as error:
            raise CommandError(str(error)) from None
        self.stdout.write(channel.secret or f"Added the {kind} channel {channel.name}.")
