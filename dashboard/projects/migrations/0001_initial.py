import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        migrations.CreateModel(
            name="Project",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(unique=True)),
                ("name", models.CharField(max_length=100)),
                ("is_sample", models.BooleanField(default=False, editable=False)),
                ("revision", models.BigIntegerField(default=0, editable=False)),
                ("meaning_threshold_with_prompt", models.FloatField(default=0.65)),
                ("meaning_threshold_without_prompt", models.FloatField(default=0.78)),
                ("keep_texts_days", models.PositiveIntegerField(editable=False, null=True)),
                ("keep_batches_days", models.PositiveIntegerField(editable=False, null=True)),
                ("pruned_before", models.DateTimeField(editable=False, null=True)),
                ("texts_swept_time", models.DateTimeField(editable=False, null=True)),
                ("texts_swept_id", models.BigIntegerField(editable=False, null=True)),
                (
                    "scrub",
                    models.SmallIntegerField(
                        choices=[(0, "Done"), (1, "Due"), (2, "Running")], default=0, editable=False
                    ),
                ),
                ("is_deleted", models.BooleanField(default=False, editable=False)),
            ],
            options={
                "ordering": ["is_sample", "slug"],
            },
        ),
        migrations.CreateModel(
            name="Membership",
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
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to="projects.project",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("member", "Member"),
                            ("owner", "Owner"),
                        ],
                        default="member",
                        max_length=10,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("project", "user"), name="one_membership")
                ],
            },
        ),
        migrations.CreateModel(
            name="Token",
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
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to="projects.project",
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("hint", models.CharField(editable=False, max_length=12)),
                ("can_ingest", models.BooleanField()),
                ("can_read", models.BooleanField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("last_used_at", models.DateTimeField(editable=False, null=True)),
                ("revoked_at", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                ("job", models.CharField(max_length=50, primary_key=True, serialize=False)),
                ("beat_at", models.DateTimeField()),
                ("error", models.TextField(blank=True)),
            ],
        ),
    ]
