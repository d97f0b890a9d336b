import django.db.models.deletion
from django.db import migrations, models

import dashboard.common.db


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("projects", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Batch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("uid", models.CharField(max_length=24, verbose_name="id")),
                (
                    "source_id",
                    models.CharField(blank=True, max_length=200, verbose_name="sender's id"),
                ),
                ("digest", models.BigIntegerField()),
                ("is_stand_in", models.BooleanField(default=False)),
                ("timestamp", models.DateTimeField()),
                ("received_at", models.DateTimeField()),
                (
                    "verdict",
                    models.CharField(
                        choices=[
                            ("diverse", "Diverse"),
                            ("converged", "Converged"),
                            ("collapsed", "Collapsed"),
                            ("unmeasured", "Unmeasured"),
                        ],
                        max_length=10,
                    ),
                ),
                ("vendi_score", models.FloatField()),
                ("collapsed", models.BooleanField()),
                ("selected_student", models.CharField(blank=True, max_length=200)),
                ("selected_index", models.SmallIntegerField(null=True)),
                ("diversity_threshold", models.FloatField()),
                ("computed_vendi_score", models.FloatField(null=True)),
                ("wording_similarity", models.FloatField(null=True)),
                (
                    "meaning_state",
                    models.SmallIntegerField(
                        choices=[(0, "Not Possible"), (1, "Pending"), (2, "Scored"), (3, "Failed")],
                        default=0,
                    ),
                ),
                ("meaning_similarity", models.FloatField(null=True)),
                ("meaning_vendi_score", models.FloatField(null=True)),
                ("meaning_method", models.CharField(blank=True, max_length=200)),
                ("same_meaning", models.BooleanField(null=True)),
                ("difficulty", models.CharField(blank=True, max_length=200)),
                ("mode", models.CharField(blank=True, max_length=10)),
                ("drop_rate", models.FloatField(null=True)),
                ("size", models.SmallIntegerField(null=True)),
                ("has_responses", models.BooleanField()),
                ("prompt_hash", models.BigIntegerField(null=True)),
                ("rerun_of", models.CharField(blank=True, max_length=200)),
                ("trace_id", models.CharField(blank=True, max_length=200)),
                ("excerpt", models.TextField(blank=True)),
                ("students", dashboard.common.db.ExactJSONField(default=list)),
                ("failed", dashboard.common.db.ExactJSONField(default=list)),
                ("tags", dashboard.common.db.ExactJSONField(default=dict)),
                ("wording_pairs", models.BinaryField(null=True)),
                ("meaning_pairs", models.BinaryField(null=True)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="batches",
                        to="projects.project",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "batches",
            },
        ),
        migrations.CreateModel(
            name="Content",
            fields=[
                (
                    "batch",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="content",
                        serialize=False,
                        to="batches.batch",
                    ),
                ),
                ("prompt", models.TextField(blank=True)),
                ("response", models.TextField(null=True)),
                ("extra", dashboard.common.db.ExactJSONField(default=dict)),
                ("phase_responses", dashboard.common.db.ExactJSONField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="BatchLabel",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "label",
                        "timestamp",
                        "batch",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("label", models.BigIntegerField()),
                ("timestamp", models.DateTimeField()),
                (
                    "batch",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="batches.batch",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Domain",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("meaning_threshold_with_prompt", models.FloatField(blank=True, null=True)),
                ("meaning_threshold_without_prompt", models.FloatField(blank=True, null=True)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="domains",
                        to="projects.project",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="batch",
            name="domain",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="batches",
                to="batches.domain",
            ),
        ),
        migrations.CreateModel(
            name="Due",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "job",
                        "project",
                        "batch",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "job",
                    models.CharField(
                        choices=[("alerts", "Alerts"), ("search", "Search")], max_length=10
                    ),
                ),
                (
                    "batch",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="batches.batch",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="projects.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Label",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("kind", models.CharField(max_length=10)),
                ("name", models.CharField(max_length=200)),
                ("value", models.CharField(blank=True, max_length=200)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="labels",
                        to="projects.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Rollup",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "project",
                        "scope",
                        "span",
                        "start",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("scope", models.BigIntegerField()),
                ("span", models.IntegerField()),
                ("start", models.BigIntegerField()),
                ("diverse", models.IntegerField()),
                ("converged", models.IntegerField()),
                ("collapsed", models.IntegerField()),
                ("unmeasured", models.IntegerField()),
                ("meaning_pending", models.IntegerField()),
                ("vendi_sum", models.BigIntegerField()),
                ("sized", models.IntegerField()),
                ("ceiling_sum", models.BigIntegerField()),
                ("normalised_sum", models.BigIntegerField()),
                ("meaning_scored", models.IntegerField()),
                ("meaning_vendi_sum", models.BigIntegerField()),
                ("meaning_normalised_sum", models.BigIntegerField()),
                ("bin_0", models.IntegerField()),
                ("bin_1", models.IntegerField()),
                ("bin_2", models.IntegerField()),
                ("bin_3", models.IntegerField()),
                ("bin_4", models.IntegerField()),
                ("bin_5", models.IntegerField()),
                ("bin_6", models.IntegerField()),
                ("bin_7", models.IntegerField()),
                ("bin_8", models.IntegerField()),
                ("bin_9", models.IntegerField()),
                ("bin_10", models.IntegerField()),
                ("bin_11", models.IntegerField()),
                (
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="projects.project",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="domain",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="one_domain"),
        ),
        migrations.AddIndex(
            model_name="batch",
            index=models.Index(fields=["project", "timestamp", "id"], name="batch_by_project"),
        ),
        migrations.AddIndex(
            model_name="batch",
            index=models.Index(
                fields=["project", "verdict", "timestamp", "id"], name="batch_by_verdict"
            ),
        ),
        migrations.AddIndex(
            model_name="batch",
            index=models.Index(fields=["domain", "timestamp", "id"], name="batch_by_domain"),
        ),
        migrations.AddIndex(
            model_name="batch",
            index=models.Index(
                fields=["domain", "verdict", "timestamp", "id"], name="batch_by_domain_verdict"
            ),
        ),
        migrations.AddIndex(
            model_name="batch",
            index=models.Index(
                fields=["project", "difficulty", "timestamp", "id"], name="batch_by_difficulty"
            ),
        ),
        migrations.AddIndex(
            model_name="batch",
            index=models.Index(fields=["project", "mode", "timestamp", "id"], name="batch_by_mode"),
        ),
        migrations.AddIndex(
            model_name="batch",
            index=models.Index(fields=["timestamp", "id"], name="batch_by_time"),
        ),
        migrations.AddIndex(
            model_name="batch",
            index=models.Index(
                condition=models.Q(("meaning_state", 1)),
                fields=["timestamp"],
                name="batch_awaits_meaning",
            ),
        ),
        migrations.AddIndex(
            model_name="batch",
            index=models.Index(
                condition=models.Q(("same_meaning__isnull", False)),
                fields=["project", "same_meaning"],
                name="batch_marked",
            ),
        ),
        migrations.AddConstraint(
            model_name="batch",
            constraint=models.UniqueConstraint(fields=("uid", "project"), name="one_batch"),
        ),
        migrations.AddIndex(
            model_name="label",
            index=models.Index(fields=["project", "kind", "name"], name="label_by_kind"),
        ),
    ]
