import django.db.models.deletion
from django.db import migrations, models

import dashboard.common.db


class Migration(migrations.Migration):
    dependencies = [
        ("transfer", "0006_imported_files"),
    ]

    operations = [
        migrations.CreateModel(
            name="ReplacedBatch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("uid", models.CharField(db_index=True, max_length=24)),
                ("record", dashboard.common.db.ExactJSONField()),
                ("digest", models.BigIntegerField()),
                ("marks", dashboard.common.db.ExactJSONField()),
                (
                    "upload",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="replaced",
                        to="transfer.import",
                    ),
                ),
            ],
        ),
    ]
