from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from dashboard.alerts import channel_changes
from dashboard.projects import audit_log
from dashboard.runtime.commands import ProjectCommand, project_to_read


class Command(ProjectCommand):
    help = "Removes a channel. What it was told stays in the alerts' timelines."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("channel", help="the channel's id or name, from list_channels")

    def handle(self, *, project: str, channel: str, **_: Any) -> None:
        meant = channel.strip()
        every = project_to_read(project).channels.order_by("pk")
        by_id = [each for each in every if str(each.pk) == meant]
        found = by_id or [each for each in every if meant in (each.name, each.target)]
        # The messages never repeat the argument, which may be a secret address.
        if not found:
            raise CommandError(f"The project {project} has no such channel. See list_channels.")
        if len(found) > 1:
            ids = ", ".join(str(each.pk) for each in found)
            raise CommandError(f"{len(found)} channels match. Name one by its id: {ids}.")
        text = channel_changes.describe_removal(found[0], channel_changes.remove(found[0]))
        audit_log.record(None, found[0].project, "channels", text)
        self.stdout.write(text)
