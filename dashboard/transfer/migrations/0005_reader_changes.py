from django.apps.registry import Apps
from django.db import migrations, models


def list_files(apps: Apps, schema_editor: object) -> None:
    """An upload of release 1.0 was one file, and had no list of them."""
    imports = apps.get_model("transfer", "Import").objects
    for pk, name, size, files in list(imports.values_list("pk", "name", "size", "files")):
        if not files:
            imports.filter(pk=pk).update(files=[[name, size]])


def note_reader_change(apps: Apps, schema_editor: object) -> None:
    last = apps.get_model("batches", "Batch").objects.aggregate(last=models.Max("pk"))["last"]
    if last:
        apps.get_model("transfer", "ReaderChange").objects.create(last_batch_id=last)


class Migration(migrations.Migration):
    dependencies = [("batches", "0001_initial"), ("transfer", "0004_former_projects")]

    operations = [
        migrations.DeleteModel("FormerProject"),
        migrations.RenameModel("Trail", "FileFingerprint"),
        migrations.AlterField("RejectedRecord", "file", models.IntegerField(default=0)),
        migrations.CreateModel(
            name="ReaderChange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("last_batch_id", models.BigIntegerField()),
            ],
        ),
        migrations.RunPython(list_files, migrations.RunPython.noop),
        migrations.RunPython(note_reader_change, migrations.RunPython.noop),
    ]
