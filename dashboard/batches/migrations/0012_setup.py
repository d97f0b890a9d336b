"""Adds an empty column. The worker fills it in as it compares again."""

from django.db import migrations, models

from dashboard.common.db import ExactJSONField


class Migration(migrations.Migration):
    dependencies = [("batches", "0011_sure")]

    operations = [
        migrations.AddField("batch", "setup", ExactJSONField(null=True)),
        # Each setting is a kind of label, and `system_prompt` is the longest.
        migrations.AlterField("label", "kind", models.CharField(max_length=20)),
    ]
