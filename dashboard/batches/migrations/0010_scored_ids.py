"""Notes how far each project's batches reach, since their ids were hashed with our scores."""

from typing import Any

from django.db import migrations


def note_newest(apps: Any, schema_editor: Any) -> None:
    for project in apps.get_model("projects", "Project").objects.all():
        batches = apps.get_model("batches", "Batch").objects.filter(project=project)
        newest = batches.order_by("-timestamp").values_list("timestamp", flat=True).first()
        # A project whose batches are all pruned still remembers their ids.
        project.scored_ids_until = newest or project.pruned_before
        project.save(update_fields=["scored_ids_until"])


class Migration(migrations.Migration):
    dependencies = [("batches", "0009_comparers_version"), ("projects", "0004_scored_ids")]

    operations = [migrations.RunPython(note_newest, migrations.RunPython.noop)]
