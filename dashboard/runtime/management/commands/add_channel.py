from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from dashboard.alerts import channel_changes
from dashboard.alerts.channels import TRANSPORTS
from dashboard.runtime.commands import ProjectCommand, project_to_write


class Command(ProjectCommand):
    help = (
        "Adds a channel, to which alerts are sent. For a webhook, prints only its signing secret."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "kind",
            type=str.lower,
            choices=list(TRANSPORTS),
            help="the service that gets the alerts",
        )
        parser.add_argument(
            "target",
            help="the webhook's URL, PagerDuty's integration key, or email addresses with commas",
        )
        parser.add_argument(
            "--name",
            default="",
            help="the channel's name on the pages (by default made from its target)",
        )
        parser.add_argument(
            "--include-text",
            action="store_true",
            help="quote a prompt and an answer in each message",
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
