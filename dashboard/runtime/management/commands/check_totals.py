from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from dashboard.batches.upkeep import recount
from dashboard.projects.models import Project
from dashboard.runtime.commands import DatabaseCommand, project_to_read


class Command(DatabaseCommand):
    help = "Compares the stored totals with a recount of the batches. Pruned days are left alone."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--project", help="the project's short name (default: all)")
        parser.add_argument("--repair", action="store_true", help="rewrite the totals that differ")

    def handle(self, *, project: str | None, repair: bool, **_: Any) -> None:
        wrong = 0
        for each in [project_to_read(project)] if project else Project.objects.all():
            parts = list(recount.wrong_days(each, repair=repair))
            if recount.has_wrong_steps(each, repair=repair):
                parts.append("runs")
            wrong += len(parts)
            for part in parts:
                self.stdout.write(f"{each.slug} {part}: {'repaired' if repair else 'differs'}")
        if wrong and not repair:
            raise CommandError("Some totals differ from a recount. Run again with --repair.")
        self.stdout.write("The totals equal a recount.")
