"""Gives every stored batch version 0, so that the worker compares it again."""

from django.db import migrations, models

import dashboard.batches.models


class Migration(migrations.Migration):
    dependencies = [("batches", "0008_step_totals")]

    operations = [
        # On SQLite, Django would copy the whole table to add a column that may not be null.
        migrations.RunSQL(
            'ALTER TABLE batches_batch ADD COLUMN "comparers_version" smallint DEFAULT 0 NOT NULL',
            state_operations=[
                migrations.AddField(
                    "batch",
                    "comparers_version",
                    models.SmallIntegerField(
                        db_default=0, default=dashboard.batches.models.comparers_version
                    ),
                )
            ],
        )
    ]
