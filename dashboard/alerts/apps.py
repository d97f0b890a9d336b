from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_save


class AlertsConfig(AppConfig):
    name = "dashboard.alerts"

    def ready(self) -> None:
        post_save.connect(_set_up_new_project, sender="projects.Project")


def _set_up_new_project(instance: Any, created: bool, raw: bool, **_: Any) -> None:
    if created and not raw:
        from dashboard.alerts import rules  # Few commands create a project, and it is slow to load.

        rules.give_defaults(instance)
