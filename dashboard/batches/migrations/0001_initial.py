from typing import Any

import django.db.models.deletion
from django.db import migrations, models

import dashboard.common.db

SEARCH_TABLES = {
    # Words arrive already split, and only their presence is kept: no text, no positions.
    "sqlite": [
        "CREATE VIRTUAL TABLE batches_search USING fts5(words, content='', detail=none, columnsize=0, tokenize='ascii')",
    ],
    "postgresql": [
        'CREATE TABLE batches_search (batch_id bigint PRIMARY KEY, words text[] COLLATE "C" NOT NULL)',
        "CREATE INDEX search_by_word ON batches_search USING gin (words)",
    ],
}


def create_search(apps: Any, schema_editor: Any) -> None:
    for statement in SEARCH_TABLES[schema_editor.connection.vendor]:
        schema_editor.execute(statement)


def drop_search(apps: Any, schema_editor: Any) -> None:
    schema_editor.execute("DROP TABLE batches_search")


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("projects", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Domain",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="domains",
                        to="projects.project",
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("meaning_threshold_with_prompt", models.FloatField(blank=True, null=True)),
                ("meaning_threshold_without_prompt", models.FloatField(blank=True, null=True)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("project", "name"), name="one_domain")
                ],
            },
        ),
        migrations.CreateModel(
            name="Batch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="batches",
                        to="projects.project",
                    ),
                ),
                (
                    "domain",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="batches",
                        to="batches.domain",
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
            ],
            options={
                "verbose_name_plural": "batches",
                "indexes": [
                    models.Index(fields=["project", "timestamp", "id"], name="batch_by_project"),
                    models.Index(
                        fields=["project", "verdict", "timestamp", "id"], name="batch_by_verdict"
                    ),
                    models.Index(fields=["domain", "timestamp", "id"], name="batch_by_domain"),
                    models.Index(
                        fields=["domain", "verdict", "timestamp", "id"],
                        name="batch_by_domain_verdict",
                    ),
                    models.Index(
                        fields=["project", "difficulty", "timestamp", "id"],
                        name="batch_by_difficulty",
                    ),
                    models.Index(
                        fields=["project", "mode", "timestamp", "id"], name="batch_by_mode"
                    ),
                    models.Index(fields=["timestamp", "id"], name="batch_by_time"),
                    models.Index(
                        condition=models.Q(("meaning_state", 1)),
                        fields=["timestamp"],
                        name="batch_awaits_meaning",
                    ),
                    models.Index(
                        condition=models.Q(("same_meaning__isnull", False)),
                        fields=["project", "same_meaning"],
                        name="batch_marked",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("uid", "project"), name="one_batch")
                ],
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
            name="Label",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="labels",
                        to="projects.project",
                    ),
                ),
                ("kind", models.CharField(max_length=10)),
                ("name", models.CharField(max_length=200)),
                ("value", models.CharField(blank=True, max_length=200)),
            ],
            options={
                "indexes": [models.Index(fields=["project", "kind", "name"], name="label_by_kind")],
            },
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
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="projects.project",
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
            ],
        ),
        migrations.CreateModel(
            name="Pruned",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "project",
                        "uid",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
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
                ("uid", models.CharField(max_length=24)),
            ],
        ),
        migrations.RunPython(create_search, drop_search),
    ]
