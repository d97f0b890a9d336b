import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0004_scored_ids"),
        ("transfer", "0005_reader_changes"),
    ]

    operations = [
        migrations.AddField(
            model_name="import",
            name="columns_hash",
            field=models.BigIntegerField(null=True),
        ),
        migrations.CreateModel(
            name="ImportedFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="projects.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ImportedBatch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("uid", models.CharField(max_length=24)),
                ("import_id", models.BigIntegerField()),
                ("number", models.BigIntegerField()),
                ("digest", models.BigIntegerField(db_index=True)),
                ("task", models.BigIntegerField(null=True)),
                (
                    "file",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="batches",
                        to="transfer.importedfile",
                    ),
                ),
            ],
        ),
        migrations.DeleteModel(
            name="FileFingerprint",
        ),
        migrations.AddConstraint(
            model_name="importedbatch",
            constraint=models.UniqueConstraint(fields=("file", "uid"), name="one_imported_batch"),
        ),
    ]
