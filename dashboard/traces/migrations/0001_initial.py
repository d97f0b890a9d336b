import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("projects", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Inbox",
            fields=[
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="projects.project",
                    ),
                ),
                ("spans", models.BigIntegerField(default=0)),
                ("calls", models.BigIntegerField(default=0)),
                ("calls_without_content", models.BigIntegerField(default=0)),
                ("calls_in_batches", models.BigIntegerField(default=0)),
                ("batches", models.BigIntegerField(default=0)),
                ("last_arrival", models.DateTimeField(null=True)),
                ("problem", models.TextField(blank=True)),
                ("problem_at", models.DateTimeField(null=True)),
                ("turn", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Trace",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "project",
                        "trace_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="projects.project",
                    ),
                ),
                ("trace_id", models.CharField(max_length=32)),
                ("received_bytes", models.BigIntegerField()),
                ("settle_at", models.FloatField(null=True)),
                ("settle_by", models.FloatField(null=True)),
                ("expire_at", models.FloatField(null=True)),
                ("has_texts", models.BooleanField()),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("settle_at__isnull", False)),
                        fields=["settle_at"],
                        name="trace_settle_at",
                    ),
                    models.Index(
                        condition=models.Q(("expire_at__isnull", False)),
                        fields=["expire_at"],
                        name="trace_expire_at",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Span",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "project",
                        "trace_id",
                        "span_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="projects.project",
                    ),
                ),
                ("trace_id", models.CharField(max_length=32)),
                ("span_id", models.CharField(max_length=16)),
                ("received_at", models.FloatField()),
                ("facts", models.TextField()),
                ("texts", models.TextField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Link",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "project",
                        "trace_id",
                        "key",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="projects.project",
                    ),
                ),
                ("trace_id", models.CharField(max_length=32)),
                ("key", models.CharField(max_length=210)),
                ("signature", models.BigIntegerField(null=True)),
            ],
            options={
                "indexes": [models.Index(fields=["key", "project"], name="link_by_key")],
            },
        ),
    ]
