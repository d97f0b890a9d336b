import sys
from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from dashboard.batches.upkeep import project_deletion
from dashboard.projects import audit_log
from dashboard.projects.models import Project
from dashboard.runtime.commands import DatabaseCommand


class Command(DatabaseCommand):
    help = "Deletes a project with all its data. This cannot be undone."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project", help="the project's short name, from list_projects")
        parser.add_argument("--yes", action="store_true", help="do not ask for confirmation")

    def handle(self, *, project: str, yes: bool, **_: Any) -> None:
        found = Project.objects.filter(slug=project, is_deleted=False).first()
        if found is None:
            raise CommandError(f"There is no project {project!r}. See list_projects.")
        if not yes:
            self._confirm(project)
        project_deletion.delete_project(found)
        audit_log.project_deleted(None, found)
        self.stdout.write(f"The project {project} is deleted. The worker removes its data.")

    def _confirm(self, slug: str) -> None:
        self.stdout.write(f"This deletes all data of {slug}, for good. Type {slug} to go on:")
        self.stdout.flush()
        if sys.stdin.readline().strip() != slug:
            raise CommandError("Nothing was deleted. In a script, pass --yes.")
