"""Adds only empty columns and counters at 0. The worker fills them in as it compares again."""

from django.db import migrations, models

from dashboard.common.migrating import AddCounter


class Migration(migrations.Migration):
    dependencies = [("batches", "0012_setup")]

    operations = [
        migrations.AddField("batch", "idea_grade", models.CharField(max_length=10, null=True)),
        *(
            migrations.AddField("batch", f"{outcome}_calls", models.SmallIntegerField(null=True))
            for outcome in ("right", "wrong", "failed", "cut_off")
        ),
        *(
            AddCounter("rollup", f"{outcome}_calls", models.BigIntegerField(db_default=0))
            for outcome in ("right", "wrong", "failed", "cut_off", "undecided")
        ),
        *(
            AddCounter("steptotals", f"{outcome}_calls", models.BigIntegerField(db_default=0))
            for outcome in ("failed", "cut_off", "undecided")
        ),
    ]
