"""Adds only empty columns and counters at 0. The worker fills them in as it compares again."""

from django.db import migrations, models

from dashboard.common.db import ExactJSONField
from dashboard.common.migrating import AddCounter


class Migration(migrations.Migration):
    dependencies = [("batches", "0010_scored_ids")]

    operations = [
        migrations.AddField("batch", "sure", models.BooleanField(null=True)),
        migrations.AddField("batch", "unread", models.SmallIntegerField(null=True)),
        migrations.AddField("batch", "undecided", models.SmallIntegerField(null=True)),
        migrations.AddField("batch", "items", models.IntegerField(null=True)),
        migrations.AddField("batch", "items_by_givers", ExactJSONField(null=True)),
        migrations.AddField("content", "readings", ExactJSONField(null=True)),
        migrations.AddField("content", "distinct_items", ExactJSONField(null=True)),
        AddCounter("rollup", "sure", models.IntegerField(db_default=0)),
        AddCounter("rollup", "estimated", models.IntegerField(db_default=0)),
        AddCounter("rollup", "with_unread", models.IntegerField(db_default=0)),
        AddCounter("rollup", "with_undecided", models.IntegerField(db_default=0)),
        AddCounter("steptotals", "estimated", models.IntegerField(db_default=0)),
        migrations.AddIndex(
            "batch",
            models.Index(
                fields=["project", "sure", "timestamp", "id"],
                name="batch_by_sure",
                condition=models.Q(sure__isnull=False),
            ),
        ),
    ]
