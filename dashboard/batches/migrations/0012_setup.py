"""Adds an empty column. The worker fills it in as it compares again."""

from django.db import migrations

from dashboard.common.db import ExactJSONField


class Migration(migrations.Migration):
    dependencies = [("batches", "0011_sure")]

    operations = [migrations.AddField("batch", "setup", ExactJSONField(null=True))]
